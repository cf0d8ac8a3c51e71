"""Explore-then-commit, which tries all arms equally and then keeps to one."""

import math

from numpy.random import Generator

from agents.policies import grids
from agents.policies.arm_state import ArmState
from agents.policies.index_policy import IndexPolicy
from bandit_gym import Problem
from bandit_gym.core import checks as check


class ExploreThenCommit(IndexPolicy, name="explore-then-commit"):
    """Play the arms in turn until each has `pulls` pulls, and then the best of them for good.

    `pulls` defaults to (horizon / arms)^(2/3), the order that is best in the worst case.

    Source: Lattimore and Szepesvári, "Bandit Algorithms", chapter 6.

    >>> from agents import evaluate
    >>> 15 < evaluate(ExploreThenCommit(), "BernoulliBandit-v0", runs=10_000, seed=0).mean < 16
    True
    """

    pulls: int | None = None

    opening_rounds = 0

    def __post_init__(self) -> None:
        if self.pulls is not None:
            self.pulls = check.integer("pulls", self.pulls, low=1, high=check.MAX_HORIZON)

    @classmethod
    def default_grid(cls, problem: Problem, deviation: float) -> grids.Grid:
        return {"pulls": grids.counts(1, problem.horizon / problem.n_arms)}

    def prepare(self) -> None:
        share = self.problem.horizon / self.problem.n_arms
        self._pulls_each = self.pulls or math.ceil(share ** (2 / 3))
        self._mean_batch = self.problem.horizon / len(self.problem.batch_sizes)

    def start_run(self) -> None:
        self._committed_arm = -1.0

    def index(self, arm: ArmState, t: float, rng: Generator) -> float:
        return arm.mean

    def choose(self, t: float, rng: Generator) -> int:
        if self._committed_arm < 0:
            due, least = -1, math.inf
            for arm in self.arms:
                asked = arm.pulls + arm.awaited * self._mean_batch
                if arm.pulls < self._pulls_each and asked < least:
                    due, least = arm.number, asked
            if due >= 0:
                return due
            self._committed_arm = self.largest_index(rng)
        return int(self._committed_arm)
