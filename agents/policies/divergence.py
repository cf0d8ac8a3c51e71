"""Kullback-Leibler divergences between two arms of one family, given their means."""

import math
from typing import NamedTuple

from agents.policies import grids
from agents.policies.base import optional_positive
from agents.policies.index_policy import IndexPolicy
from agents.policies.needs import known_variance, unsuitable
from bandit_gym import Problem

GAUSSIAN, BERNOULLI, EXPONENTIAL, POISSON = range(4)
KINDS = {
    "gaussian": GAUSSIAN,
    "bernoulli": BERNOULLI,
    "exponential": EXPONENTIAL,
    "poisson": POISSON,
}
_SUPPORTS = {GAUSSIAN: (-math.inf, math.inf), BERNOULLI: (0, 1)}


class Family(NamedTuple):
    kind: int
    gaussian_variance: float


def log_term(x: float, y: float) -> float:
    """Return x log(x / y), by its limits where either is 0."""
    if x <= 0:
        return 0.0
    return x * math.log(x / y) if y > 0 else math.inf


def divergence(p: Family, mean: float, other: float) -> float:
    if p.kind == GAUSSIAN:
        return (mean - other) * (mean - other) / (2 * p.gaussian_variance)
    if p.kind == BERNOULLI:
        return log_term(mean, other) + log_term(1 - mean, 1 - other)
    if p.kind == POISSON:
        return other - mean + log_term(mean, other)
    if mean <= 0 or other <= 0:
        return 0.0 if mean == other else math.inf
    return mean / other - 1 - math.log(mean / other)


class FamilyPolicy(IndexPolicy):
    """A policy for the four families above. Given `variance`, it treats any arms as Gaussian."""

    variance: float | None = None

    def __post_init__(self) -> None:
        self.variance = optional_positive("variance", self.variance)

    @classmethod
    def default_grid(cls, problem: Problem, deviation: float) -> grids.Grid:
        """`None` is the family's own model."""
        return {"variance": [None, *grids.variances(deviation)]}

    def prepare(self) -> None:
        family = self.problem.family if self.variance is None else "gaussian"
        if family not in KINDS:
            raise unsuitable(
                self, f"it knows {', '.join(KINDS)} arms; give variance= to treat these as Gaussian"
            )
        kind = KINDS[family]
        self._family = Family(
            kind, known_variance(self, self.variance) if kind == GAUSSIAN else 1.0
        )
        self.reward_range = _SUPPORTS.get(kind, (0, math.inf))
