"""UCB1, the classic upper confidence bound."""

import math

from numpy.random import Generator

from agents.policies import grids
from agents.policies.arm_state import ArmState
from agents.policies.index_policy import IndexPolicy
from bandit_gym import Problem
from bandit_gym.core import checks as check


class UCB1(IndexPolicy, name="ucb1"):
    """Play the largest mean + c sqrt(log t / n), never rescaled to the rewards.

    Source: Auer, Cesa-Bianchi and Fischer (2002), as (1) in Liu and Zhao.

    >>> from agents import evaluate
    >>> round(evaluate(UCB1(c=2), "GaussianBandit-v0", runs=5000, seed=0).mean, -1)
    150.0
    """

    c: float = math.sqrt(2)

    def __post_init__(self) -> None:
        self.c = check.number("c", self.c, low=0)

    @classmethod
    def default_grid(cls, problem: Problem, deviation: float) -> grids.Grid:
        return {"c": grids.radii(deviation)}

    # An `index` of arm.mean + self.c * math.sqrt(math.log(t) / arm.pulls) would do. It is split
    # for speed: the part in t is tabulated, and the part in n changes for the played arm alone.

    def start_run(self) -> None:
        for arm in self.arms:
            arm.inverse_root = 0.0

    def learn(self, arm: ArmState, reward: float, pulls: float) -> None:
        arm.inverse_root = 1 / math.sqrt(arm.pulls)

    def time_term_at(self, t: float) -> float:
        return self.c * math.sqrt(math.log(t))

    def index(self, arm: ArmState, t: float, rng: Generator) -> float:
        return arm.mean + self.time_term * arm.inverse_root
