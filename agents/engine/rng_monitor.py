"""Finds the random generators that a user's object can reach, and the names in its code.

Finds randomness that repeats from run to run, or from block to block.

An interval takes the runs to be independent. They are, as long as every draw comes from the `rng`
that the engine gives. Another generator is copied with its owner for each block, and one that is
seeded in `reset` starts again in each run.
"""

import random
import sys
import warnings
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import islice
from types import CodeType, FunctionType
from typing import Any, NamedTuple

import numpy as np

from agents.engine.copying import copy_of, own_env, parts
from agents.engine.environment import Env, additions, core
from agents.engine.runners.python import begin_run, play_steps
from agents.engine.seeding import Purpose, Stream, Streams
from agents.policies.base import Caveat, OneOfMany, can_step_many, is_ours
from agents.policies.random_play import Random
from bandit_gym.arms.custom import has_own_sample
from bandit_gym.core.user_modules import NEIGHBOURS, is_library
from bandit_gym.envs.single import BanditEnv

_MOST_OBJECTS = 5000
_MOST_PARTS = 200  # of one object


def reachable(roots: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield the objects within reach by their paths, nearest first, but not libraries' code."""
    waiting, seen = deque(roots.items()), dict[int, Any]()
    while waiting and len(seen) < _MOST_OBJECTS:
        path, thing = waiting.popleft()
        if id(thing) in seen or _is_out_of_bounds(thing):
            continue
        seen[id(thing)] = thing
        yield path, thing
        for step, part in islice(parts(thing), _MOST_PARTS):
            if not (step.endswith(NEIGHBOURS) or isinstance(part, int | float | str)):
                waiting.append((path + step if step[0] in ".[" else step, part))


def _is_out_of_bounds(thing: Any) -> bool:
    if isinstance(thing, type | FunctionType):
        return is_ours(thing) or is_library(str(thing.__module__).partition(".")[0])
    return isinstance(thing, BanditEnv)


def generators_in(roots: Mapping[str, Any]) -> dict[str, Any]:
    kinds: list[type] = [np.random.Generator, np.random.RandomState, random.Random]
    kinds += [torch.Generator] if (torch := sys.modules.get("torch")) else []
    return {
        path: each
        for path, each in reachable(roots)
        if isinstance(each, tuple(kinds)) and not isinstance(each, random.SystemRandom)
    }


def names_in(roots: Mapping[str, Any]) -> dict[str, set[str]]:
    """Return the names that each of the user's functions mentions."""
    functions = (each for _, each in reachable(roots) if isinstance(each, FunctionType))
    return {each.__qualname__: set(_names(each.__code__)) for each in functions}


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)


def global_generators() -> dict[str, Any]:
    numpy: Any = np.random
    python: Any = random.seed
    found = {"NumPy's global generator": numpy.mtrand._rand, "the random module": python.__self__}
    if torch := sys.modules.get("torch"):
        found["torch's global generator"] = torch.default_generator
    return found


@contextmanager
def preserved(found: Iterable[Any]) -> Iterator[None]:
    states = [(each, _state(each)) for each in found]
    try:
        yield
    finally:
        for each, state in states:
            if isinstance(each, np.random.Generator):
                each.bit_generator.state = state
            else:
                (each.setstate if isinstance(each, random.Random) else each.set_state)(state)


def _state(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    if isinstance(generator, np.random.RandomState):
        return generator.get_state(legacy=False)
    return generator.getstate() if isinstance(generator, random.Random) else generator.get_state()


def position(generator: Any) -> str:
    """Return a text that is the same for two generators only if their next draws are."""
    state = _state(generator)
    with np.printoptions(threshold=sys.maxsize):
        return repr(state.tolist() if hasattr(state, "tolist") else state)


def move_on(generator: Any) -> None:
    if hasattr(generator, "random"):
        generator.random()
    else:
        sys.modules["torch"].rand(1, generator=generator, device=generator.device)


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
    held, names = generators_in(roots), names_in(roots)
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
    libraries = global_generators()
    with (
        preserved([*libraries.values(), *held.values()]),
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
        held = generators_in(_roots(agent, env))
        known = {id(rng), id(core(env).np_random), *map(id, libraries.values())}
        return {path: each for path, each in held.items() if id(each) not in known} | libraries

    def positions(found: Mapping[str, Any]) -> dict[str, str]:
        return {path: position(each) for path, each in found.items()}

    for each in (found := find()).values():
        move_on(each)  # so that one which lies idle is not taken for a seeded one
    before, given = positions(found), position(rng)
    seed = int(streams.rng(Stream.WRAPPERS).integers(2**63))
    observation = begin_run(env, instances, 0, shared.rng(Stream.REWARDS), seed)
    player = OneOfMany(agent) if can_step_many(agent, setting.problem) else agent
    player.reset(setting.problem, rng)
    steps = (np.asarray(action).tolist() for action in play_steps(player, env, observation))
    after_reset = positions(found := find())
    arms = list(islice(steps, min(setting.problem.n_arms + _STEPS, _MOST_STEPS)))
    used = {path for path, end in positions(found).items() if end != before.get(path)}
    return _Run(found, after_reset, used, arms, position(rng) != given)
