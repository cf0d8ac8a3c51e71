"""`tune`: it chooses agents' constants, and shows how it chose."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from agents.engine.api import named
from agents.engine.environment import Env, describe, plain_setting, resolve
from agents.engine.job import Job, check_together
from agents.engine.seeding import Purpose
from agents.engine.tuning.search import Racer, Search, race
from agents.engine.tuning.tuned import Tuned
from agents.engine.workers import check_workers, run_jobs
from agents.results.comparison import Comparison
from agents.results.tuning import Trial, Tuning
from bandit_gym.core import checks as check


def tune(
    agents: Any,
    env: Env | str,
    *,
    grid: Mapping[str, Sequence[Any]] | None = None,
    args: Mapping[str, Any] | None = None,
    runs: int | None = None,
    seed: int = 0,
    workers: int = 1,
    progress: bool = False,
) -> Tuning:
    """Choose an agent's arguments for the least mean regret, and score the choice on fresh runs.

    Args:
        agents: A class of agent, or a `Tuned`; or several, as a list or a dict by name.
        grid, args, runs: Those of `Tuned`, for each agent that has none of its own.
        seed: `Tuned` makes the same choice in a comparison with this seed. No seed gives tuning a
            stream that `evaluate` or `compare` uses.

    The other arguments are those of `evaluate`.

    >>> from agents import UCB1
    >>> tune(UCB1, "BernoulliBandit-v0", grid={"c": [0.01, 0.3, 3]}).best
    UCB1(c=0.3)
    """
    made, workers, progress = resolve(env), check_workers(workers), check.flag("progress", progress)
    searches = {
        name: Search(_as_tuned(agent, grid=grid, args=args, runs=runs), made, seed)
        for name, agent in named(
            agents if isinstance(agents, Mapping | list | tuple) else [agents]
        ).items()
    }
    chosen = {name: search.run(workers, progress) for name, search in searches.items()}
    fewest = min(search.runs for search in searches.values())
    options: dict[str, Any] = {"runs": fewest, "seed": seed, "purpose": Purpose.CONFIRMATION}
    jobs = [Job(each, made, **options) for each in chosen.values()]
    check_together(jobs, [job.slowness for job in jobs if job.slowness])
    results = dict(zip(chosen, run_jobs(jobs, workers, progress), strict=True))
    fresh = Comparison(results, describe(made), seed, plain_setting(made))
    trials = [trial for name, search in searches.items() for trial in _trials(name, search)]
    best = _best_of(searches, fewest, workers)
    return Tuning(trials, {name: each.agent for name, each in chosen.items()}, best, fresh)


def _as_tuned(agent: Any, **options: Any) -> Tuned:
    if not isinstance(agent, Tuned):
        return Tuned(agent, **options)
    own = {name: value for name, value in vars(agent).items() if value}
    return Tuned(**options | own)


def _best_of(searches: Mapping[str, Search], runs: int, workers: int) -> str:
    """Return the best winner by a race on the tuning streams, so that fresh runs choose nothing."""
    if len(searches) == 1:
        return next(iter(searches))
    winners = {Racer(search.winner.job): name for name, search in searches.items()}
    return winners[race(list(winners), runs, workers, lambda _: None)]


def _trials(name: str, search: Search) -> Iterator[Trial]:
    for candidate, racer in search.candidates_and_racers():
        kind = candidate.kind.__name__
        yield Trial(name, kind, candidate.values, racer.regrets, racer is search.winner)
