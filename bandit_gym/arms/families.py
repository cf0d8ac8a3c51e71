"""The built-in reward families.

Sub-Gaussian families have a tail bound for every u, so their u0 is infinite unless one is given.

Sub-exponential families have one only near u = 0. A small u0 inflates UCB1-LT's second index, whose
a2 is 8 / u0. A large one inflates zeta, and so its first. Each default sits between the two, where
zeta is at most about twice the variance.

Heavy-tailed families have no tail constants. Their `shape` is the order from which moments are
infinite: over 1, so that there is a mean, and over 2 for a variance. Their sums have no closed
form, so a batch costs one draw per pull.
"""

import math
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

from bandit_gym.arms.base import Arm, LightTailedArm
from bandit_gym.core import checks as check


def gaussian_one(rng: Generator, mean: Any, parameters: Any, size: Any) -> Any:
    return mean + parameters[0] * rng.standard_normal(size)


def gaussian_sum(rng: Generator, mean: Any, parameters: Any, pulls: Any, size: Any) -> Any:
    return mean * pulls + parameters[0] * (np.sqrt(1.0 * pulls) * rng.standard_normal(size))


def bernoulli_one(rng: Generator, mean: Any, parameters: Any, size: Any) -> Any:
    return (rng.random(size) < mean) * 1.0


def bernoulli_sum(rng: Generator, mean: Any, parameters: Any, pulls: Any, size: Any) -> Any:
    return rng.binomial(pulls, mean, size) * 1.0


def uniform_one(rng: Generator, mean: Any, parameters: Any, size: Any) -> Any:
    return mean + parameters[0] * rng.uniform(-1.0, 1.0, size)


class Gaussian(LightTailedArm):
    """Normal rewards. With u0 infinite, zeta is the variance."""

    family = "gaussian"
    _one = staticmethod(gaussian_one)
    _sum = staticmethod(gaussian_sum)
    _shown = ("mean", "variance")

    def __init__(self, mean: float, *, variance: float = 1.0, u0: float | None = None) -> None:
        self.mean = self._check_mean("mean", mean)
        self.variance = check.positive("variance", variance)
        self._parameters = (math.sqrt(self.variance),)
        self._set_tails(u0, default=math.inf, proxy=self.variance)

    def _curvature(self, u: float) -> float:
        spread = self.variance * u * u
        return self.variance * (1 + spread) * math.exp(spread / 2)


class Bernoulli(LightTailedArm):
    """Rewards of 0 or 1. By Hoeffding's lemma zeta is 1/4, whatever the mean."""

    family = "bernoulli"
    _one = staticmethod(bernoulli_one)
    _sum = staticmethod(bernoulli_sum)

    def __init__(self, mean: float) -> None:
        self.mean = self._check_mean("mean", mean)
        self.variance = self.mean * (1 - self.mean)
        self.zeta, self.u0 = 0.25, math.inf

    @classmethod
    def _check_mean(cls, name: str, value: Any) -> float:
        return check.number(name, value, low=0, high=1)


class Uniform(LightTailedArm):
    """Rewards uniform within `scale` of the mean. With u0 infinite, zeta is scale^2.

    A sum of uniforms has no closed form, so a batch costs one draw per pull.
    """

    family = "uniform"
    _one = staticmethod(uniform_one)
    _shown = ("mean", "scale")

    def __init__(self, mean: float, *, scale: float = 1.0, u0: float | None = None) -> None:
        self.mean = self._check_mean("mean", mean)
        self.scale = check.positive("scale", scale)
        self.variance = self.scale**2 / 3
        self._parameters = (self.scale,)
        self._set_tails(u0, default=math.inf, proxy=self.scale**2)

    def _curvature(self, u: float) -> float:
        from scipy.special import hyp1f1

        x = self.scale * u  # 1F1(3; 4; x) / 3 is the integral of s^2 exp(xs) over [0, 1]
        return math.inf if x > 700 else self.scale**2 * float(hyp1f1(3, 4, [x, -x]).sum()) / 6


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


def student_one(rng: Generator, mean: Any, parameters: Any, size: Any) -> Any:
    return mean + parameters[0] * rng.standard_t(parameters[1], size)


def pareto_one(rng: Generator, mean: Any, parameters: Any, size: Any) -> Any:
    shape = parameters[0]
    return mean * (1 - 1 / shape) * (1 + rng.pareto(shape, size))


class StudentT(Arm):
    """The mean plus `scale` times Student's t with `shape` degrees of freedom."""

    family = "student-t"
    _one = staticmethod(student_one)
    _shown = ("mean", "scale", "shape")

    def __init__(self, mean: float, *, scale: float = 1.0, shape: float = 3.0) -> None:
        self.mean = self._check_mean("mean", mean)
        self.scale, self.shape = (
            check.positive("scale", scale),
            check.number("shape", shape, above=1),
        )
        self.variance = self.scale**2 * self.shape / (self.shape - 2) if self.shape > 2 else None
        self._parameters = (self.scale, self.shape)


class Pareto(Arm):
    """Pareto rewards with tail index `shape`. They start at mean (1 - 1 / shape)."""

    family = "pareto"
    _one = staticmethod(pareto_one)
    _shown = ("mean", "shape")

    def __init__(self, mean: float, *, shape: float = 3.0) -> None:
        self.mean, self.shape = (
            self._check_mean("mean", mean),
            check.number("shape", shape, above=1),
        )
        self.variance = self.mean**2 / (self.shape * (self.shape - 2)) if self.shape > 2 else None
        self._parameters = (self.shape,)

    @classmethod
    def _check_mean(cls, name: str, value: Any) -> float:
        return check.positive(name, value)


def empirical_one(rng: Generator, mean: Any, parameters: Any, size: Any) -> Any:
    """Return resampled pulls. `parameters` holds the rewards' own mean, and then the rewards."""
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
