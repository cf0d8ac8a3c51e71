"""Discounted UCB."""

import math
from typing import NamedTuple

from numpy.random import Generator

from agents.policies.base import Policy, optional_positive
from agents.policies.rule import Plan, Rule, State
from agents.policies.sliding_window_ucb import PULLS, TOTAL, remembered_index
from bandit_gym import Problem
from bandit_gym.core import checks as check

LEVEL = 2  # the row of `extra` whose first value is the radius of an arm with one pull


class Constants(NamedTuple):
    scale: float
    discount: float


def learn(p: Constants, s: State, arm: int, reward: float, pulls: int) -> None:
    decay, remembered = p.discount if pulls == 1 else math.pow(p.discount, 1.0 * pulls), 1.0 * pulls
    for each in range(len(s.mean)):
        s.extra[PULLS, each] *= decay
        s.extra[TOTAL, each] *= decay
        remembered += s.extra[PULLS, each]
    s.extra[PULLS, arm] += pulls
    s.extra[TOTAL, arm] += reward
    s.extra[LEVEL, 0] = p.scale * math.sqrt(math.log(remembered))


def index(p: Constants, s: State, arm: int, now: float, rng: Generator) -> float:
    return remembered_index(p, s, arm, s.extra[LEVEL, 0], rng)


class DiscountedUCB(Policy, name="discounted-ucb"):
    """Play the largest mean + 2 B sqrt(xi log(all n) / n), discounting counts and sums per pull.

    B is the rewards' range, taken as 2 sqrt(D). `discount` defaults to 1 - 1 / (4 sqrt(T)) for the
    horizon T. A batch ages the past by its pulls, and then counts in full.

    Source: Garivier and Moulines, "On Upper-Confidence Bound Policies for Switching Bandit
    Problems" (2011).

    >>> from agents import evaluate
    >>> round(evaluate(DiscountedUCB(), "BernoulliBandit-v0", runs=10_000, seed=0).mean)
    24
    """

    def __init__(
        self, *, discount: float | None = None, xi: float = 0.6, variance: float | None = None
    ) -> None:
        self.discount = (
            None if discount is None else check.number("discount", discount, above=0, high=1)
        )
        self.xi, self.variance = check.positive("xi", xi), optional_positive("variance", variance)

    def _plan(self, problem: Problem) -> Plan:
        discount = self.discount or 1 - 1 / (4 * math.sqrt(problem.horizon))
        scale = 4 * math.sqrt(self.xi * self._variance(self.variance, problem))
        return Plan(Rule(index, learn=learn), Constants(scale, discount), extra=(3, problem.n_arms))
