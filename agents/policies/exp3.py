"""Exp3, which uses exponential weights and assumes only that rewards are bounded."""

import math

from agents.policies import grids
from agents.policies.arm_state import ArmState
from agents.policies.index_policy import unsuitable
from agents.policies.softmax import SoftmaxPolicy, chance_when_chosen
from bandit_gym import Problem
from bandit_gym.core import checks as check


class Exp3(SoftmaxPolicy, name="exp3"):
    """Play by exponential weights, mixed with a share `gamma` of uniform play.

    A batch is one round, with its mean reward. Arms other than Bernoulli need `low` and `high`, to
    which that mean is clipped. `gamma` defaults to the paper's for a known number of rounds.

    Source: Auer, Cesa-Bianchi, Freund and Schapire, "The Nonstochastic Multiarmed Bandit Problem"
    (2002).

    >>> from agents import evaluate
    >>> round(evaluate(Exp3(), "BernoulliBandit-v0", runs=10_000, seed=0).mean)
    24
    """

    gamma: float | None = None
    low: float | None = None
    high: float | None = None

    opening_rounds = 0

    def __post_init__(self) -> None:
        if self.gamma is not None:
            self.gamma = check.number("gamma", self.gamma, above=0, high=1)
        if (self.low is None) != (self.high is None):
            raise ValueError(
                f"give both low and high, or neither; got low={self.low}, high={self.high}"
            )
        if self.low is not None:
            self.low = check.number("low", self.low)
            self.high = check.number("high", self.high, above=self.low)

    @classmethod
    def default_grid(cls, problem: Problem, deviation: float) -> grids.Grid:
        return {"gamma": grids.log_spaced(0.001, 1, 7)}

    def prepare(self) -> None:
        if self.high is None and self.problem.family != "bernoulli":
            raise unsuitable(self, "it needs bounded rewards; give low= and high= to clip them")
        n_arms, rounds = self.problem.n_arms, len(self.problem.batch_sizes)
        self._gamma = self.gamma or min(
            1.0, math.sqrt(n_arms * math.log(n_arms) / ((math.e - 1) * rounds))
        )
        self._low, self._high = self.low or 0.0, 1.0 if self.high is None else self.high

    def learn(self, arm: ArmState, reward: float, pulls: float) -> None:
        gain = min(max((reward / pulls - self._low) / (self._high - self._low), 0.0), 1.0)
        arm.preference += self._gamma * gain / (chance_when_chosen(arm) * len(self.arms))
        self._set_chances(1.0, self._gamma)
