"""The base class of Bayes-UCB, the knowledge gradient and IDS: a Beta or a normal posterior."""

import math

from agents.policies import grids
from agents.policies.arm_state import ArmState
from agents.policies.reward_scales import BINARY, CONSTANT, conjugate_prior
from agents.policies.thompson import LEAST_SHAPE, Beta, floored_beta_model, posterior
from agents.policies.variance_policy import VariancePolicy, modelled_family
from bandit_gym import Problem


def matched_beta(problem: Problem) -> Beta:
    """Return the Beta prior with the told prior's mean and variance, or else Beta(1, 1)."""
    if not problem.prior or "alpha" in problem.prior:
        return floored_beta_model(problem)
    mean, weight = conjugate_prior(problem.prior, BINARY, 0.5)
    if not (weight := round(weight, 12)):  # rounded, U(0, 1) is exactly Beta(1, 1)
        return Beta()  # no Beta prior is that wide
    return Beta(max(weight * mean, LEAST_SHAPE), max(weight * (1 - mean), LEAST_SHAPE))


class ConjugatePolicy(VariancePolicy):
    """A policy with a conjugate prior that has the mean and the variance of the told one.

    Bernoulli arms have a Beta prior, by default Beta(1, 1). Other arms, and all arms if `variance`
    is given, have a Gaussian model. With no prior that is flat, and each arm is tried first.
    """

    @classmethod
    def default_grid(cls, problem: Problem, deviation: float) -> grids.Grid:
        """Return variances for a Gaussian model, and `None` for the family's own model."""
        return grids.assumed_variance(problem, deviation, own_model=True)

    def prepare(self) -> None:
        self._bernoulli = modelled_family(self) == "bernoulli"
        self.assume_variance(
            0.25 if self._bernoulli else self.variance, factor=self.variance_factor
        )
        self._beta = matched_beta(self.problem)
        self.opening_rounds = 0 if self._bernoulli or self.problem.prior else 1
        self.reward_range = (0, 1) if self._bernoulli else (-math.inf, math.inf)

    def start_run(self) -> None:
        for arm in self.arms:
            arm.deviation = math.sqrt(arm.known_variance)
            arm.prior_pulls = arm.prior_total = arm.estimate = arm.error = 0.0
            if self.problem.prior:
                mean, arm.prior_pulls = conjugate_prior(self.problem.prior, CONSTANT, arm.deviation)
                arm.prior_total = arm.prior_pulls * mean
            if not self.opening_rounds:
                self._update_posterior(arm)

    def _counts(self, arm: ArmState) -> tuple[float, float]:
        """Return the parameters of a Bernoulli arm's posterior."""
        return self._beta.alpha + arm.total, self._beta.beta + (arm.pulls - arm.total)

    def _update_posterior(self, arm: ArmState) -> None:
        """Set the posterior's mean and standard deviation, as `estimate` and `error`."""
        if self._bernoulli:
            alpha, beta = self._counts(arm)
            arm.estimate = alpha / (alpha + beta)
            arm.error = math.sqrt(alpha * beta / (alpha + beta + 1)) / (alpha + beta)
        else:
            arm.estimate, arm.error = posterior(arm)

    def _leader(self) -> ArmState:
        """Return the first arm with the largest posterior mean."""
        leader = self.arms[0]
        for arm in self.arms:
            leader = arm if arm.estimate > leader.estimate else leader
        return leader
