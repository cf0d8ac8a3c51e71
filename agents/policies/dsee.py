"""Deterministic sequencing of exploration and exploitation, for light and for heavy tails.

A fixed schedule says how many pulls should have explored by time t. While fewer have, the arms are
played in turn. Otherwise the best mean of the exploring pulls alone is played. A batch explores or
exploits as a whole.

Source: Vakili, Liu and Zhao, "Deterministic Sequencing of Exploration and Exploitation for
Multi-Armed Bandit Problems" (2013).
"""

import math

from numpy.random import Generator

from agents.policies import grids
from agents.policies.arm_state import ArmState
from agents.policies.base import optional_positive
from agents.policies.index_policy import IndexPolicy, unsuitable
from bandit_gym import Problem
from bandit_gym.core import checks as check


class ScheduledPolicy(IndexPolicy):
    """A policy that explores on a schedule: `time_term_at` gives the exploring pulls due by t."""

    def start_run(self) -> None:
        self._explored = self._played = self._last_batch = 0.0
        for arm in self.arms:
            arm.explored = arm.explored_total = arm.explored_mean = 0.0

    def learn(self, arm: ArmState, reward: float, pulls: float) -> None:
        if self._explored < self.time_term_at(self._played + 1) or not arm.explored:
            self._explored += pulls
            arm.explored += pulls
            arm.explored_total += reward
            arm.explored_mean = arm.explored_total / arm.explored
        self._played += pulls
        self._last_batch = pulls

    def index(self, arm: ArmState, t: float, rng: Generator) -> float:
        return arm.explored_mean

    def choose(self, t: float, rng: Generator) -> int:
        if self._explored >= self.time_term:
            return self.largest_index(rng)
        due, least = 0, math.inf
        for arm in self.arms:
            asked = arm.explored + arm.awaited * self._last_batch
            if asked < least:
                due, least = arm.number, asked
        return due


class DSEE(ScheduledPolicy, name="dsee"):
    """Explore each arm ceil(w log t) times by time t, which suits light tails.

    Given `gap`, a lower bound on the best arm's lead, w is the least that gives logarithmic regret:
    2 zeta / min(gap / 2, zeta u0)^2. Given neither, w = log(1 + log t), which grows for ever.

    Source: Vakili, Liu and Zhao (2013).

    >>> from agents import evaluate
    >>> round(evaluate(DSEE(), "BernoulliBandit-v0", runs=10_000, seed=0).mean)
    16
    """

    w: float | None = None
    gap: float | None = None

    def __post_init__(self) -> None:
        self.w, self.gap = optional_positive("w", self.w), optional_positive("gap", self.gap)
        if self.w is not None:
            check.absent("with w", gap=self.gap)

    @classmethod
    def default_grid(cls, problem: Problem, deviation: float) -> grids.Grid:
        return {"w": grids.log_spaced(0.1, max(1, problem.horizon / problem.n_arms), 6)}

    def prepare(self) -> None:
        self._weight = self.w or 0.0  # 0 stands for one that grows slowly
        if self.gap is not None:
            zeta, u0 = self.problem.zeta, self.problem.u0
            if not zeta or not u0:
                raise unsuitable(self, "gap= needs tail constants; give w=, or use HeavyDSEE")
            self._weight = 2 * zeta / min(self.gap / 2, zeta * u0) ** 2

    def time_term_at(self, t: float) -> float:
        weight = self._weight if self._weight else math.log(1 + math.log(t))
        return self.problem.n_arms * max(1.0 * math.ceil(min(weight * math.log(t), 1e15)), 1.0)


class HeavyDSEE(ScheduledPolicy, name="heavy-dsee"):
    """Explore v t^(1 / p) pulls in all by time t, for a finite moment of order p = `moment`.

    Past p = 2 the power is 1 / (1 + p / 2). `v` defaults to the number of arms.

    Source: Vakili, Liu and Zhao (2013).

    >>> from agents import evaluate
    >>> 18 < evaluate(HeavyDSEE(), "BernoulliBandit-v0", runs=10_000, seed=0).mean < 19
    True
    """

    moment: float = 2.0
    v: float | None = None

    def __post_init__(self) -> None:
        self.moment = check.number("moment", self.moment, above=1)
        self.v = optional_positive("v", self.v)

    @classmethod
    def default_grid(cls, problem: Problem, deviation: float) -> grids.Grid:
        return {"v": grids.log_spaced(0.1, problem.n_arms * math.sqrt(problem.horizon), 6)}

    def prepare(self) -> None:
        self._weight = self.v or 1.0 * self.problem.n_arms
        self._power = 1 / min(self.moment, 1 + self.moment / 2)

    def time_term_at(self, t: float) -> float:
        return max(self._weight * math.pow(t, self._power), 1.0 * self.problem.n_arms)
