"""IMED, which chooses by the indexed minimum empirical divergence."""

import math

from numpy.random import Generator

from agents.policies.arm_state import ArmState
from agents.policies.kl_ucb import FamilyPolicy, divergence


class IMED(FamilyPolicy, name="imed"):
    """Play the smallest n KL(mean, best mean) + log n. `indices` holds minus that.

    For Bernoulli, Gaussian, exponential and Poisson arms; given `variance`, any arms as Gaussian.

    Source: Honda and Takemura, "Non-Asymptotic Analysis of a New Bandit Algorithm for Semi-Bounded
    Rewards" (2015), with the family's own divergence.

    >>> from agents import evaluate
    >>> round(evaluate(IMED(), "BernoulliBandit-v0", runs=10_000, seed=0).mean)
    9
    """

    def start_run(self) -> None:
        self._best_mean = 0.0
        for arm in self.arms:
            arm.log_pulls = arm.weighted_pulls = 0.0

    def learn(self, arm: ArmState, reward: float, pulls: float) -> None:
        best = arm.mean
        for each in self.arms:
            best = max(best, each.mean)
        arm.log_pulls = math.log(arm.pulls)
        arm.weighted_pulls = arm.weight * arm.pulls
        self._best_mean = best

    def index(self, arm: ArmState, t: float, rng: Generator) -> float:
        evidence = arm.weighted_pulls * divergence(self._family, arm.mean, self._best_mean)
        return -(evidence + arm.log_pulls)
