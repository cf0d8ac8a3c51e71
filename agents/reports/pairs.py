"""Paired differences, corrected for the number of pairs in a comparison."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

from agents.reports import limits
from agents.results.comparison import Comparison, ranking
from agents.results.records import in_words, ranking_cells
from agents.results.statistics import Estimate, t_quantile
from agents.results.table import Table, title_of

ALPHA = 0.05


class Pair(NamedTuple):
    """The measure that they are ranked by: that of `agent` minus that of the better `versus`."""

    agent: str
    versus: str
    difference: Estimate
    margin: float
    p: float
    holm_p: float

    @property
    def differs(self) -> bool:
        return self.holm_p < ALPHA


def p_value(difference: Estimate) -> float:
    """Return the two-sided p of Student's t test; NaN from one run."""
    from scipy.special import stdtr

    if difference.stderr == 0:
        return float(difference.mean == 0)
    return float(2 * stdtr(difference.degrees, -abs(difference.mean) / difference.stderr))


def holm(p_values: Sequence[float], count: int) -> list[float]:
    """Adjust p-values from a family of `count` tests. Those not given, or NaN, are taken as 1.

    >>> holm([0.04, 0.01, 0.03], 3)
    [0.06, 0.03, 0.06]
    """
    known = sorted((p, at) for at, p in enumerate(p_values) if not math.isnan(p))
    adjusted, highest = [math.nan] * len(p_values), 0.0
    for smaller, (p, at) in enumerate(known):
        adjusted[at] = highest = max(highest, min(1.0, (count - smaller) * p))
    return adjusted


def corrected(comparison: Comparison) -> list[Pair]:
    """Pair the best agents. The correction counts every pair, since the data chose the best."""
    count = math.comb(len(comparison), 2)
    best = ranking(comparison)[: limits.TABULATED_AGENTS]
    names = [(worse, better) for better, worse in combinations(best, 2)]
    differences = [comparison.difference(*each) for each in names]
    margins = [t_quantile(each.degrees, 1 - ALPHA / count) * each.stderr for each in differences]
    raw = [p_value(each) for each in differences]
    figures = zip(differences, margins, raw, holm(raw, count), strict=True)
    return [Pair._make(pair + each) for pair, each in zip(names, figures, strict=True)]


def pair_records(comparison: Comparison) -> list[dict[str, Any]]:
    return [
        {
            "agent": pair.agent,
            "versus": pair.versus,
            **ranking_cells(comparison.rank_by),
            "difference": pair.difference.mean,
            "stderr": pair.difference.stderr,
            "degrees": pair.difference.degrees,
            "pairs": math.comb(len(comparison), 2),
            "bonferroni_low": pair.difference.mean - pair.margin,
            "bonferroni_high": pair.difference.mean + pair.margin,
            "p": pair.p,
            "holm_p": pair.holm_p,
            "differs": pair.differs,
        }
        for pair in corrected(comparison)
    ]


def pair_table(comparison: Comparison) -> Table:
    count = math.comb(len(comparison), 2)
    rows = [[pair.agent, pair.versus, *_cells(pair)] for pair in corrected(comparison)]
    notes = [
        f"The first agent's {in_words(comparison.rank_by)} minus the second's. ± is a simultaneous "
        f"95% Bonferroni interval and p is Holm's, over {count:,} pair{'s' * (count > 1)}.",
        *limits.only_best(limits.TABULATED_AGENTS, len(comparison)),
    ]
    header = ["agent", "versus", "difference", "Holm p", "verdict"]
    return Table(f"Paired differences on {title_of(comparison)}", header, rows, notes)


def _cells(pair: Pair) -> list[str]:
    if math.isnan(pair.p):
        return [f"{pair.difference.mean:.4g}", "-", "one run: no test"]
    # An estimate prints its own 95% margin, so this one is scaled to print the simultaneous one.
    mean, degrees = pair.difference.mean, pair.difference.degrees
    widened = Estimate(mean, pair.margin / t_quantile(degrees), degrees)
    p = "< 0.0001" if pair.holm_p < 0.0001 else f"{pair.holm_p:.4f}"
    return [format(widened), p, "worse" if pair.differs else "within noise"]
