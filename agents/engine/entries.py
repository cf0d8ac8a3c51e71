"""One agent on one environment, from its fitting to its result, with all its training seeds."""

from collections.abc import Generator, Sequence
from contextlib import closing
from typing import Any

from agents.engine.environment import Env
from agents.engine.fitting.fit import Fit, fits_of, needs_fitting
from agents.engine.fitting.running import run_fits
from agents.engine.job import Chosen, Job, check_together, errors_at
from agents.engine.workers import check_workers, run_jobs
from agents.policies.base import UnsuitableError
from agents.policies.random_play import Random
from agents.results.records import REGRET
from agents.results.result import Result, over_seeds
from bandit_gym.core import checks as check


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
                f"a list holds training seeds; give a {type(unfitted).__name__} agent "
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
