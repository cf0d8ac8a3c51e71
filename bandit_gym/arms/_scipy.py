"""Frozen SciPy distributions as arms."""

import math
from typing import Any

import numpy as np
from numpy.random import Generator

from bandit_gym.arms._base import Arm
from bandit_gym.arms._sub_exponential import Gamma, Laplace, Poisson
from bandit_gym.arms._sub_gaussian import Gaussian, Uniform
from bandit_gym.core import checks as check


def scipy_one(rng: Generator, mean: Any, parameters: Any, size: Any) -> Any:
    distribution, own_mean = parameters
    return distribution.rvs(size=size, random_state=rng) + (mean - own_mean)


class SciPyArm(Arm):
    """A frozen distribution. It has tail constants if it is bounded or of a family we know."""

    _one = staticmethod(scipy_one)

    def __init__(self, name: str, distribution: Any) -> None:
        mean = distribution.mean()
        if np.ndim(mean) or not abs(mean) <= check.MAX_MAGNITUDE:
            raise ValueError(
                f"{name} must have one finite mean; this {distribution.dist.name} has {mean}"
            )
        self.mean = float(mean)
        variance = float(distribution.var())
        self.variance = variance if math.isfinite(variance) else None
        self._parameters = (distribution, self.mean)
        self._twin = _same_tails(distribution) if self.variance else None
        if self._twin is not None:
            self.zeta, self.u0 = self._twin.zeta, self._twin.u0

    def __repr__(self) -> str:
        return f"{self._parameters[0].dist.name}(mean={self.mean!r})"

    def _zeta_within(self, u0: float) -> float | None:
        return None if self._twin is None else self._twin._zeta_within(u0)


def _same_tails(distribution: Any) -> Arm | None:
    """Return an arm of ours whose tail constants hold for `distribution`. Location is no matter."""
    low, high = map(float, distribution.support())
    if math.isfinite(high - low):
        return Uniform(0.0, scale=(high - low) / 2)
    variance, rise = float(distribution.var()), float(distribution.mean()) - low
    match distribution.dist.name:
        case "norm":
            return Gaussian(0.0, variance=variance)
        case "expon" | "gamma" | "erlang" | "chi2":
            return Gamma(rise, shape=rise**2 / variance)
        case "laplace":
            return Laplace(0.0, scale=math.sqrt(variance / 2))
        case "poisson":
            return Poisson(variance)
    return None
