"""The gradient bandit."""

from typing import NamedTuple

from agents.policies.base import Policy
from agents.policies.rule import Plan, Rule, State
from agents.policies.softmax import chance, sample, set_chances
from bandit_gym import Problem
from bandit_gym.core import checks as check


class Constants(NamedTuple):
    step_size: float
    baseline: bool


def learn(p: Constants, s: State, arm: int, reward: float, pulls: int) -> None:
    preferences, earned, before = s.extra[0], s.extra[1, 0], s.extra[1, 1]
    average = earned / before if before else reward / pulls
    push = p.step_size * (reward / pulls - (average if p.baseline else 0.0))
    for each in range(len(preferences)):
        own_chance = s.width[each] if before else 1 / len(preferences)
        preferences[each] += push * ((each == arm) - own_chance)
    s.extra[1, 0], s.extra[1, 1] = earned + reward, before + pulls
    set_chances(s, preferences, 1.0, 0.0)


class GradientBandit(Policy, name="gradient"):
    """Play the softmax of preferences that climb the gradient of the expected reward.

    The baseline is the mean of all earlier pulls. A batch is one update, with its mean reward.

    Source: Sutton and Barto, "Reinforcement Learning: An Introduction", section 2.8.

    >>> from agents import evaluate
    >>> round(evaluate(GradientBandit(), "BernoulliBandit-v0", runs=10_000, seed=0).mean)
    27
    """

    def __init__(self, *, step_size: float = 0.1, baseline: bool = True) -> None:
        self.step_size = check.positive("step_size", step_size)
        self.baseline = check.flag("baseline", baseline)

    def _plan(self, problem: Problem) -> Plan:
        rule, p = Rule(chance, learn=learn, choose=sample), Constants(self.step_size, self.baseline)
        return Plan(rule, p, rounds=0, extra=(2, problem.n_arms))
