"""The spread and upper tail of final regret over runs."""

import math

import numpy as np

from agents.results.comparison import Comparison, ranking
from agents.results.result import Result
from agents.results.score import runs_by_seed, tail_terms
from agents.results.table import Table, title_of
from bandit_gym.core.arrays import Floats

_QUANTILES = {"min": 0, "q25": 0.25, "median": 0.5, "q75": 0.75, "q95": 0.95, "q99": 0.99, "max": 1}
_HEADER = ["agent", "std", "min", "25%", "median", "75%", "95%", "99%", "max", "worst 5%"]
_TAIL_POINTS = 400


def spread(result: Result) -> dict[str, float]:
    regrets = np.sort(runs_by_seed(result), axis=None)
    quantiles = np.quantile(regrets, list(_QUANTILES.values())).tolist()
    return {
        "std": float(regrets.std(ddof=1)) if len(regrets) > 1 else math.nan,
        **dict(zip(_QUANTILES, quantiles, strict=True)),
        "worst_5_percent_mean": float(tail_terms(regrets).mean()),
    }


def tail(result: Result) -> tuple[Floats, Floats]:
    """Return rising regrets, and the share of runs that reach each. They are denser at the top."""
    regrets = np.sort(runs_by_seed(result), axis=None)
    count = len(regrets)
    from_the_top = np.geomspace(count, 1, _TAIL_POINTS).round().astype(int)
    levels = np.unique(regrets[count - from_the_top])
    return levels, (count - np.searchsorted(regrets, levels)) / count


def spread_table(comparison: Comparison) -> Table:
    spreads = {name: spread(comparison[name]) for name in ranking(comparison)}
    smallest = min((each["max"] for each in spreads.values() if each["max"] > 0), default=1)
    decimals = max(0, 3 - math.floor(math.log10(smallest)))
    rows = [
        [name, *("-" if math.isnan(value) else f"{value:.{decimals}f}" for value in each.values())]
        for name, each in spreads.items()
    ]
    notes = ["Final regret in single runs. Worst 5% is the mean over that share of the runs."]
    if min(runs_by_seed(result).size for result in comparison.values()) < 100:
        notes.append("With under 100 runs, the upper tail rests on very few of them.")
    return Table(f"Spread and upper tail on {title_of(comparison)}", _HEADER, rows, notes)
