"""Text that `print` can write, whatever the encoding of standard output.

A result's `str` passes through here. A value that goes into cells and files gives its exact text to
`format`.

Means with 95% intervals.
"""

import math
import sys
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bandit_gym.core.arrays import Floats, Ints


def for_print(text: str) -> str:
    """Write each character that standard output lacks as its escape, so that no name is lost."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def t_quantile(degrees: float, level: float = 0.95) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(degrees, (1 + level) / 2)) if degrees > 0 else math.nan


@dataclass(frozen=True)
class Estimate:
    """A `mean`, its standard error `stderr`, and the `degrees` of freedom of its t interval.

    It prints as the mean ± half the width of that interval.

    >>> print(estimate_of([1, 2, 3]))
    2.0 ± 2.5
    """

    mean: float
    stderr: float
    degrees: float

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval, (low, high). One sample gives NaN."""
        return self.mean - self._margin, self.mean + self._margin

    @property
    def _margin(self) -> float:
        return t_quantile(self.degrees) * self.stderr

    def _widened(self, *others: "Estimate") -> "Estimate":
        """Add the others' variances to this one's, with Welch's degrees of freedom."""
        parts = [self, *others]
        variance = sum(part.stderr**2 for part in parts)
        if not others or not variance > 0:
            return self
        degrees = 1 / sum((part.stderr**2 / variance) ** 2 / part.degrees for part in parts)
        return Estimate(self.mean, math.sqrt(variance), degrees)

    def __format__(self, spec: str) -> str:
        return format(self._text(), spec)

    def __str__(self) -> str:
        return for_print(self._text())

    def _text(self) -> str:
        """The mean ± the interval's half-width, to two figures of the latter."""
        margin = self._margin
        if math.isnan(margin):
            return f"{self.mean:.4g}"
        if margin <= 1e-9 * abs(self.mean):
            return f"{self.mean:.4g} ± 0"
        decimals = max(0, 1 - math.floor(math.log10(margin)))
        return f"{self.mean:.{decimals}f} ± {margin:.{decimals}f}"


def sum_of(parts: list[Estimate]) -> Estimate:
    """Add independent estimates."""
    first, *others = parts
    return Estimate(sum(part.mean for part in parts), first.stderr, first.degrees)._widened(*others)


def estimate_of(samples: Any) -> Estimate:
    count = len(samples)
    spread = float(np.std(samples, ddof=1)) if count > 1 else math.nan
    return Estimate(float(np.mean(samples)), spread / math.sqrt(count), count - 1)


def divided(estimate: Estimate, scale: float) -> Estimate:
    return Estimate(estimate.mean / scale, estimate.stderr / scale, estimate.degrees)


def within_noise(estimate: Estimate) -> bool:
    """Whether the interval holds 0."""
    return not abs(estimate.mean) > estimate._margin


class Curve(NamedTuple):
    """A `mean` over runs, with its 95% band from `low` to `high`, after each of `pulls` pulls."""

    pulls: Ints
    mean: Floats
    low: Floats
    high: Floats


def t_curve(pulls: Ints, total: Floats, squares: Floats, count: Ints | int) -> Curve:
    """Return the mean curve with its Student t band, from sums over `count` runs at each point."""
    from scipy.special import stdtrit

    mean = total / count
    variance = np.maximum(squares - total * mean, 0) / np.maximum(count - 1, 1)
    margin = stdtrit(count - 1, 0.975) * np.sqrt(variance / count)
    return Curve(pulls, mean, mean - margin, mean + margin)


def seeds_curve(curves: list[Curve], runs: int) -> Curve:
    """The mean of training seeds' curves, with the noise of the seeds and of their shared runs.

    Curves keep no single runs, so the latter is taken at its most: the seeds' mean standard error.
    """
    points = min(len(curve.pulls) for curve in curves)  # a wrapper may end some seeds' runs sooner
    curves = [Curve._make(values[:points] for values in curve) for curve in curves]
    means = np.array([curve.mean for curve in curves])
    errors = np.mean([curve.high - curve.low for curve in curves], 0) / (2 * t_quantile(runs - 1))
    margin = np.array(
        [
            estimate_of(column)._widened(Estimate(0, error, runs - 1))._margin
            for column, error in zip(means.T, errors, strict=True)
        ]
    )
    mean = means.mean(axis=0)
    return Curve(curves[0].pulls, mean, mean - margin, mean + margin)


def share_curve(pulls: Ints, hits: Floats, count: Ints | int) -> Curve:
    """Wilson's interval, which keeps a width at shares of 0 and 1.

    A split batch scores a part of a hit. Parts vary less than whole hits, so it then errs wide.
    """
    z, share = t_quantile(math.inf), hits / count
    centre = (hits + z * z / 2) / (count + z * z)
    margin = z * np.sqrt(hits * (1 - share) + z * z / 4) / (count + z * z)
    return Curve(
        pulls, share, np.clip(centre - margin, 0, share), np.clip(centre + margin, share, 1)
    )
