"""`sweep`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import gymnasium as gym

from agents.engine.blocks import Purpose
from agents.engine.entry import Entry, named, play_entries, run_entries
from agents.engine.environment import (
    Env,
    core,
    describe,
    is_plain,
    make,
    plain_setting,
    resolve,
)
from agents.engine.job import MAX_RUNS
from agents.results.comparison import Comparison
from agents.results.ranking import records_for
from agents.results.sweep import Sweep, confirm_peaks, peaks
from bandit_gym.core import checks as check
from bandit_gym.problems.laws import Close

MAX_POINTS = 10_000


def is_scaled(envs: Sequence[Env]) -> bool:
    return all(isinstance(core(env).setting.law, Close) for env in envs)


def _variants(env: Env, argument: str, values: Sequence[Any]) -> Iterator[Env]:
    spec = env.spec
    if spec is None:
        raise ValueError("sweep needs an id, or an environment from gym.make, to make it again")
    for value in values:
        if is_plain(env):
            yield make(spec.id, **{**spec.kwargs, argument: value})
        else:
            yield gym.make(spec, **{argument: value})


def sweep(
    agents: Mapping[str, Any] | Sequence[Any],
    env: Env | str,
    argument: str,
    values: Sequence[Any],
    *,
    runs: int = 1000,
    seed: int = 0,
    workers: int = 1,
    compiled: bool = True,
    progress: bool = False,
    record: Sequence[str] = (),
    rank_by: str = "regret",
) -> Sweep:
    """Compare agents at each of `values` of one environment argument, and find their worst cases.

    The largest of several noisy means is biased upward, so each agent's worst point is played
    again on `runs` fresh runs. Regret is scaled in `CloseGaussianBandit-v0` and plain elsewhere.
    The other arguments are those of `compare`; the curves and the worst cases follow `rank_by`.

    >>> from agents import BatchUCB
    >>> result = sweep({"ucb": BatchUCB()}, "CloseGaussianBandit-v0", "gap", [1, 3.5, 8])
    >>> result.worst["ucb"].value
    3.5
    """
    players, base, record = named(agents), resolve(env), records_for(rank_by, record)
    if not isinstance(argument, str):
        raise TypeError(check.wrong("argument", argument, "the name of an environment argument"))
    grid = check.items("values", values, low=1, high=MAX_POINTS)
    grid = [value.tolist() if hasattr(value, "tolist") else value for value in grid]
    check.integer("runs", runs, low=1, high=MAX_RUNS // len(grid))
    envs = [resolve(each) for each in _variants(base, argument, grid)]
    options = {"runs": runs, "seed": seed, "compiled": compiled}
    entries = [
        Entry(agent, each, record=record, **options) for each in envs for agent in players.values()
    ]
    results = iter(run_entries(entries, workers, progress))
    comparisons = [
        Comparison(
            {name: next(results) for name in players},
            describe(each),
            seed,
            plain_setting(each),
            rank_by,
        )
        for each in envs
    ]
    outcome = Sweep(describe(base, without=argument), argument, grid, comparisons, is_scaled(envs))
    worst = [entries[at * len(players) + row] for row, at in enumerate(peaks(outcome).values())]
    again = {**options, "purpose": Purpose.CONFIRMATION, "record": records_for(rank_by)}
    fresh = [Entry(each.agent, each.env, **again) for each in worst]
    confirm_peaks(outcome, play_entries(fresh, workers, progress))  # their warnings have been given
    return outcome
