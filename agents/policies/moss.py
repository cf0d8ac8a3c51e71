"""MOSS, an upper confidence bound with the minimax rate of regret for a known horizon."""

import math

from numpy.random import Generator

from agents.policies.arm_state import ArmState
from agents.policies.variance_policy import VariancePolicy


class MOSS(VariancePolicy, name="moss"):
    """Play the largest mean + sqrt(4 D max(log(horizon / (arms n)), 0) / n).

    Source: Audibert and Bubeck, "Minimax Policies for Adversarial and Stochastic Bandits" (2009),
    where D = 1/4; Lattimore and Szepesvári, "Bandit Algorithms", chapter 9, where D = 1.

    >>> from agents import evaluate
    >>> round(evaluate(MOSS(), "BernoulliBandit-v0", runs=10_000, seed=0).mean)
    11
    """

    def prepare(self) -> None:
        super().prepare()
        self._pulls_per_arm = self.problem.horizon / self.problem.n_arms

    def start_run(self) -> None:
        for arm in self.arms:
            arm.radius = 0.0

    def learn(self, arm: ArmState, reward: float, pulls: float) -> None:
        level = max(math.log(self._pulls_per_arm / arm.pulls), 0.0)
        arm.radius = math.sqrt(4 * arm.known_variance * level / arm.pulls)

    def index(self, arm: ArmState, t: float, rng: Generator) -> float:
        return arm.mean + arm.radius
