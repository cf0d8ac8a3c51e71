"""The values that built-in policies offer for tuning."""

import math
from typing import Any

Grid = dict[str, list[Any]]


def ladder(low: float, high: float, per_decade: int = 10) -> list[float]:
    """Return round values from about `low` to about `high`, evenly spaced on a log axis.

    >>> ladder(0.1, 1, 5)
    [0.1, 0.16, 0.25, 0.4, 0.63, 1.0]
    """
    first, last = (round(per_decade * math.log10(end)) for end in (low, high))
    return [float(f"{10 ** (rung / per_decade):.2g}") for rung in range(first, last + 1)]


def counts(low: float, high: float, per_decade: int = 10) -> list[int]:
    return sorted({max(1, round(value)) for value in ladder(low, max(low, high), per_decade)})


def radii(unit: float) -> list[float]:
    """Return factors of a confidence radius, from all but greedy to wider than any proof needs."""
    return ladder(0.03 * unit, 4 * unit)


def variances(deviation: float) -> list[float]:
    """Return assumed variances, whose roots are as `radii`."""
    return ladder(0.001 * deviation**2, 16 * deviation**2, 5)
