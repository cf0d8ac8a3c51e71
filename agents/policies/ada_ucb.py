"""AdaUCB, an upper confidence bound whose level adapts to all the arms' counts."""

import math

from numpy.random import Generator

from agents.policies.arm_state import ArmState
from agents.policies.variance_policy import VariancePolicy


class AdaUCB(VariancePolicy, name="ada-ucb"):
    """Play the largest mean + sqrt(2 D L(horizon / H) / n).

    H sums min(n, sqrt(n n')) over every arm's count n', and L(x) = log((x + e) sqrt(log(x + e))).

    Source: Lattimore, "Refining the Confidence Level for Optimistic Bandit Strategies" (2018).

    >>> from agents import evaluate
    >>> round(evaluate(AdaUCB(), "BernoulliBandit-v0", runs=10_000, seed=0).mean)
    8
    """

    def prepare(self) -> None:
        super().prepare()
        self._horizon = self.problem.horizon

    def start_run(self) -> None:
        for arm in self.arms:
            arm.root = arm.radius = 0.0

    def learn(self, arm: ArmState, reward: float, pulls: float) -> None:
        before, arm.root = arm.root, math.sqrt(arm.pulls)
        for each in self.arms:
            if each.root > before:  # the other arms' H is as it was
                spent = 0.0
                for other in self.arms:
                    spent += each.root * min(each.root, other.root)
                level = math.log(self._horizon / spent + math.e)
                each.radius = (
                    math.sqrt(2 * each.known_variance * (level + math.log(level) / 2)) / each.root
                )

    def index(self, arm: ArmState, t: float, rng: Generator) -> float:
        return arm.mean + arm.radius
