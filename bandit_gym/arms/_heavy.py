"""Families with no moment-generating function, and so no tail constants.

`shape` is the order from which moments are infinite: over 1, so that there is a mean, and over 2
for a variance. Their sums have no closed form, so a batch costs one draw per pull.
"""

from typing import Any

from numpy.random import Generator

from bandit_gym.arms._base import Arm
from bandit_gym.core import checks as check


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
