"""The worst 5% of runs.

One agent's regret over tuned UCB's, on each problem of the suite and on all of them.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from agents.results.result import Result
from agents.results.statistics import Estimate, estimate_of
from bandit_gym.core.arrays import Floats


def runs_by_seed(result: Result) -> Floats:
    """Return a row of final regrets for each training seed. Their mean would thin the tail."""
    return result.regrets[None] if result.seed_regrets is None else result.seed_regrets


def tail_terms(regrets: Floats) -> Floats:
    """Return a term for each run. Their mean is that of the worst 5%, with its standard error.

    Source: Rockafellar and Uryasev, "Optimization of Conditional Value-at-Risk" (2000).

    >>> float(tail_terms(np.arange(1.0, 41)).mean())
    39.5
    """
    worst = math.ceil(regrets.size / 20)
    threshold = np.partition(regrets, -worst, axis=None)[-worst]
    return np.asarray(threshold + np.maximum(regrets - threshold, 0) * (regrets.size / worst))


class Ratio(NamedTuple):
    """A regret over tuned UCB's, or a geometric mean of such, with its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        if math.isnan(self.low):
            return shown_ratio(self.value)
        return "{} ({} to {})".format(*map(shown_ratio, self))


def shown_ratio(value: float) -> str:
    return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f}"


def geometric_ratio(problems: Sequence[tuple[Floats, Floats]]) -> Ratio:
    """Return the geometric mean of the problems' ratios of means.

    Each problem gives the agent's values, a row for each training seed, and the reference's on the
    same instances. The interval is the delta method's on the log scale: runs are paired within a
    problem and independent between problems, and a training seed counts across all of them.
    """
    if not all(own.any() and reference.any() for own, reference in problems):
        ratio = 0.0 if all(reference.any() for _, reference in problems) else math.nan
        return Ratio(ratio, math.nan, math.nan)
    logarithm = np.mean([math.log(own.mean() / reference.mean()) for own, reference in problems])
    first, *others = (
        estimate_of((own.mean(axis=0) / own.mean() - reference / reference.mean()) / len(problems))
        for own, reference in problems
    )
    seeds = np.mean([own.mean(axis=1) / own.mean() for own, _ in problems], axis=0)
    others += [estimate_of(seeds)] * (len(seeds) > 1)
    estimate = Estimate(float(logarithm), first.stderr, first.degrees)._widened(*others)
    return Ratio(*map(math.exp, (estimate.mean, *estimate.interval)))


class Score:
    """One agent's line of a `Scorecard`. Lower is better, and 1 is tuned UCB.

    What would take a refused problem is `None`, so that it can't be compared by mistake.

    Attributes:
        score, interval: The geometric mean of the problems' ratios, and its 95% interval.
        groups: The same for each group of problems, as a `Ratio`.
        tail: The same as the score, for the mean of the worst 5% of runs, as a `Ratio`.
        ratios, tail_ratios: Each played problem's `Ratio`, by name.
        worst: The name of the played problem with the largest ratio.
        results: Each played problem's `Result`.
        refused: The reason for each problem that the agent refused.
        partial: If it refused some, the `Ratio` over those that it played.
    """

    def __init__(
        self,
        results: Mapping[str, Result],
        refused: Mapping[str, str],
        reference: Mapping[str, Result],
        groups: Mapping[str, Sequence[str]],
    ) -> None:
        self.results, self.refused = dict(results), dict(refused)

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
            return f"partial: {shown_ratio(self.partial.value)} on {played} of {total}"
        return str(self._whole or "refused")

    def __repr__(self) -> str:
        return f"Score({self})"
