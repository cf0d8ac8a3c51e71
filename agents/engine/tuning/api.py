"""`tune`: it chooses agents' constants, and shows how it chose."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from agents.engine.api import named
from agents.engine.environment import Env, describe, plain_setting, resolve
from agents.engine.job import Job, check_together
from agents.engine.seeding import Purpose
from agents.engine.tuning.search import Racer, Search, race
from agents.engine.tuning.tuned import Tuned, checked_objective
from agents.engine.workers import check_workers, run_jobs
from agents.results.comparison import Comparison
from agents.results.records import REGRET, records_for
from agents.results.tuning import Trial, Tuning
from bandit_gym.core import checks as check


def tune(
    agents: Any,
    env: Env | str,
    *,
    grid: Mapping[str, Sequence[Any]] | None = None,
    args: Mapping[str, Any] | None = None,
    runs: int | None = None,
    objective: str | None = None,
    seed: int = 0,
    workers: int = 1,
    progress: bool = False,
) -> Tuning:
    """Choose an agent's arguments for the least mean regret, and score the choice on fresh runs.

    Args:
        agents: A class of agent, or a `Tuned`; or several, as a list or a dict by name.
        grid, args, runs: Those of `Tuned`, for each agent that has none of its own.
        objective: `"simple_regret"` minimises that in place of regret, and ranks the fresh runs by
            it. All the agents share one objective, so that of a `Tuned` among them also sets it.
        seed: `Tuned` makes the same choice in a comparison with this seed. No seed gives tuning a
            stream that `evaluate` or `compare` uses.

    The other arguments are those of `evaluate`.

    >>> from agents import UCB1
    >>> tune(UCB1, "BernoulliBandit-v0", grid={"c": [0.01, 0.3, 3]}).best
    UCB1(c=0.3)
    """
    made, workers, progress = resolve(env), check_workers(workers), check.flag("progress", progress)
    listed = agents if isinstance(agents, Mapping | list | tuple) else [agents]
    players = {
        name: _as_tuned(agent, grid=grid, args=args, runs=runs)
        for name, agent in named(listed).items()
    }
    objective = _one_objective(objective, players.values())
    searches = {name: Search(each, made, seed, rank_by=objective) for name, each in players.items()}
    chosen = {name: search.run(workers, progress) for name, search in searches.items()}
    fewest = min(search.runs for search in searches.values())
    options: dict[str, Any] = {"runs": fewest, "seed": seed, "purpose": Purpose.CONFIRMATION}
    jobs = [Job(each, made, record=records_for(objective), **options) for each in chosen.values()]
    check_together(jobs, [job.slowness for job in jobs if job.slowness])
    results = dict(zip(chosen, run_jobs(jobs, workers, progress), strict=True))
    fresh = Comparison(results, describe(made), seed, plain_setting(made), objective)
    trials = [trial for name, search in searches.items() for trial in _trials(name, search)]
    best = _best_of(searches, fewest, workers)
    return Tuning(trials, {name: each.agent for name, each in chosen.items()}, best, fresh)


def _as_tuned(agent: Any, **options: Any) -> Tuned:
    if not isinstance(agent, Tuned):
        return Tuned(agent, **options)
    own = {name: value for name, value in vars(agent).items() if value}
    return Tuned(**options | own)


def _one_objective(given: Any, players: Iterable[Tuned]) -> str:
    """Return the objective that the call and the agents agree on, as one table ranks them all."""
    asked = {checked_objective(given), *(each.objective for each in players)} - {None}
    if len(asked) > 1:
        raise ValueError(
            "tune ranks its agents by one objective, but was given both regret and simple_regret; "
            "tune for each in turn, or set the Tuned agents side by side with compare"
        )
    return next(iter(asked), None) or REGRET


def _best_of(searches: Mapping[str, Search], runs: int, workers: int) -> str:
    """Return the best winner by a race on the tuning streams, so that fresh runs choose nothing."""
    if len(searches) == 1:
        return next(iter(searches))
    winners = {Racer(each.winner.job, each.objective): name for name, each in searches.items()}
    return winners[race(list(winners), runs, workers, lambda _: None)]


def _trials(name: str, search: Search) -> Iterator[Trial]:
    for candidate, racer in search.candidates_and_racers():
        kind = candidate.kind.__name__
        yield Trial(name, kind, candidate.values, racer.losses, racer is search.winner)
