"""Estimates means, tail means and curves from runs, with 95% intervals.

A t interval takes its width from the runs that differ from one another. Where an event is so rare
that few runs saw it, or none, that width is far too small. So a mean has no interval if most of its
samples are equal and fewer than `MIN_DIFFERING` of them differ from those.
"""

import math
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bandit_gym.core.arrays import Floats, Ints

MIN_DIFFERING = 10
_ROUNDING = 1e-9  # values that differ by less than this share of their size are equal
_ROUNDING_OF_SQUARES = 1e-12  # the same for a sum of squares


def for_print(text: str) -> str:
    """Return the text with an escape for each character that standard output can't encode.

    Every result's `str` passes through here. `format` gives the exact text, for cells and files.
    """
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def t_quantile(degrees: float, level: float = 0.95) -> float:
    """Return the half-width of a Student t interval in standard errors, or NaN for 0 degrees."""
    from scipy.special import stdtrit

    return float(stdtrit(degrees, (1 + level) / 2)) if degrees > 0 else math.nan


@dataclass(frozen=True)
class Estimate:
    """A `mean`, its standard error `stderr`, and the `degrees` of freedom of its t interval.

    It prints as the mean ± half the width of that interval. There is no interval, and `degrees` is
    0, after one run, or where most runs give one value and fewer than 10 give any other.

    >>> print(estimate_of([1, 2, 3]), "and", estimate_of([0] * 98 + [1, 1]))
    2.0 ± 2.5 and 0.02
    """

    mean: float
    stderr: float
    degrees: float

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval, (low, high). Both are NaN where there is none."""
        margin = margin_of(self)
        return self.mean - margin, self.mean + margin

    def __format__(self, spec: str) -> str:
        return format(with_margin(self.mean, margin_of(self)), spec)

    def __str__(self) -> str:
        return for_print(format(self))


def margin_of(estimate: Estimate, level: float = 0.95) -> float:
    """Return half the width of the interval, or NaN if there is none."""
    return t_quantile(estimate.degrees, level) * estimate.stderr


def with_margin(mean: float, margin: float) -> str:
    """Return "mean ± margin", rounded to two figures of the margin."""
    if math.isnan(margin):
        return f"{mean:.4g}"
    if margin == 0:
        return f"{mean:.4g} ± 0"
    decimals = max(0, 1 - math.floor(math.log10(margin)))
    return f"{mean:.{decimals}f} ± {margin:.{decimals}f}"


def estimate_of(samples: ArrayLike) -> Estimate:
    """Return the mean of independent samples, with a t interval if enough of them differ."""
    values = np.asarray(samples, float)
    count = len(values)
    deviation = float(values.std(ddof=1)) if count > 1 else math.nan
    # A value that most of the samples share is their median.
    differing = count - np.isclose(values, np.median(values), _ROUNDING, 0).sum()
    degrees = 0 if differing < min(MIN_DIFFERING, count / 2) else count - 1
    return Estimate(float(values.mean()), deviation / math.sqrt(count), degrees)


def paired_estimate(first: Floats, second: Floats) -> Estimate:
    """Return the mean of `first - second`. A difference that is only rounding counts as 0."""
    return estimate_of(np.where(np.isclose(first, second, _ROUNDING, 0), 0, first - second))


def with_variance_of(mean: float, parts: Sequence[Estimate]) -> Estimate:
    """Return `mean` with the summed variance of independent parts, and Welch's degrees of freedom.

    It has an interval if any part has. A part that has none counts with one degree of freedom, so
    the interval is wide where such a part matters.
    """
    variance = sum(part.stderr**2 for part in parts)
    if not (variance > 0 and any(part.degrees for part in parts)):
        return Estimate(mean, math.sqrt(variance), 0)
    degrees = 1 / sum((part.stderr**2 / variance) ** 2 / (part.degrees or 1) for part in parts)
    return Estimate(mean, math.sqrt(variance), degrees)


def sum_of(parts: Sequence[Estimate]) -> Estimate:
    """Return the sum of independent estimates."""
    return with_variance_of(sum(part.mean for part in parts), parts)


def divided(estimate: Estimate, scale: float) -> Estimate:
    return replace(estimate, mean=estimate.mean / scale, stderr=estimate.stderr / scale)


def always_zero(difference: Estimate) -> bool:
    """Return whether there were several runs, and the difference was 0 in each."""
    return difference.mean == difference.stderr == 0


def within_noise(difference: Estimate) -> bool:
    """Return whether the interval holds 0, or every run gave 0."""
    return always_zero(difference) or abs(difference.mean) <= margin_of(difference)


def can_be_judged(difference: Estimate) -> bool:
    """Return whether the runs can say if a difference is within noise."""
    return always_zero(difference) or difference.degrees > 0


def interval_cells(prefix: str, estimate: Estimate) -> dict[str, float]:
    """Return the ends of the interval as two cells of a row."""
    low, high = estimate.interval
    return {f"{prefix}low": low, f"{prefix}high": high}


def no_interval_notes(estimates: Iterable[Estimate]) -> list[str]:
    """Return the note that explains a missing interval, if any of these estimates lacks one."""
    note = (
        "A mean with no ± has no interval: there was one run, or most runs gave one value and "
        f"fewer than {MIN_DIFFERING} gave another."
    )
    return [] if all(each.degrees for each in estimates) else [note]


def tail_terms(regrets: Floats) -> Floats:
    """Return a term for each run, whose mean and standard error are those of the worst 5%'s mean.

    Source: Rockafellar and Uryasev, "Optimization of Conditional Value-at-Risk" (2000).

    >>> float(tail_terms(np.arange(1.0, 41)).mean())
    39.5
    """
    worst = math.ceil(regrets.size / 20)
    threshold = np.partition(regrets, -worst, axis=None)[-worst]
    return np.asarray(threshold + np.maximum(regrets - threshold, 0) * (regrets.size / worst))


class Curve(NamedTuple):
    """A `mean` over runs, with its 95% band from `low` to `high`, after each of `pulls` pulls.

    `low` and `high` are NaN where the runs give no band.
    """

    pulls: Ints
    mean: Floats
    low: Floats
    high: Floats


def t_curve(pulls: Ints, total: Floats, squares: Floats, count: Ints | int) -> Curve:
    """Return the mean curve from sums over `count` runs, with a t band where the runs differ."""
    from scipy.special import stdtrit

    mean = total / count
    scatter = squares - total * mean
    variance = np.where(scatter > _ROUNDING_OF_SQUARES * squares, scatter, np.nan) / (count - 1)
    margin = stdtrit(count - 1, 0.975) * np.sqrt(variance / count)
    return Curve(pulls, mean, mean - margin, mean + margin)


def share_curve(pulls: Ints, hits: Floats, count: Ints | Floats | int) -> Curve:
    """Return the share of hits with Wilson's interval, which keeps a width at shares of 0 and 1.

    A split batch scores a part of a hit. Parts vary less than whole hits, so it then errs wide.
    """
    z = t_quantile(math.inf)
    share = hits / count
    centre = (hits + z * z / 2) / (count + z * z)
    margin = z * np.sqrt(hits * (1 - share) + z * z / 4) / (count + z * z)
    return Curve(
        pulls, share, np.clip(centre - margin, 0, share), np.clip(centre + margin, share, 1)
    )


def seeds_curve(curves: Sequence[Curve], runs: int) -> Curve:
    """Return the mean of training seeds' curves, with the noise of the seeds and of their runs.

    Curves keep no single runs, so the latter is taken at its most: the seeds' mean standard error.
    """
    points = min(len(curve.pulls) for curve in curves)  # a wrapper may end some seeds' runs sooner
    means, lows, highs = np.stack([np.array(curve[1:])[:, :points] for curve in curves], axis=1)
    between_seeds = [estimate_of(column) for column in means.T]

    def margins(of_each_seed: Floats) -> list[float]:
        errors = np.nan_to_num(of_each_seed).mean(axis=0) / t_quantile(runs - 1)
        return [
            margin_of(sum_of([seeds, Estimate(0, error, runs - 1 if error else 0)]))
            for seeds, error in zip(between_seeds, errors, strict=True)
        ]

    # Wilson's bands are not symmetric, so each side is widened by itself.
    mean = means.mean(axis=0)
    pulls = curves[0].pulls[:points]
    return Curve(pulls, mean, mean - margins(means - lows), mean + margins(highs - means))
