"""How much of a large study a report shows."""

from agents.results.comparison import Comparison, keeping
from agents.results.result import ranked
from agents.results.sweep import Sweep
from agents.results.table import title_of

TABULATED = 100  # points, and as many sweeps
DRAWN = 24  # points, and as many sweeps
TABULATED_AGENTS = 30  # in pairs, and in a sweep's grid
DRAWN_AGENTS = 12
EXPORTED_PAIRS = 200_000


def best_of(comparison: Comparison, count: int) -> Comparison:
    """Keep the `count` agents with the least regret, in the experiment file's order."""
    return keeping(comparison, set(ranked(comparison)[:count]))


def best_of_sweep(sweep: Sweep, count: int) -> Sweep:
    """Keep the `count` agents with the least worst-case regret."""
    names = set(sorted(sweep.worst, key=lambda name: sweep.worst[name].regret.mean)[:count])
    comparisons = [keeping(each, names) for each in sweep.comparisons]
    kept = Sweep(title_of(sweep), sweep.argument, sweep.values, comparisons, sweep.scaled)
    kept.floor = sweep.floor
    return kept


def only_best(count: int, total: int) -> list[str]:
    """Return the note that agents were left out, if any were."""
    return [f"Only the best {count} of {total:,} agents are shown."] if total > count else []
