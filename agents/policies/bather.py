"""Bather's randomised index rule for Bernoulli arms."""

import math

from numpy.random import Generator

from agents.policies.arm_state import ArmState
from agents.policies.index_policy import IndexPolicy, require_family


class Bather(IndexPolicy, name="bather"):
    """Play the largest mean + (4 + sqrt(n)) / (15 n) (2 + E), on Bernoulli arms.

    E is a fresh exponential draw per arm. Without the 4, this is `BatchUCB(a=2/15)`.

    Source: Bather, "The Minimax Risk for the Two-Armed Bandit" (1983).

    >>> from agents import evaluate
    >>> round(evaluate(Bather(), "BernoulliBandit-v0", runs=10_000, seed=0).mean)
    10
    """

    def prepare(self) -> None:
        require_family(self, "bernoulli")

    def start_run(self) -> None:
        for arm in self.arms:
            arm.radius = 0.0

    def learn(self, arm: ArmState, reward: float, pulls: float) -> None:
        arm.radius = (4 + math.sqrt(arm.pulls)) / (15 * arm.pulls)

    def index(self, arm: ArmState, t: float, rng: Generator) -> float:
        return arm.mean + (2 + rng.standard_exponential()) * arm.radius
