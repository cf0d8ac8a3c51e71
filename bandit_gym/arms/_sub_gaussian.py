"""Families whose tail bound holds for every u. Their u0 is infinite unless one is given."""

import math
from typing import Any

import numpy as np
from numpy.random import Generator

from bandit_gym.arms._base import LightTailedArm
from bandit_gym.core import checks as check


def gaussian_noise(rng: Generator, pulls: Any, size: Any) -> Any:
    return np.sqrt(1.0 * pulls) * rng.standard_normal(size)


def gaussian_given(noise: Any, mean: Any, parameters: Any, pulls: Any) -> Any:
    return mean * pulls + parameters[0] * noise


def gaussian_sum(rng: Generator, mean: Any, parameters: Any, pulls: Any, size: Any) -> Any:
    return gaussian_given(gaussian_noise(rng, pulls, size), mean, parameters, pulls)


def bernoulli_one(rng: Generator, mean: Any, parameters: Any, size: Any) -> Any:
    return (rng.random(size) < mean) * 1.0


def bernoulli_sum(rng: Generator, mean: Any, parameters: Any, pulls: Any, size: Any) -> Any:
    return rng.binomial(pulls, mean, size) * 1.0


def uniform_one(rng: Generator, mean: Any, parameters: Any, size: Any) -> Any:
    return mean + parameters[0] * rng.uniform(-1.0, 1.0, size)


class Gaussian(LightTailedArm):
    """Normal rewards. With u0 infinite, zeta is the variance."""

    family = "gaussian"
    _sum = staticmethod(gaussian_sum)
    _halves = (gaussian_noise, gaussian_given)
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
