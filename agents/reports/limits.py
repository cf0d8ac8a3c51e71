"""How much of a large study a report shows."""

from collections.abc import Collection, Iterable, Sequence

from agents.results.comparison import keeping
from agents.results.figure_options import Look
from agents.results.sweep import Sweep
from agents.results.table import title_of

TABULATED = 100  # points, and as many sweeps
DRAWN = 24  # points, and as many sweeps
TABULATED_AGENTS = 30  # in pairs, and in a sweep's grid
DRAWN_AGENTS = 12
EXPORTED_PAIRS = 200_000


def drawn(names: Collection[str], ranking: Sequence[str], look: Look) -> list[str]:
    """Return the agents that were asked for, or else the best, in the experiment file's order."""
    if look.agents:
        return [name for name in look.agents if name in names]
    return _best(names, ranking, DRAWN_AGENTS)


def by_worst_case(sweep: Sweep) -> list[str]:
    return sorted(sweep.worst, key=lambda name: sweep.worst[name].regret.mean)


def _best(names: Iterable[str], ranking: Sequence[str], count: int) -> list[str]:
    best = set(ranking[:count])
    return [name for name in names if name in best]


def best_of_sweep(sweep: Sweep, count: int) -> Sweep:
    """Keep the `count` agents whose worst cases are least."""
    names = _best(sweep.comparisons[0], by_worst_case(sweep), count)
    comparisons = [keeping(each, names) for each in sweep.comparisons]
    kept = Sweep(title_of(sweep), sweep.argument, sweep.values, comparisons, sweep.scaled)
    kept.floor = sweep.floor
    return kept


def only_best(count: int, total: int) -> list[str]:
    """Return the note that agents were left out, if any were."""
    return [f"Only the best {count} of {total:,} agents are shown."] if total > count else []
