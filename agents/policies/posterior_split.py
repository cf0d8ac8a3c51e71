"""What the policies that split by their posteriors share."""

import math

from numpy.random import Generator

from agents.policies.arm_state import ArmState
from agents.policies.base import optional_positive
from agents.policies.chances import FINE, find_chances, set_beta, set_normal, start_posteriors
from agents.policies.needs import known_variance
from agents.policies.split_policy import SplitPolicy
from agents.policies.thompson import floored_beta_model, normal_model, posterior


class PosteriorSplit(SplitPolicy):
    """Batches are equal until each arm has been seen. The largest posterior mean is recommended.

    Bernoulli arms have the problem's Beta prior or else Beta(1, 1). Other arms, and all arms if
    `variance` is given, get Thompson's Gaussian model. A subclass's `_divide` sets each `share`.
    """

    variance: float | None = None

    opening_rounds = 0  # `plan` opens, since it also draws the luck that settles a tie at the end

    def __post_init__(self) -> None:
        self.variance = optional_positive("variance", self.variance)

    def prepare(self) -> None:
        self._coins = self.problem.family == "bernoulli" and self.variance is None
        self._beta = floored_beta_model(self.problem)
        variance = 0.25 if self._coins else known_variance(self, self.variance)
        self._normal = normal_model(self.problem, variance)
        self.reward_range = (0, 1) if self._coins else (-math.inf, math.inf)

    def start_run(self) -> None:
        start_posteriors(self.arms)
        for arm in self.arms:
            arm.share = arm.luck = 0.0

    def plan(self, pulls: float, earlier: float, rng: Generator) -> None:
        all_seen = True
        for arm in self.arms:
            arm.share, all_seen = 1 / len(self.arms), all_seen and arm.pulls > 0
        if all_seen:
            self._divide(pulls, earlier)
        else:
            for arm in self.arms:
                arm.luck = rng.random()

    def index(self, arm: ArmState, t: float, rng: Generator) -> float:
        return arm.share

    def recommend(self) -> int:
        found, top, luck = 0, -math.inf, -1.0
        for arm in self.arms:
            known = self._coins or self._normal.prior_pulls + arm.pulls > 0
            mean = self._belief(arm)[0] if known else -math.inf
            if mean > top or (mean == top and arm.luck > luck):
                found, top, luck = arm.number, mean, arm.luck
        return found

    def _divide(self, pulls: float, earlier: float) -> None:
        raise NotImplementedError

    def _counts(self, arm: ArmState) -> tuple[float, float]:
        return self._beta.alpha + arm.total, self._beta.beta + (arm.pulls - arm.total)

    def _belief(self, arm: ArmState) -> tuple[float, float]:
        """Return the posterior's mean and standard deviation."""
        if not self._coins:
            return posterior(self._normal, arm)
        alpha, beta = self._counts(arm)
        return alpha / (alpha + beta), math.sqrt(alpha * beta / (alpha + beta + 1)) / (alpha + beta)

    def _highest_mean(self) -> float:
        top = -math.inf
        for arm in self.arms:
            top = max(top, self._belief(arm)[0])
        return top

    def _find_chances(self) -> None:
        level = self._highest_mean()
        for arm in self.arms:
            if self._coins:
                alpha, beta = self._counts(arm)
                set_beta(arm, alpha, beta)
            else:
                mean, deviation = posterior(self._normal, arm)
                set_normal(arm, mean - level, deviation)
        find_chances(self.arms, FINE)
