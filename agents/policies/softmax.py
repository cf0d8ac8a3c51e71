"""Softmax exploration, and the parts that other sampling policies share with it."""

import math
from typing import Any, NamedTuple

from numpy.random import Generator

from agents.policies.base import Policy
from agents.policies.rule import Plan, Rule, State, highest
from bandit_gym import Problem
from bandit_gym.core import checks as check
from bandit_gym.core.types import Floats


class Constants(NamedTuple):
    temperature: float


def set_chances(s: State, values: Floats, temperature: float, floor: float) -> None:
    """Fill `s.width` with the softmax of `values`, mixed with a `floor` share of even play."""
    top, total = highest(values), 0.0
    for arm in range(len(values)):
        s.width[arm] = math.exp(max(values[arm] - top, -800 * temperature) / temperature)
        total += s.width[arm]
    for arm in range(len(values)):
        s.width[arm] = (1 - floor) * s.width[arm] / total + floor / len(values)


def chance(p: Any, s: State, arm: int, now: float, rng: Generator) -> float:
    """Return the arm's chance. At the first pull all are equal."""
    return float(s.width[arm]) if now > 1 else 1 / len(s.width)


def sample(p: Any, s: State, now: float, rng: Generator) -> int:
    rest = rng.random()
    for arm in range(len(s.indices) - 1):
        rest -= s.indices[arm]
        if rest < 0:
            return arm
    return len(s.indices) - 1


def learn(p: Constants, s: State, arm: int, reward: float, pulls: int) -> None:
    set_chances(s, s.mean, p.temperature, 0.0)


class Softmax(Policy, name="softmax"):
    """Try each arm, then play each with a chance in proportion to exp(mean / temperature).

    Source: Sutton and Barto, "Reinforcement Learning: An Introduction", first edition, section 2.3.

    >>> from agents import evaluate
    >>> round(evaluate(Softmax(), "BernoulliBandit-v0", runs=10_000, seed=0).mean)
    7
    """

    def __init__(self, *, temperature: float = 0.1) -> None:
        self.temperature = check.positive("temperature", temperature)

    def _plan(self, problem: Problem) -> Plan:
        return Plan(Rule(chance, learn=learn, choose=sample), Constants(self.temperature))
