"""The base class of the policies that split a batch by each arm's chance of being best."""

import math

from numpy.random import Generator

from agents.policies.arm_state import ArmState
from agents.policies.chances import STEP_SIZE, find_chances, set_beta, set_normal, start_posteriors
from agents.policies.split_policy import SplitPolicy
from agents.policies.thompson import floored_beta_model, posterior, start_normal_priors
from agents.policies.variance_policy import VariancePolicy, modelled_family


class PosteriorSplit(VariancePolicy, SplitPolicy):
    """A policy that splits by its posteriors, and recommends the largest posterior mean.

    Batches are equal until each arm has been seen. Bernoulli arms have the problem's Beta prior or
    else Beta(1, 1). Other arms, and all arms if `variance` is given, get Thompson's Gaussian model.
    A subclass's `_divide` sets each arm's `share`.
    """

    opening_rounds = 0  # `plan` splits the first batches, as it must also draw each `tie_break`
    _work = 300

    def prepare(self) -> None:
        self._bernoulli = modelled_family(self) == "bernoulli"
        self._beta = floored_beta_model(self.problem)
        self.assume_variance(
            0.25 if self._bernoulli else self.variance, factor=self.variance_factor
        )
        self.reward_range = (0, 1) if self._bernoulli else (-math.inf, math.inf)

    def start_run(self) -> None:
        start_posteriors(self.arms)
        start_normal_priors(self.arms, self.problem)
        for arm in self.arms:
            arm.share = arm.tie_break = 0.0

    def plan(self, pulls: float, earlier: float, rng: Generator) -> None:
        all_seen = True
        for arm in self.arms:
            arm.share = 1 / len(self.arms)
            all_seen = all_seen and arm.pulls > 0
        if all_seen:
            self._divide(pulls, earlier)
        else:
            for arm in self.arms:
                arm.tie_break = rng.random()

    def index(self, arm: ArmState, t: float, rng: Generator) -> float:
        return arm.share

    def recommend(self) -> int:
        found, top, tie_break = 0, -math.inf, -1.0
        for arm in self.arms:
            known = self._bernoulli or arm.prior_pulls + arm.pulls > 0
            mean = self._posterior(arm)[0] if known else -math.inf
            if mean > top or (mean == top and arm.tie_break > tie_break):
                found, top, tie_break = arm.number, mean, arm.tie_break
        return found

    def _divide(self, pulls: float, earlier: float) -> None:
        raise NotImplementedError

    def _counts(self, arm: ArmState) -> tuple[float, float]:
        return self._beta.alpha + arm.total, self._beta.beta + (arm.pulls - arm.total)

    def _posterior(self, arm: ArmState) -> tuple[float, float]:
        """Return the posterior's mean and standard deviation."""
        if not self._bernoulli:
            return posterior(arm)
        alpha, beta = self._counts(arm)
        return alpha / (alpha + beta), math.sqrt(alpha * beta / (alpha + beta + 1)) / (alpha + beta)

    def _highest_mean(self) -> float:
        top = -math.inf
        for arm in self.arms:
            top = max(top, self._posterior(arm)[0])
        return top

    def _find_chances(self) -> None:
        level = self._highest_mean()
        for arm in self.arms:
            if self._bernoulli:
                alpha, beta = self._counts(arm)
                set_beta(arm, alpha, beta)
            else:
                mean, deviation = posterior(arm)
                set_normal(arm, mean - level, deviation)
        find_chances(self.arms, STEP_SIZE)
