"""The base class of the policies whose only constant is the variance that they assume."""

from agents.policies import grids
from agents.policies.base import optional_positive
from agents.policies.index_policy import IndexPolicy
from bandit_gym import Problem


class VariancePolicy(IndexPolicy):
    """A policy that assumes each arm's variance as it is told, unless `variance` gives one for all.

    `variance_factor` multiplies each arm's, so that tuning can keep their ratios.
    """

    variance: float | None = None
    variance_factor: float | None = None

    def __post_init__(self) -> None:
        self.variance = optional_positive("variance", self.variance)
        self.variance_factor = optional_positive("variance_factor", self.variance_factor)

    @classmethod
    def default_grid(cls, problem: Problem, deviation: float) -> grids.Grid:
        return grids.assumed_variance(problem, deviation)

    def prepare(self) -> None:
        self.assume_variance(self.variance, factor=self.variance_factor)


def modelled_family(policy: VariancePolicy) -> str | None:
    """Return the problem's family, or Gaussian if an argument sets the variance."""
    as_told = policy.variance is None and policy.variance_factor is None
    return policy.problem.family if as_told else "gaussian"
