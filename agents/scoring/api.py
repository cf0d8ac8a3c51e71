"""Plays agents and tuned UCB on every problem of the suite, to make their scorecard."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from agents.engine.api import Entry, named, play_entries
from agents.engine.copying import copy_of
from agents.engine.environment import Env, core, describe
from agents.engine.job import errors_at, warn_of_slowness
from agents.engine.tuning.tuned import Tuned
from agents.engine.workers import check_workers
from agents.policies.base import Agent, ManyAgent, UnsuitableError, is_stock
from agents.results.scorecard import Reference, Scorecard
from agents.scoring.suite import VERSION, suite, tuned_ucbs
from agents.specs import only_splits
from bandit_gym import Problem
from bandit_gym.core import checks as check
from bandit_gym.core.user_code import users_code
from bandit_gym.problems.told import ToldArgument

MAX_RUNS = 10**6  # on each problem
_QUICK = 10  # times fewer runs


def benchmark(
    agents: Mapping[str, Any] | Sequence[Any],
    *,
    runs: int | None = None,
    quick: bool = False,
    told: ToldArgument | None = None,
    seed: int = 0,
    workers: int = 1,
    progress: bool = False,
) -> Scorecard:
    """Score agents against tuned UCB on the suite's 20 problems, all on the same instances.

    That reference is frozen with the suite, and is not told the prior. An agent refuses a problem
    by raising `ValueError` in `reset`, `reset_many` or `prepare`.

    Args:
        agents: Any that `compare` takes, as a dict by name or a list.
        runs: The runs on every problem. By default each has its own number, and together they give
            the score to about 2%.
        quick: Play a tenth of the default runs.
        told: What to hide from the agents or misstate, on every problem, as an environment takes
            it: `{"prior": None}` hides the prior. The arms and the reference stay the same.

    The other arguments are those of `evaluate`.
    """
    players = named(agents)
    for name, agent in players.items():
        _refuse_splitting(name, agent)
    workers = check_workers(workers)
    progress = check.flag("progress", progress)
    check.integer("seed", seed, low=0, high=check.MAX_SEED)
    if check.flag("quick", quick):
        check.absent("in quick mode", runs=runs)
    if runs is not None:
        check.integer("runs", runs, low=2, high=MAX_RUNS)
    entries: dict[tuple[str | None, str], Entry] = {}  # by agent and problem; None is tuned UCB
    refused: dict[str, dict[str, str]] = {name: {} for name in players}
    ucbs = tuned_ucbs()
    for number, problem in enumerate(suite(1).values()):
        with errors_at(f"on the problem {problem.name}"):
            env = problem.make(told)
        count = runs or problem.runs // (_QUICK if quick else 1)
        options: dict[str, Any] = {"runs": count, "seed": _problem_seed(seed, number)}
        entries[None, problem.name] = Entry(ucbs[problem.name], problem.make(), **options)
        for name, agent in players.items():
            try:
                place = f"{name} on the problem {problem.name}, {describe(env)}"
                entries[name, problem.name] = _entry(agent, env, place, options)
            except UnsuitableError as refusal:
                refused[name][problem.name] = str(refusal)
    warn_of_slowness(job for entry in entries.values() for job in entry.jobs)
    for entry in entries.values():  # other warnings would come twenty times; the card has them
        entry.tune(workers, progress)
    played = dict(zip(entries, play_entries([*entries.values()], workers, progress), strict=True))
    reference = {
        name: Reference(
            group, describe(entries[None, name].env), repr(ucbs[name]), played[None, name]
        )
        for name, group, *_ in suite(1).values()
    }
    results = {
        name: {problem: played[name, problem] for problem in reference if (name, problem) in played}
        for name in players
    }
    effort = "quick mode" if quick else "default runs" if runs is None else f"{runs:,} runs each"
    title = f"Scorecard on suite {VERSION}: {len(reference)} problems, {effort}, seed {seed}"
    if told:
        title += f", told {', '.join(f'{key}={value}' for key, value in told.items())}"
    return Scorecard(results, refused, reference, VERSION, title)


def _refuse_splitting(name: str, agent: Any) -> None:
    seeds = agent if isinstance(agent, list | tuple) else [agent]
    kinds = [each.kind if isinstance(each, Tuned) else type(each) for each in seeds]
    if any(only_splits(kind) for kind in kinds if kind):
        raise UnsuitableError(
            f"{name} splits its batches, and no problem of the suite allows that; "
            "use compare, on an environment with split=True"
        )


def _problem_seed(seed: int, problem: int) -> int:
    """Return a seed for one problem. The score's interval needs the problems to be independent."""
    sequence = np.random.SeedSequence(seed, spawn_key=(problem,))
    return int(sequence.generate_state(1, np.uint64)[0] >> 1)


def _entry(agent: Any, env: Env, place: str, options: Mapping[str, Any]) -> Entry:
    with errors_at(place):
        for each in agent if isinstance(agent, list | tuple) else [agent]:
            if isinstance(each, Agent | ManyAgent) and not (
                isinstance(each, type) or is_stock(each)
            ):
                _try_reset(copy_of(each, "agent"), core(env).problem)
        return Entry(agent, env, place=place, **options)


def _try_reset(agent: Agent | ManyAgent, problem: Problem) -> None:
    """Raise `UnsuitableError` if a user's agent refuses the problem when it is reset."""
    rng = np.random.default_rng(0)
    try:
        with users_code(), warnings.catch_warnings(action="ignore"):
            if isinstance(agent, ManyAgent):
                agent.reset_many(problem, 2, rng)
            else:
                agent.reset(problem, rng)
    except ValueError as error:
        raise UnsuitableError(str(error) or "no reason was given") from error
