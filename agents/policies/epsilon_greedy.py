"""ε-greedy."""

import math
from typing import NamedTuple

from numpy.random import Generator

from agents.policies.base import Policy
from agents.policies.rule import Plan, Rule, State, any_arm, largest
from bandit_gym import Problem
from bandit_gym.core import checks as check


class Constants(NamedTuple):
    epsilon: float
    initial: float
    step_size: float  # 0 for sample averages


def learn(p: Constants, s: State, arm: int, reward: float, pulls: int) -> None:
    """Keep the estimate in `width`. A batch moves it as far as its pulls would, one by one."""
    if p.step_size:
        old = s.width[arm] if s.steps[arm] > 1 else p.initial
        rate = p.step_size if pulls == 1 else 1 - math.pow(1 - p.step_size, 1.0 * pulls)
        s.width[arm] = old + rate * (reward / pulls - old)
    else:
        s.width[arm] = s.mean[arm]


def estimate(p: Constants, s: State, arm: int, now: float, rng: Generator) -> float:
    return float(s.width[arm]) if s.steps[arm] else p.initial


def choose(p: Constants, s: State, now: float, rng: Generator) -> int:
    return any_arm(p, s, now, rng) if rng.random() < p.epsilon else largest(p, s, now, rng)


class EpsilonGreedy(Policy, name="epsilon-greedy"):
    """Play any arm with chance `epsilon`, and otherwise the best estimate.

    Estimates start at `initial`; a high one is an optimistic start. They are sample averages, or
    with `step_size`, move by that share of each error, and so forget.

    Source: Sutton and Barto, "Reinforcement Learning: An Introduction", chapter 2.

    >>> from agents import evaluate
    >>> round(evaluate(EpsilonGreedy(), "GaussianBandit-v0", runs=20_000, seed=0).mean, -1)
    230.0
    """

    def __init__(
        self, *, epsilon: float = 0.1, initial: float = 0.0, step_size: float | None = None
    ) -> None:
        self.epsilon = check.number("epsilon", epsilon, low=0, high=1)
        self.initial = check.number("initial", initial)
        self.step_size = (
            None if step_size is None else check.number("step_size", step_size, above=0, high=1)
        )

    def _plan(self, problem: Problem) -> Plan:
        p = Constants(self.epsilon, self.initial, self.step_size or 0.0)
        return Plan(Rule(estimate, learn=learn, choose=choose), p, rounds=0)
