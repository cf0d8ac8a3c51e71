"""UCB1-Tuned, an upper confidence bound that uses each arm's sample variance."""

import math

from numpy.random import Generator

from agents.policies.arm_state import ArmState, new_squares
from agents.policies.variance_policy import VariancePolicy


class UCB1Tuned(VariancePolicy, name="ucb1-tuned"):
    """Play the largest mean + sqrt(min(D, V) log t / n).

    V is the arm's sample variance + 4 D sqrt(2 log t / n). The paper has rewards in [0, 1], where
    D = 1/4; others are rescaled to that variance. In batches, the variance is that of batch means.

    Source: Auer, Cesa-Bianchi and Fischer, "Finite-time Analysis of the Multiarmed Bandit Problem"
    (2002), section 4.

    >>> from agents import evaluate
    >>> 7 < evaluate(UCB1Tuned(), "BernoulliBandit-v0", runs=10_000, seed=0).mean < 8
    True
    """

    def prepare(self) -> None:
        super().prepare()
        # For Bernoulli arms the mean gives the sample variance exactly, even in batches.
        self._bernoulli = self.problem.family == "bernoulli"
        self.reward_range = (0, 1) if self._bernoulli else (-math.inf, math.inf)

    def start_run(self) -> None:
        for arm in self.arms:
            arm.squares = arm.mean_square = 0.0

    def learn(self, arm: ArmState, reward: float, pulls: float) -> None:
        arm.squares += new_squares(arm, reward, pulls)
        arm.mean_square = arm.mean * (1 - arm.mean) if self._bernoulli else arm.squares / arm.steps

    def time_term_at(self, t: float) -> float:
        return math.log(t)

    def index(self, arm: ArmState, t: float, rng: Generator) -> float:
        level = self.time_term / arm.pulls
        bound = arm.mean_square + 4 * arm.known_variance * math.sqrt(2 * level)
        return arm.mean + math.sqrt(level * min(arm.known_variance, bound))
