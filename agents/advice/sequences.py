"""Confidence sequences: ranges that hold a mean after every number of pulls at once."""

import math
from typing import Any

import numpy as np

from bandit_gym.core.arrays import Floats

# The pulls that the mixture is worth. It may not depend on the data, and a small one costs little:
# a range is within a third of the tightest from 10 pulls to a million.
RHO = 10.0
_HALVINGS = 48


def normal_margin(
    variance: Any, pulls: Any, alpha: float, *, degrees: float = math.inf, rho: float = RHO
) -> Floats:
    """Return the half-width of Robbins' normal mixture.

    A variance that is estimated with finite `degrees` of freedom is integrated out, as in Lai's
    mixture for the t statistic. The margin is infinite until those suffice.

    >>> normal_margin(1, np.array([10, 100, 1000]), 0.05, rho=100).round(6).tolist()
    [2.587557, 0.365639, 0.096064]
    """
    pulls = np.asarray(pulls, np.float64)
    unlearnt = rho / (pulls + rho)
    evidence = -np.log(unlearnt * alpha**2)
    if degrees == math.inf:
        top, bottom = evidence, pulls * (pulls / (pulls + rho))
    else:
        growth = np.expm1(evidence / (degrees + 1))
        top, bottom = degrees * growth, pulls * (1 - (1 + growth) * unlearnt)
    squared = np.full(np.broadcast(variance, pulls).shape, math.inf)
    margin: Floats = np.sqrt(np.divide(variance * top, bottom, out=squared, where=bottom > 0))
    return margin


def binomial_range(successes: Any, pulls: Any, alpha: float) -> tuple[Floats, Floats]:
    """Return the ends of the p that have (n + 1) C(n, s) p^s (1 - p)^(n - s) > alpha.

    >>> np.round(binomial_range(30, 100, 0.05), 6).tolist()
    [0.169446, 0.457246]
    """
    from scipy.special import betaln, xlog1py, xlogy

    # The upper end for the successes is 1 less the lower end for the failures.
    hits = np.array([successes, pulls - successes], np.float64)
    misses = hits[::-1]
    least = math.log(alpha) + betaln(hits + 1, misses + 1)
    low, step = np.zeros_like(hits), hits / np.maximum(pulls, 1)
    for _ in range(_HALVINGS):
        step /= 2
        middle = low + step
        low = np.where(xlogy(hits, middle) + xlog1py(misses, -middle) > least, low, middle)
    return low[0], 1 - low[1]
