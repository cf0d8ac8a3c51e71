"""Explore-then-commit."""

import math
from typing import NamedTuple

from numpy.random import Generator

from agents.policies.base import Policy
from agents.policies.rule import Plan, Rule, State, largest, least
from bandit_gym import Problem
from bandit_gym.core import checks as check


class Constants(NamedTuple):
    pulls: int


def choose(p: Constants, s: State, now: float, rng: Generator) -> int:
    if not s.extra[0, 0]:  # the committed arm, counted from 1
        due = least(s.pulls)
        if s.pulls[due] < p.pulls:
            return due
        s.extra[0, 0] = 1 + largest(p, s, now, rng)
    return int(s.extra[0, 0]) - 1


class ExploreThenCommit(Policy, name="explore-then-commit"):
    """Play the arms in turn until each has `pulls` pulls, and then the best of them for good.

    `pulls` defaults to (horizon / arms)^(2/3), the order that is best in the worst case.

    Source: Lattimore and Szepesvári, "Bandit Algorithms", chapter 6.

    >>> from agents import evaluate
    >>> round(evaluate(ExploreThenCommit(), "BernoulliBandit-v0", runs=10_000, seed=0).mean)
    16
    """

    def __init__(self, *, pulls: int | None = None) -> None:
        self.pulls = (
            None if pulls is None else check.integer("pulls", pulls, low=1, high=check.MAX_HORIZON)
        )

    def _plan(self, problem: Problem) -> Plan:
        pulls = self.pulls or math.ceil((problem.horizon / problem.n_arms) ** (2 / 3))
        return Plan(Rule(choose=choose), Constants(pulls), rounds=0, extra=(1, 1))
