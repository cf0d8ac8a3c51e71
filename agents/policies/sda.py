"""RB-SDA, the sub-sampling duelling algorithm with random blocks."""

import math

import numpy as np
from numpy.random import Generator

from agents.policies import grids
from agents.policies.arm_state import ArmState, one_of
from agents.policies.index_policy import IndexPolicy, require_steps
from bandit_gym import Problem
from bandit_gym.core import checks as check

_MOST_SUMS = 2 * 10**7  # 160 MB
_ROUNDING = 1e-15  # of a running sum at each addition, which must not hide a draw


class SDA(IndexPolicy, name="sda"):
    """Play the arms that win a duel with the leader, or else the leader. It needs no variance.

    The leader has the most rewards, and then the highest mean. In each round every other arm, with
    n rewards, sets its mean against that of n consecutive rewards of the leader, from a random
    start. A draw goes to the challenger. With `forced_exploration`, an arm also wins while n is
    under sqrt(log(rounds)). A batch's mean counts as one reward. `indices` is 1 for the arms that
    are still due in this round.

    Source: Baudry, Kaufmann and Maillard, "Sub-sampling for Efficient Non-Parametric Bandit
    Exploration" (2020).

    >>> from agents import evaluate
    >>> 7 < evaluate(SDA(), "BernoulliBandit-v0", runs=10_000, seed=0).mean < 10
    True
    """

    forced_exploration: bool = False

    _work = 5

    def __post_init__(self) -> None:
        self.forced_exploration = check.flag("forced_exploration", self.forced_exploration)

    @classmethod
    def default_grid(cls, problem: Problem, deviation: float) -> grids.Grid:
        return {"forced_exploration": [False, True]}

    def prepare(self) -> None:
        require_steps(self, _MOST_SUMS // self.problem.n_arms)
        self._steps = len(self.problem.batch_sizes)

    def start_run(self) -> None:
        # Each arm's running sums of batch means, less the run's first: that keeps their digits.
        self._sums = np.zeros((len(self.arms), 1 + self._steps))
        self._first_mean = math.nan
        self._rounds = 1.0
        self._arms_due = 0.0
        for arm in self.arms:
            arm.kept = arm.due = 0.0

    def learn(self, arm: ArmState, reward: float, pulls: float) -> None:
        if math.isnan(self._first_mean):
            self._first_mean = reward / pulls
        if arm.kept < self._steps:
            sums, kept = self._sums[arm.number], int(arm.kept)
            sums[kept + 1] = sums[kept] + (reward / pulls - self._first_mean)
            arm.kept += 1

    def index(self, arm: ArmState, t: float, rng: Generator) -> float:
        if not self._arms_due:
            self._start_round(rng)
        return arm.due

    def choose(self, t: float, rng: Generator) -> int:
        chosen = self.largest_index(rng)
        self.arms[chosen].due = 0.0
        self._arms_due -= 1
        return chosen

    def _start_round(self, rng: Generator) -> None:
        leader = self._leader(rng)
        self._rounds = max(self._rounds, leader.steps)  # it may be told of rounds not its own
        least = math.sqrt(math.log(self._rounds)) if self.forced_exploration else 0.0
        for arm in self.arms:
            if arm.number != leader.number and (arm.kept < least or self._wins(arm, leader, rng)):
                arm.due = 1.0
                self._arms_due += 1
        if not self._arms_due:
            leader.due = self._arms_due = 1.0
        self._rounds += 1

    def _leader(self, rng: Generator) -> ArmState:
        leader, ties = self.arms[0], 0
        for arm in self.arms:
            if arm.kept > leader.kept or (arm.kept == leader.kept and arm.mean > leader.mean):
                leader, ties = arm, 1
            elif arm.kept == leader.kept and arm.mean == leader.mean:
                ties += 1
                leader = arm if ties > 1 and one_of(ties, rng) == 0 else leader
        return leader

    def _wins(self, arm: ArmState, leader: ArmState, rng: Generator) -> bool:
        count = int(arm.kept)
        start = one_of(int(leader.kept) - count + 1, rng)
        own = self._sums[arm.number, count]
        before, after = self._sums[leader.number, start], self._sums[leader.number, start + count]
        size = abs(own) + abs(before) + abs(after) + abs(self._first_mean)
        return bool(own + _ROUNDING * count * size >= after - before)
