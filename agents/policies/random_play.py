"""Uniformly random play, as a baseline that learns nothing."""

from numpy.random import Generator

from agents.policies.arm_state import ArmState, one_of
from agents.policies.index_policy import IndexPolicy


class Random(IndexPolicy, name="random"):
    """Play every arm with the same chance.

    >>> from agents import evaluate
    >>> round(evaluate(Random(), "BernoulliBandit-v0", runs=100_000, seed=0).mean)
    33
    """

    opening_rounds = 0

    def index(self, arm: ArmState, t: float, rng: Generator) -> float:
        return arm.mean

    def choose(self, t: float, rng: Generator) -> int:
        return one_of(len(self.arms), rng)
