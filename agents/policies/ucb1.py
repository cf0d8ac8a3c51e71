"""UCB1."""

import math
from typing import NamedTuple

from agents.policies.base import Policy
from agents.policies.rule import Plan, Rule, inverse_root, mean_plus_width
from bandit_gym import Problem
from bandit_gym.core import checks as check


class Constants(NamedTuple):
    c: float


def clock(p: Constants, t: float) -> float:
    return p.c * math.sqrt(math.log(t))


class UCB1(Policy, name="ucb1"):
    """Play the largest mean + c sqrt(log t / n), never rescaled to the rewards.

    Source: Auer, Cesa-Bianchi and Fischer (2002), as (1) in Liu and Zhao.

    >>> from agents import evaluate
    >>> round(evaluate(UCB1(c=2), "GaussianBandit-v0", runs=1000, seed=0).mean, -1)
    150.0
    """

    def __init__(self, *, c: float = math.sqrt(2)) -> None:
        self.c = check.number("c", c, low=0)

    def _plan(self, problem: Problem) -> Plan:
        return Plan(Rule(mean_plus_width, clock, inverse_root), Constants(self.c))
