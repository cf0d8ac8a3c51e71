"""Importance sampling of the runs in which the best arm starts badly.

Giving up on the best arm is rare and costs a lot, so a learner that meets it at its true rate sees
few cases. Here such starts come more often and count for less, which leaves every policy's expected
regret as it was.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_gym.arms.base import Sampler

CANDIDATES = 100
_TILT = np.arange(1, CANDIDATES + 1) ** -1.5  # by rank, from the worst start
_TILT /= _TILT.sum()
_EDGES = _TILT.cumsum()[:-1]


class Opening(NamedTuple):
    """The sums of an arm's first 0, 1, 2, ... batches, and the weight of the run that has them."""

    totals: list[float]
    weight: float


def draw_opening(
    rng: Generator, sampler: Sampler, mean: float, batch: int, batches: int, share: float
) -> Opening:
    """Draw many openings and keep one: any with equal chances, or `share` of the time a bad one."""
    count = CANDIDATES * batches
    rewards = sampler.draw_many(rng, np.full(count, mean), np.full(count, batch))
    totals, seen = rewards.reshape(-1, batches).cumsum(axis=1), np.arange(1, batches + 1)
    worst_dips = ((totals - mean * batch * seen) / np.sqrt(seen)).min(axis=1)
    rank = _EDGES.searchsorted(rng.random()) if rng.random() < share else rng.integers(CANDIDATES)
    weight = 1 / (1 - share + share * CANDIDATES * _TILT[rank])
    return Opening([0.0, *totals[worst_dips.argsort(kind="stable")[rank]].tolist()], float(weight))
