"""Families whose tail bound holds only near u = 0.

A small u0 inflates UCB1-LT's second index, whose a2 is 8 / u0. A large one inflates zeta, and so
its first. Each default sits between the two, where zeta is at most about twice the variance.
"""

import math
from typing import Any, ClassVar

from numpy.random import Generator

from bandit_gym.arms._base import LightTailedArm
from bandit_gym.core import checks as check

MAX_POISSON_MEAN = 1e6  # times the longest horizon, this is the largest rate that NumPy draws


def gamma_sum(rng: Generator, mean: Any, parameters: Any, pulls: Any, size: Any) -> Any:
    shape = parameters[0]
    return mean / shape * rng.standard_gamma(shape * pulls, size)


def laplace_sum(rng: Generator, mean: Any, parameters: Any, pulls: Any, size: Any) -> Any:
    gains = rng.standard_gamma(1.0 * pulls, size)
    losses = rng.standard_gamma(1.0 * pulls, size)
    return mean * pulls + parameters[0] * (gains - losses)


def poisson_sum(rng: Generator, mean: Any, parameters: Any, pulls: Any, size: Any) -> Any:
    return rng.poisson(mean * pulls, size) * 1.0


class Gamma(LightTailedArm):
    """Gamma rewards, with scale = mean / shape.

    u0 must be under 1 / scale. It defaults to a quarter of that, or of one over the standard
    deviation if that is less.
    """

    family = "gamma"
    _sum = staticmethod(gamma_sum)
    _shown: ClassVar[tuple[str, ...]] = ("mean", "shape", "u0")

    def __init__(self, mean: float, *, shape: float = 2.0, u0: float | None = None) -> None:
        self.mean = self._check_mean("mean", mean)
        self.shape = check.number("shape", shape, low=1e-6, high=1e12)
        self.variance = self.mean**2 / self.shape
        self._parameters = (self.shape,)
        self._set_tails(u0, default=min(self.shape, math.sqrt(self.shape)) / (4 * self.mean))

    @classmethod
    def _check_mean(cls, name: str, value: Any) -> float:
        return check.number(name, value, low=1 / check.MAX_MAGNITUDE)

    def _curvature(self, u: float) -> float:
        x = u * self.mean / self.shape
        if x >= 1:
            return math.inf
        growth = math.exp(-self.shape * (x + math.log1p(-x)))
        return self.variance * growth * (1 + self.shape * x * x) / (1 - x) ** 2


class Exponential(Gamma):
    """Exponential rewards. u0 must be under 1 / mean, and defaults to a quarter of that.

    >>> round(Exponential(1.0).zeta, 5)
    1.96142
    """

    family = "exponential"
    _shown = ("mean", "u0")

    def __init__(self, mean: float, *, u0: float | None = None) -> None:
        super().__init__(mean, shape=1.0, u0=u0)


class Laplace(LightTailedArm):
    """Laplace rewards with scale b. u0 must be under 1 / b, and defaults to a third of that."""

    family = "laplace"
    _sum = staticmethod(laplace_sum)
    _shown = ("mean", "scale", "u0")

    def __init__(self, mean: float, *, scale: float = 1.0, u0: float | None = None) -> None:
        self.mean = self._check_mean("mean", mean)
        self.scale = check.positive("scale", scale)
        self.variance = 2 * self.scale**2
        self._parameters = (self.scale,)
        self._set_tails(u0, default=1 / (3 * self.scale))

    def _curvature(self, u: float) -> float:
        x = (self.scale * u) ** 2
        return math.inf if x >= 1 else self.variance * (1 + 3 * x) / (1 - x) ** 3


class Poisson(LightTailedArm):
    """Poisson rewards. Any finite u0 will do; it defaults to 1 / (2 sqrt(mean)), at most 1/2."""

    family = "poisson"
    _sum = staticmethod(poisson_sum)
    _shown = ("mean", "u0")

    def __init__(self, mean: float, *, u0: float | None = None) -> None:
        self.mean = self.variance = self._check_mean("mean", mean)
        self._set_tails(u0, default=0.5 / math.sqrt(max(self.mean, 1.0)))

    @classmethod
    def _check_mean(cls, name: str, value: Any) -> float:
        return check.number(name, value, above=0, high=MAX_POISSON_MEAN)

    def _curvature(self, u: float) -> float:
        rise = math.expm1(u)
        return self.mean * (self.mean * rise**2 + rise + 1) * math.exp(self.mean * (rise - u))
