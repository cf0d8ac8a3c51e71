"""MOSS."""

import math

from numpy.random import Generator

from agents.policies import grids
from agents.policies.arm_state import ArmState
from agents.policies.base import optional_positive
from agents.policies.index_policy import IndexPolicy, known_variance
from bandit_gym import Problem


class MOSS(IndexPolicy, name="moss"):
    """Play the largest mean + sqrt(4 D max(log(horizon / (arms n)), 0) / n).

    Source: Audibert and Bubeck, "Minimax Policies for Adversarial and Stochastic Bandits" (2009),
    where D = 1/4; Lattimore and Szepesvári, "Bandit Algorithms", chapter 9, where D = 1.

    >>> from agents import evaluate
    >>> round(evaluate(MOSS(), "BernoulliBandit-v0", runs=10_000, seed=0).mean)
    11
    """

    variance: float | None = None

    def __post_init__(self) -> None:
        self.variance = optional_positive("variance", self.variance)

    @classmethod
    def default_grid(cls, problem: Problem, deviation: float) -> grids.Grid:
        return {"variance": grids.variances(deviation)}

    def prepare(self) -> None:
        self._variance = known_variance(self, self.variance)
        self._fair_share = self.problem.horizon / self.problem.n_arms

    def start_run(self) -> None:
        for arm in self.arms:
            arm.radius = 0.0

    def learn(self, arm: ArmState, reward: float, pulls: float) -> None:
        level = max(math.log(self._fair_share / arm.pulls), 0.0)
        arm.radius = math.sqrt(4 * self._variance * level / arm.pulls)

    def index(self, arm: ArmState, t: float, rng: Generator) -> float:
        return arm.mean + arm.radius
