"""Observed rewards as an arm."""

import math
from typing import Any

import numpy as np
from numpy.random import Generator

from bandit_gym.arms._base import Arm
from bandit_gym.core import checks as check


def empirical_one(rng: Generator, mean: Any, parameters: Any, size: Any) -> Any:
    """`parameters` holds the rewards' own mean, and then the rewards."""
    at = np.int64(rng.random(size) * (len(parameters) - 1))  # Numba's `integers` allocates
    return parameters[1 + at] + (mean - parameters[0])


class Empirical(Arm):
    """Draws from `rewards` with replacement. By Hoeffding's lemma zeta is (range / 2)^2.

    A batch costs one draw per pull. Played at another mean, every reward shifts alike.

    >>> arm = Empirical([0, 0, 0, 4])
    >>> arm.mean, arm.variance, arm.zeta
    (1.0, 3.0, 4.0)
    """

    family = "empirical"
    _one = staticmethod(empirical_one)

    def __init__(self, rewards: Any) -> None:
        allowed = f"a flat list of one or more numbers within ±{check.MAX_MAGNITUDE:g}"
        try:
            values = np.asarray(rewards)
        except ValueError:
            raise TypeError(check.wrong("rewards", rewards, allowed)) from None
        if values.ndim != 1 or values.dtype.kind not in "biuf":
            raise TypeError(check.wrong("rewards", rewards, allowed))
        values = values.astype(np.float64)
        if not len(values) or not (abs(values) <= check.MAX_MAGNITUDE).all():
            raise ValueError(check.wrong("rewards", values.tolist(), allowed))
        self.mean = math.fsum(values) / len(values)  # the same in any order, so equal arms tie
        self.zeta, self.u0 = float(np.ptp(values) / 2) ** 2, math.inf
        self.variance = min(float(values.var()), self.zeta)  # which rounding could pass
        self._parameters = np.concatenate([[self.mean], values])

    def __repr__(self) -> str:
        return f"Empirical({len(self._parameters) - 1:,} rewards, mean={self.mean!r})"
