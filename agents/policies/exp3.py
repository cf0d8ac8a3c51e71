"""Exp3."""

import math
from typing import NamedTuple

from agents.policies.base import Policy
from agents.policies.rule import Plan, Rule, State
from agents.policies.softmax import chance, sample, set_chances
from bandit_gym import Problem
from bandit_gym.core import checks as check


class Constants(NamedTuple):
    gamma: float
    low: float
    high: float


def learn(p: Constants, s: State, arm: int, reward: float, pulls: int) -> None:
    log_weights, n_arms = s.extra[0], len(s.width)
    gain = min(max((reward / pulls - p.low) / (p.high - p.low), 0.0), 1.0)
    own_chance = s.width[arm] if s.width[arm] else 1 / n_arms
    log_weights[arm] += p.gamma * gain / (own_chance * n_arms)
    set_chances(s, log_weights, 1.0, p.gamma)


class Exp3(Policy, name="exp3"):
    """Exponential weights, mixed with a share `gamma` of even play.

    A batch is one round, with its mean reward. Arms other than Bernoulli need `low` and `high`, to
    which that mean is clipped. `gamma` defaults to the paper's for a known number of rounds.

    Source: Auer, Cesa-Bianchi, Freund and Schapire, "The Nonstochastic Multiarmed Bandit Problem"
    (2002).

    >>> from agents import evaluate
    >>> round(evaluate(Exp3(), "BernoulliBandit-v0", runs=10_000, seed=0).mean)
    24
    """

    def __init__(
        self, *, gamma: float | None = None, low: float | None = None, high: float | None = None
    ) -> None:
        self.gamma = None if gamma is None else check.number("gamma", gamma, above=0, high=1)
        if (low is None) != (high is None):
            raise ValueError(f"give both low and high, or neither; got low={low}, high={high}")
        self.low = None if low is None else check.number("low", low)
        self.high = None if high is None else check.number("high", high, above=self.low)

    def _plan(self, problem: Problem) -> Plan:
        if self.high is None and problem.family != "bernoulli":
            raise self._unsuitable("it needs bounded rewards; give low= and high= to clip them")
        n_arms, rounds = problem.n_arms, len(problem.batch_sizes)
        gamma = self.gamma or min(
            1.0, math.sqrt(n_arms * math.log(n_arms) / ((math.e - 1) * rounds))
        )
        p = Constants(gamma, self.low or 0.0, 1.0 if self.high is None else self.high)
        return Plan(Rule(chance, learn=learn, choose=sample), p, rounds=0, extra=(1, n_arms))
