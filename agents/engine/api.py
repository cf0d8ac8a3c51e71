"""`evaluate`, `compare` and `sweep`: they play agents, and return their results."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from numbers import Real
from typing import Any

import gymnasium as gym
import numpy as np

from agents.engine.environment import (
    Env,
    core,
    describe,
    is_plain,
    make,
    plain_setting,
    resolve,
)
from agents.engine.fitting.fit import Fit, fits_of, needs_fitting
from agents.engine.fitting.running import run_fits
from agents.engine.job import MAX_RUNS, Chosen, Job, check_together, errors_at
from agents.engine.seeding import Purpose
from agents.engine.workers import check_workers, run_jobs
from agents.policies.base import UnsuitableError, is_ours
from agents.policies.index_policy import IndexPolicy
from agents.policies.random_play import Random
from agents.results.comparison import Comparison
from agents.results.records import REGRET, check_size, records_for, values_per_run
from agents.results.result import Result, over_seeds
from agents.results.sweep import Sweep, confirm_peaks, peaks
from agents.rl.online import Online
from agents.rl.sampled import Sampled
from agents.rl.trained import TrainedAgent
from bandit_gym.core import checks as check
from bandit_gym.problems.priors import Close

MAX_POINTS = 10_000
_SAMPLED_POINTS = 100


class Entry:
    """One agent of a comparison on one environment: a job, or one for each training seed.

    Making one checks it, and does no work. `options` are those of a `Job`.

    Attributes:
        agent: The agent as it was given or, once it is fitted, the list of its training seeds.
        fits: The calls of `fit_to` that `fit_entries` must make before it has any jobs.
        error: The `ValueError` with which its fitting refused the problem, if it did.
    """

    def __init__(self, agent: Any, env: Env, *, rank_by: str = REGRET, **options: Any) -> None:
        self.agent, self.env, self.options = agent, env, options
        self.jobs: list[Job] = []
        self.fits: list[Fit] = []
        self.error: ValueError | None = None
        if needs_fitting(agent):
            seed = check.integer("seed", options["seed"], low=0, high=check.MAX_SEED)
            self.fits = fits_of(agent, env, seed, rank_by)
            for fit in self.fits:
                fit.place = options.get("place")
            Job(self.fits[0].stand_in or Random(), env, **options)  # checks them before the work
            return
        seeds = agent if isinstance(agent, list | tuple) else [agent]
        if not seeds:
            raise ValueError("a list of training seeds must hold at least one agent")
        if unfitted := next(filter(needs_fitting, seeds), None):
            raise TypeError(
                f"a list holds training seeds; give a {_name_of(unfitted).partition('(')[0]} agent "
                "by itself, as its fit_to may return several"
            )
        self.jobs = [Job(each, env, **options) for each in seeds]

    @property
    def refusal(self) -> str | None:
        return None if self.error is None else str(self.error) or "no reason was given"

    def take(self, seeds: list[Chosen]) -> None:
        """Make the jobs of the fitted agents, or note that they don't suit the problem."""
        self.agent, self.fits = seeds, []
        try:
            with errors_at(self.options.get("place")):
                self.jobs = [Job(each, self.env, **self.options) for each in seeds]
        except UnsuitableError as error:
            self.error = error


def fit_entries(
    entries: Sequence[Entry], workers: int, progress: bool, *, keep: bool = False
) -> None:
    """Fit the entries that need it. One that refuses its problem gets a `refusal`, and no jobs.

    With `keep`, each fitted agent is kept on disk, and one that is kept is not fitted again.
    """
    for _ in _refusals(entries, workers, progress, keep):
        pass


def _refusals(
    entries: Sequence[Entry], workers: int, progress: bool, keep: bool
) -> Generator[ValueError, None, None]:
    """Fit the entries, and yield each refusal as it comes."""
    owners = {fit: entry for entry in entries for fit in entry.fits}
    done: dict[Fit, list[Chosen]] = {}
    with closing(run_fits(list(owners), check_workers(workers), progress, keep=keep)) as outcomes:
        for fit, outcome in outcomes:
            entry = owners[fit]
            if isinstance(outcome, ValueError):
                entry.error, entry.fits = outcome, []
            elif entry.error is None:
                done[fit] = outcome
                if all(each in done for each in entry.fits):
                    entry.take([seed for each in entry.fits for seed in done[each]])
            if entry.error is not None:
                yield entry.error


def run_entries(entries: Sequence[Entry], workers: int, progress: bool) -> list[Result]:
    """Give the warnings, fit, and play. A refusal is raised."""
    check_workers(workers)
    check.flag("progress", progress)
    said = check_together(job for entry in entries for job in entry.jobs)
    with closing(_refusals(entries, workers, progress, keep=False)) as refusals:
        for refusal in refusals:
            raise refusal
    check_together((job for entry in entries for job in entry.jobs), said)
    return play_entries(entries, workers, progress)


def play_entries(entries: Sequence[Entry], workers: int, progress: bool) -> list[Result]:
    results = iter(run_jobs([job for entry in entries for job in entry.jobs], workers, progress))
    return [over_seeds([next(results) for _ in entry.jobs]) for entry in entries]


def named(agents: Any) -> dict[str, Any]:
    allowed = "a dict of agents by name, or a list of agents, and not empty"
    if not isinstance(agents, Mapping | list | tuple):
        raise TypeError(check.wrong("agents", agents, allowed))
    if not agents:
        raise ValueError(check.wrong("agents", agents, allowed))
    if isinstance(agents, Mapping):
        for name in agents:
            if not isinstance(name, str):
                raise TypeError(check.wrong("an agent's name", name, "a string"))
        return dict(agents)
    names = [_name_of(each) for each in agents]
    if len(set(names)) < len(names):
        raise ValueError(f"agents must have distinct names, not {names}; give a dict")
    return dict(zip(names, agents, strict=True))


def _name_of(agent: Any) -> str:
    if isinstance(agent, IndexPolicy | TrainedAgent | Online | Sampled) or (
        is_ours(type(agent)) and needs_fitting(agent)
    ):
        return repr(agent)
    return (agent if isinstance(agent, type) else type(agent)).__name__


def evaluate(
    agent: Any,
    env: Env | str,
    *,
    runs: int = 1000,
    seed: int = 0,
    workers: int = 1,
    compiled: bool = True,
    progress: bool = False,
    record: Sequence[str] = (),
) -> Result:
    """Play `runs` runs and return their regrets.

    Args:
        agent: A built-in agent, an `IndexPolicy`, an `Agent`, a `ManyAgent` or a
            Stable-Baselines3 model, which plays deterministically unless it is `Sampled`. A list
            holds several training seeds of one algorithm. A `FittableAgent`, such as `Tuned` or
            `Trained`, is fitted to the environment first.
        env: An environment or its id. Neither it nor the agent is changed.
        runs: How many runs to play. More runs leave the earlier ones as they were, except for a
            `ManyAgent` that draws random numbers.
        seed: The random seed. Agents that are evaluated with the same seed meet the same arms, and
            get the same reward from an arm's n-th step.
        workers: Parallel workers, or -1 for all cores. They never change the result.
        compiled: `False` makes an `IndexPolicy` step the environment, with the same result.
        progress: Whether to show a progress bar on a terminal.
        record: What to keep of each run, in `result.records`: any of `means`, `pulls`, `reward`,
            `steps`, `switches`, `simple_regret`, `actions` and `rewards`. It changes no regret.
    """
    entry = Entry(agent, resolve(env), runs=runs, seed=seed, compiled=compiled, record=record)
    return run_entries([entry], workers, progress)[0]


def compare(
    agents: Mapping[str, Any] | Sequence[Any],
    env: Env | str,
    *,
    runs: int = 1000,
    seed: int = 0,
    workers: int = 1,
    compiled: bool = True,
    progress: bool = False,
    record: Sequence[str] = (),
    rank_by: str = "regret",
) -> Comparison:
    """Evaluate each agent on the same instances. `agents` is a dict by name, or a list.

    With `rank_by="simple_regret"` that is recorded, and the order, the differences and the plot
    follow it, as does the tuning of a `Tuned`. The other arguments are those of `evaluate`.
    """
    players, made, record = named(agents), resolve(env), records_for(rank_by, record)
    entries = [
        Entry(agent, made, rank_by=rank_by, runs=runs, seed=seed, compiled=compiled, record=record)
        for agent in players.values()
    ]
    results = dict(zip(players, run_entries(entries, workers, progress), strict=True))
    return Comparison(results, describe(made), seed, plain_setting(made), rank_by)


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


def _least_recorded(env: Env, argument: str, values: list[Any], record: Sequence[str]) -> int:
    """Return a floor under one run's recorded values at all points, from a few environments.

    Arms and steps move one way with a number, so a point has at least the fewer of its neighbours'.
    """
    if (
        not record
        or len(values) <= _SAMPLED_POINTS
        or not all(isinstance(each, Real) for each in values)
    ):
        return 0
    places = np.linspace(0, len(values) - 1, _SAMPLED_POINTS).astype(int)
    sampled = _variants(env, argument, [sorted(values)[at] for at in places])
    sizes = [values_per_run(record, core(each).problem) for each in sampled]
    return int(np.minimum(sizes[:-1], sizes[1:]) @ np.diff(places))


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
    check_size(runs * len(players) * _least_recorded(base, argument, grid, record))
    envs, recorded = [], 0
    for each in _variants(base, argument, grid):
        check_size(
            recorded := recorded + runs * len(players) * values_per_run(record, core(each).problem)
        )
        envs.append(resolve(each))
    options: dict[str, Any] = {"runs": runs, "seed": seed, "compiled": compiled}
    entries = [
        Entry(agent, each, rank_by=rank_by, record=record, **options)
        for each in envs
        for agent in players.values()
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
