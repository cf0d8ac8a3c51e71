"""Finds randomness that repeats from run to run, or from block to block.

An interval takes the runs to be independent. They are, as long as every draw comes from the `rng`
that the engine gives. Another generator is copied with its owner for each block, and one that is
seeded in `reset` starts again in each run.
"""

import warnings
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from agents.engine import generators
from agents.engine.blocks import Purpose, Stream, Streams
from agents.engine.copying import copy_of, own_env
from agents.engine.environment import Env, additions, core
from agents.engine.gymnasium_path import begin_run, play_steps
from agents.policies.base import Caveat, can_step_many, is_ours
from agents.policies.one_of_many import OneOfMany
from agents.policies.random_play import Random
from bandit_gym.arms.adapting import has_own_sample

_STEPS = 40  # after one for each arm
_MOST_STEPS = 300
_MAKING = {"default_rng", "RandomState", "Random"}
_SEEDING = {*_MAKING, "seed", "manual_seed", "Generator"}
_ADVICE = (
    "Draw only from the generator that you are given: the rng of reset or of sample, or a "
    "wrapper's np_random"
)


class _Run(NamedTuple):
    """The generators other than the given ones, where each stood, and what the agent did."""

    found: dict[str, Any]
    after_reset: dict[str, str]
    used: set[str]
    arms: list[Any]
    used_its_rng: bool


def randomness_caveat(agent: Any, env: Env, runs: int, blocks: int) -> Caveat | None:
    if runs == 1:
        return None
    agent = Random() if is_ours(type(agent)) else agent
    roots = _roots(agent, env)
    held, names = generators.generators_in(roots), generators.names_in(roots)
    if not (held or any(each & _SEEDING for each in names.values())):
        return None
    # A real fault shows in the runs, with the user's line.
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        every_run, every_block = _repeats(agent, env, held, names)
        if every_run and not can_step_many(agent, core(env).problem):
            return _caveat(f"{every_run}, so every run makes the same draws")
        if (cause := every_run or every_block) and blocks > 1:
            return _caveat(f"{cause}, so blocks of runs can make the same draws")
    return None


def _caveat(cause: str) -> Caveat:
    note = f"{cause}, and the interval may be too narrow"
    return Caveat(note, f"{note}. {_ADVICE}")


def _roots(agent: Any, env: Env) -> dict[str, Any]:
    own_arms = filter(has_own_sample, core(env).setting.arms)
    return {type(each).__name__: each for each in (*own_arms, *additions(env), agent)}


def _repeats(
    agent: Any, env: Env, held: Mapping[str, Any], names: Mapping[str, set[str]]
) -> tuple[str | None, str | None]:
    """Play the start of two runs on one copy, and of one on another, with the same rewards."""
    libraries = generators.global_generators()
    with (
        generators.preserved([*libraries.values(), *held.values()]),
        own_env(env, None) as one,
        own_env(env, None) as another,
    ):
        twice, once = (copy_of(agent, "agent"), one), (copy_of(agent, "agent"), another)
        first, second, other = (
            _play(*copies, libraries, number) for number, copies in enumerate([twice, twice, once])
        )
    name, every_run, every_block = type(agent).__name__, None, None
    for path, start in first.after_reset.items():
        if start == second.after_reset.get(path):
            every_run = f"{path} is seeded alike at each reset"
        elif path in first.used | second.used and path not in libraries:
            shared = first.found[path] is other.found.get(path)
            if shared or start == other.after_reset.get(path):
                every_block = f"{path} is a generator that was made before the runs"
    makers = [key for key, used in names.items() if used & _MAKING and "__init__" not in key]
    if makers and not (first.used or first.used_its_rng) and first.arms == second.arms:
        every_run = every_run or f"{name} makes a seeded generator in {makers[0]}"
    return every_run, every_block


def _play(agent: Any, env: Env, libraries: dict[str, Any], number: int) -> _Run:
    setting, shared = core(env).setting, Streams(0, Purpose.TRIAL, 0)
    streams = shared._replace(block=number)
    rng, instances = streams.rng(Stream.AGENT), setting.draw(shared.rng(Stream.INSTANCES), 1)

    def find() -> dict[str, Any]:
        held = generators.generators_in(_roots(agent, env))
        known = {id(rng), id(core(env).np_random), *map(id, libraries.values())}
        return {path: each for path, each in held.items() if id(each) not in known} | libraries

    def positions(found: Mapping[str, Any]) -> dict[str, str]:
        return {path: generators.position(each) for path, each in found.items()}

    for each in (found := find()).values():
        generators.move_on(each)  # so that one which lies idle is not taken for a seeded one
    before, given = positions(found), generators.position(rng)
    seed = int(streams.rng(Stream.WRAPPERS).integers(2**63))
    observation = begin_run(env, instances, 0, shared.rng(Stream.REWARDS), seed)
    player = OneOfMany(agent) if can_step_many(agent, setting.problem) else agent
    player.reset(setting.problem, rng)
    steps = (np.asarray(action).tolist() for action in play_steps(player, env, observation))
    after_reset = positions(found := find())
    arms = list(islice(steps, min(setting.problem.n_arms + _STEPS, _MOST_STEPS)))
    used = {path for path, end in positions(found).items() if end != before.get(path)}
    return _Run(found, after_reset, used, arms, generators.position(rng) != given)
