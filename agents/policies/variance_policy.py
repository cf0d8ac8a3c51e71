"""The base class of the policies whose one argument is the variance of a pull."""

from agents.policies import grids
from agents.policies.base import optional_positive
from agents.policies.index_policy import IndexPolicy
from bandit_gym import Problem


class VariancePolicy(IndexPolicy):
    """A policy that assumes the problem's variance, unless `variance` gives another."""

    variance: float | None = None

    def __post_init__(self) -> None:
        self.variance = optional_positive("variance", self.variance)

    @classmethod
    def default_grid(cls, problem: Problem, deviation: float) -> grids.Grid:
        return {"variance": grids.variances(deviation)}
