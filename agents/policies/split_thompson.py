"""Thompson sampling for split batches, with shares that follow the chances of being best."""

import math

from agents.policies import grids
from agents.policies.posterior_split import PosteriorSplit
from bandit_gym import Problem
from bandit_gym.core import checks as check


class SplitThompson(PosteriorSplit, name="split-thompson"):
    """Give each arm a share in proportion to its chance of being best, to the `power`.

    A power over 1 is greedier, and often has less regret when the batches are few.

    Source: Scott, "A modern Bayesian look at the multi-armed bandit" (2010), where the power is 1.

    >>> import gymnasium as gym
    >>> from agents import evaluate
    >>> arms = {"n_arms": 5, "prior": {"mean": 0, "std": 0.1}}
    >>> env = gym.make("GaussianBandit-v0", batches=10, split=True, **arms)
    >>> 64 < evaluate(SplitThompson(), env, runs=10_000, seed=0).mean < 67
    True
    """

    power: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.power = check.positive("power", self.power)

    @classmethod
    def default_grid(cls, problem: Problem, deviation: float) -> grids.Grid:
        return {
            "power": grids.log_spaced(0.5, 100, 4),
            **grids.missing_variance(problem, deviation),
        }

    def _divide(self, pulls: float, earlier: float) -> None:
        self._find_chances()
        top = 0.0
        for arm in self.arms:
            top = max(top, arm.chance)
        for arm in self.arms:
            arm.share = math.pow(arm.chance / top, self.power)
