"""Batch UCB."""

import math
from typing import Literal, NamedTuple

from numpy.random import Generator

from agents.policies.base import Policy, optional_positive
from agents.policies.rule import Plan, Rule, State, inverse_root, new_squares
from bandit_gym import Problem
from bandit_gym.core import checks as check

SQUARES, DEGREES, DEVIATION = range(3)  # the columns of `extra` when the variance is estimated


class Constants(NamedTuple):
    scale: float  # a sqrt(D), or just a where D is estimated


def index(p: Constants, s: State, arm: int, now: float, rng: Generator) -> float:
    return float(s.mean[arm] + p.scale * (2 + rng.standard_exponential()) * s.width[arm])


def estimated_index(p: Constants, s: State, arm: int, now: float, rng: Generator) -> float:
    scale = p.scale * s.extra[0, DEVIATION]
    return float(s.mean[arm] + scale * (2 + rng.standard_exponential()) * s.width[arm])


def pool_variance(p: Constants, s: State, arm: int, reward: float, pulls: int) -> None:
    inverse_root(p, s, arm, reward, pulls)
    if s.steps[arm] > 1:
        s.extra[0, SQUARES] += new_squares(s, arm, reward, pulls)
        s.extra[0, DEGREES] += 1
        s.extra[0, DEVIATION] = math.sqrt(s.extra[0, SQUARES] / s.extra[0, DEGREES])


class BatchUCB(Policy, name="batch-ucb"):
    """Play the largest mean + a sqrt(D / n) (2 + E), with E a fresh exponential draw per arm.

    `variance` is D: the problem's by default. With `"estimate"`, each arm is played twice and
    then D is pooled from all step rewards so far.

    Source: Kolnogorov and Garbar, "Multi-Armed Bandit Problem and Batch UCB Rule", (2.2).

    >>> import gymnasium as gym
    >>> from agents import evaluate
    >>> env = gym.make("CloseGaussianBandit-v0", gap=3.5)
    >>> round(evaluate(BatchUCB(), env, runs=100_000, seed=0).scaled_mean, 2)
    0.73
    """

    def __init__(
        self, *, a: float = 1 / 3, variance: float | Literal["estimate"] | None = None
    ) -> None:
        self.a = check.positive("a", a)
        if isinstance(variance, str) and variance != "estimate":
            raise ValueError(check.wrong("variance", variance, "a positive number or 'estimate'"))
        self.variance = (
            variance if variance == "estimate" else optional_positive("variance", variance)
        )

    def _plan(self, problem: Problem) -> Plan:
        if isinstance(self.variance, str):
            rule = Rule(estimated_index, learn=pool_variance)
            return Plan(rule, Constants(self.a), rounds=2, extra=(1, 3))
        scale = self.a * math.sqrt(self._variance(self.variance, problem))
        return Plan(Rule(index, learn=inverse_root), Constants(scale))
