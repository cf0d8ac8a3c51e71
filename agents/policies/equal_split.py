"""The equal split of an A/B test, as a baseline for policies that split batches."""

from numpy.random import Generator

from agents.policies.arm_state import ArmState
from agents.policies.split_policy import SplitPolicy


class EqualSplit(SplitPolicy, name="equal-split"):
    """Split every batch equally, as an A/B test does.

    >>> import gymnasium as gym
    >>> from agents import evaluate
    >>> env = gym.make("BernoulliBandit-v0", means=[0.25, 0.75], batches=4, split=True)
    >>> evaluate(EqualSplit(), env, runs=10, compiled=False).mean
    25.0
    """

    def index(self, arm: ArmState, t: float, rng: Generator) -> float:
        return 1.0
