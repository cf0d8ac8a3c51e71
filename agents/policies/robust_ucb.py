"""Robust UCB, which handles heavy tails with the median of means."""

import math

import numpy as np
from numpy.random import Generator

from agents.policies import grids
from agents.policies.arm_state import ArmState
from agents.policies.base import optional_positive
from agents.policies.index_policy import IndexPolicy, require_steps, unsuitable
from bandit_gym import Problem
from bandit_gym.core import checks as check


class RobustUCB(IndexPolicy, name="robust-ucb"):
    """Play the largest median of means + c (12 v)^(1/p) (16 log(e^(1/8) t^2) / n)^(1 - 1/p).

    `moment` is p, over 1 and up to 2. `bound` is v >= E|X - mean|^p, and follows from each arm's
    variance where there is one. Blocks are made of whole steps. The paper's c = 1 has its
    guarantee, but explores nearly evenly for many thousands of pulls; c = 0.02 suits short runs.

    Source: Bubeck, Cesa-Bianchi and Lugosi, "Bandits with heavy tail" (2013).

    >>> from agents import evaluate
    >>> round(evaluate(RobustUCB(c=0.02), "BernoulliBandit-v0", runs=10_000, seed=0).mean)
    7
    """

    moment: float = 2.0
    bound: float | None = None
    c: float = 1.0

    def __post_init__(self) -> None:
        self.moment = check.number("moment", self.moment, above=1, high=2)
        self.bound = optional_positive("bound", self.bound)
        self.c = check.number("c", self.c, low=0)

    @classmethod
    def default_grid(cls, problem: Problem, deviation: float) -> grids.Grid:
        return {"c": grids.log_spaced(0.0003, 1, 6)}

    def prepare(self) -> None:
        if not self.bound and not self.problem.variance:
            raise unsuitable(self, "it has no variance; give a finite moment= and its bound=")
        require_steps(self, 10**8 // (self.problem.n_arms + 1))
        self._power = 1 - 1 / self.moment
        self._steps = len(self.problem.batch_sizes)

    def start_run(self) -> None:
        self._running_sums = np.zeros((len(self.arms), 1 + self._steps))  # of each arm's step means
        self._sorted_means = np.zeros(self._steps)
        for arm in self.arms:
            arm.blocks = arm.block_length = arm.median = 0.0
            bound = self.bound or arm.known_variance ** (self.moment / 2)
            arm.scale = self.c * (12 * bound) ** (1 / self.moment)

    def learn(self, arm: ArmState, reward: float, pulls: float) -> None:
        sums, at = self._running_sums[arm.number], int(arm.steps)
        if at <= self._steps:
            sums[at] = sums[at - 1] + reward / pulls

    def time_term_at(self, t: float) -> float:
        return 1 + 16 * math.log(t)  # 8 log(e^(1/8) / delta), with delta = t^-2

    def index(self, arm: ArmState, t: float, rng: Generator) -> float:
        steps = min(int(arm.steps), self._steps)
        blocks = max(min(int(self.time_term), steps // 2), 1)
        if blocks != arm.blocks or steps // blocks != arm.block_length:
            arm.blocks, arm.block_length = blocks, steps // blocks
            arm.median = self._median_of_means(arm, blocks, steps // blocks)
        radius: float = arm.scale * math.pow(2 * self.time_term / arm.pulls, self._power)
        return arm.median + radius

    def _median_of_means(self, arm: ArmState, blocks: int, length: int) -> float:
        sums, ordered = self._running_sums[arm.number], self._sorted_means
        for block in range(blocks):
            mean = (sums[(block + 1) * length] - sums[block * length]) / length
            at = block
            while at and ordered[at - 1] > mean:
                ordered[at] = ordered[at - 1]
                at -= 1
            ordered[at] = mean
        return float(ordered[(blocks - 1) // 2] + ordered[blocks // 2]) / 2
