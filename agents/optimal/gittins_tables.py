"""Finite-horizon Gittins indices.

An arm's index, with m steps left, is the sure payment per step at which one more pull, with the
right to switch to that payment at any later time, is worth just as much as switching now.
"""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.optimal.cache import cached
from bandit_gym.core.types import Floats, Ints

Table = NDArray[np.float32]

_ROOT_TAU = math.sqrt(math.tau)
_PAYMENTS = np.sin(np.linspace(0, math.pi / 2, 257)) ** 2  # closer together near 0 and 1


def kept_horizons(horizon: int) -> Ints:
    """Return the steps left at which the Bernoulli table is kept: all of them, if few."""
    kept = [1]
    while kept[-1] < horizon:
        gap = 1 if horizon <= 128 else max(1, min(kept[-1] // 4, 50))
        kept.append(min(kept[-1] + gap, horizon))
    return np.array(kept)


def _calibrate(
    payment: float, last_payment: float, kept: Ints, means: Floats, last_gain: Any, table: Any
) -> None:
    """Find each state's gain over `payment`, and where it has just turned negative, its index."""
    value, gain = np.zeros(len(means)), np.zeros(len(means))
    depth, row = (int(math.sqrt(8 * len(means) + 1)) - 1) // 2, 0
    for left in range(1, kept[-1] + 1):
        for n in range(depth - left):
            here, below = n * (n + 1) // 2, (n + 1) * (n + 2) // 2
            p, out, after = means[here:below], gain[here:below], value[below : below + n + 2]
            for wins in range(n + 1):
                lost, won = max(after[wins], 0.0), max(after[wins + 1], 0.0)
                out[wins] = p[wins] - payment + lost + p[wins] * (won - lost)
        value, gain = gain, value
        if left == kept[row]:
            for state in range(min(table.shape[1], (depth - left) * (depth - left + 1) // 2)):
                before, now = last_gain[row, state], value[state]
                if before > 0 >= now:
                    table[row, state] = last_payment + (payment - last_payment) * before / (
                        before - now
                    )
                last_gain[row, state] = now
            row += 1


@cache
def _compiled_calibrate() -> Any:
    import numba

    return numba.njit(nogil=True, error_model="numpy")(_calibrate)


@cached
def bernoulli_indices(horizon: int, alpha: float, beta: float) -> Table:
    """Return indices under the Beta prior, by kept horizon and by state n (n + 1) / 2 + wins."""
    kept = kept_horizons(horizon)
    depth = horizon + int(np.diff(kept, prepend=0).max()) + 1  # interpolation looks past the end
    means = np.concatenate([(np.arange(n + 1) + alpha) / (n + alpha + beta) for n in range(depth)])
    table, gains = np.zeros((2, len(kept), horizon * (horizon + 1) // 2), dtype=np.float32)
    for last, payment in zip([0.0, *_PAYMENTS], _PAYMENTS, strict=False):
        _compiled_calibrate()(payment, last, kept, means, gains, table)
    return table.copy()


@cached
def gaussian_indices(steps: int, weight: float, spacing: float = 0.02) -> Table:
    """Return the index's lead over the posterior mean, in posterior standard deviations.

    Row k is for a posterior worth `weight` + k observations, and column m for m steps left.
    On the grid y of posterior means over the payment, `shortfall` is the arm's value less what it
    would be worth after `final` observations. That is smooth and vanishes far out, so it
    integrates well, on a grid that spans only as far as the posterior mean can still move.
    """
    from scipy.special import ndtr

    final = weight + 1.5 * steps
    span = math.sqrt(1.5 * steps / final)
    y, step = span * np.arange(-6, 6, spacing), span * spacing
    table = np.zeros((steps, steps + 1), dtype=np.float32)
    shortfall = np.zeros((len(y), 0))
    for k in range(steps - 1, -1, -1):
        n, left = weight + k, np.arange(1, steps - k + 1)
        reach = math.sqrt((1.5 * steps - k) / final)
        informed = y * ndtr(y / reach) + reach * np.exp(-((y / reach) ** 2) / 2) / _ROOT_TAU
        growth = math.sqrt((n + 1) / n)  # of the unit, one posterior standard deviation
        move = np.exp(-np.minimum(n * (y - growth * y[:, None]) ** 2, 100) / 2)
        move *= step * math.sqrt(n) / _ROOT_TAU
        gain = y[:, None] + np.outer(informed, left - 1)
        gain[:, 1:] += move @ shortfall / growth
        at, columns = len(y) - (gain[::-1] <= 0).argmax(axis=0), left - 1
        below, above = gain[at - 1, columns], gain[at, columns]
        table[k, left] = -(y[at - 1] + step * below / (below - above))
        shortfall = np.maximum(gain, 0) - np.outer(informed, left)
    return table
