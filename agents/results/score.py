"""Scores one agent by its regret over tuned UCB's, on each problem of the suite and on all."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from agents.results.result import Result, runs_by_seed
from agents.results.statistics import (
    always_zero,
    can_be_judged,
    divided,
    estimate_of,
    paired_estimate,
    tail_terms,
    with_variance_of,
)
from bandit_gym.core.arrays import Floats


class Ratio(NamedTuple):
    """One agent's regret over another's, or a geometric mean of such, with its 95% interval.

    `low` and `high` are NaN where too few runs differ to give one.
    """

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        if math.isnan(self.low):
            return ratio_text(self.value)
        return "{} ({} to {})".format(*map(ratio_text, self))


def ratio_text(value: float) -> str:
    return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f}"


def geometric_ratio(problems: Sequence[tuple[Floats, Floats]]) -> Ratio:
    """Return the geometric mean of the problems' ratios of means.

    Each problem gives the agent's values, and the reference's on the same instances. Either may
    have a row for each training seed. The interval is the delta method's on the log scale: runs are
    paired within a problem and independent between problems, and a training seed counts across all
    of them. There is none if too few runs differ on any problem, unless the two always tie there.
    """
    if not all(own.any() and reference.any() for own, reference in problems):
        ratio = 0.0 if all(reference.any() for _, reference in problems) else math.nan
        return Ratio(ratio, math.nan, math.nan)
    logarithm = np.mean([math.log(own.mean() / reference.mean()) for own, reference in problems])
    scaled = [[np.atleast_2d(side / side.mean()) for side in pair] for pair in problems]
    parts = [
        divided(paired_estimate(own.mean(axis=0), other.mean(axis=0)), len(problems))
        for own, other in scaled
    ]
    if not all(map(can_be_judged, parts)) or all(map(always_zero, parts)):
        return Ratio(math.exp(logarithm), math.nan, math.nan)
    for side in zip(*scaled, strict=True):
        seeds = np.mean([values.mean(axis=1) for values in side], axis=0)
        if len(seeds) > 1:
            parts.append(estimate_of(seeds))
    estimate = with_variance_of(float(logarithm), parts)
    return Ratio(*map(math.exp, (estimate.mean, *estimate.interval)))


class Score:
    """One agent's scores in a `Scorecard`. Lower is better, and 1 is tuned UCB.

    A figure that needs a refused problem is `None`, so that it can't be compared by mistake.

    Attributes:
        score, interval: The geometric mean of the problems' ratios, and its 95% interval.
        groups: The same for each group of problems, as a `Ratio`.
        tail: The same as the score, for the mean of the worst 5% of runs, as a `Ratio`.
        ratios, tail_ratios: Each played problem's `Ratio`, by name.
        worst: The name of the played problem with the largest ratio.
        results: Each played problem's `Result`.
        refused: The reason for each problem that the agent refused.
        partial: If it refused some, the `Ratio` over those that it played.
        used_prior: Whether it used a prior on any problem. The reference never does.
    """

    def __init__(
        self,
        results: Mapping[str, Result],
        refused: Mapping[str, str],
        reference: Mapping[str, Result],
        groups: Mapping[str, Sequence[str]],
    ) -> None:
        self.results = dict(results)
        self.refused = dict(refused)
        self.used_prior = any(result.used_prior for result in results.values())

        def over(names: Iterable[str], terms: Callable[[Floats], Floats] = np.asarray) -> Ratio:
            return geometric_ratio(
                [(terms(runs_by_seed(results[n])), terms(reference[n].regrets)) for n in names]
            )

        self.ratios = {name: over([name]) for name in results}
        self.tail_ratios = {name: over([name], tail_terms) for name in results}
        self.groups = {
            group: None if refused.keys() & names else over(names)
            for group, names in groups.items()
        }
        self.worst = max(results, key=lambda name: self.ratios[name].value, default=None)
        self.partial = over(results) if refused and results else None
        self.tail = None if refused else over(results, tail_terms)
        self._whole = None if refused else over(results)
        self.score = self._whole and self._whole.value
        self.interval = self._whole and (self._whole.low, self._whole.high)

    def __str__(self) -> str:
        if self.partial:
            played, total = len(self.results), len(self.results) + len(self.refused)
            return f"partial: {ratio_text(self.partial.value)} on {played} of {total}"
        return str(self._whole or "refused")

    def __repr__(self) -> str:
        return f"Score({self})"
