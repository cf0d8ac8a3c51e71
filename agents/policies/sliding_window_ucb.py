"""Sliding-window UCB, which follows changing means by using only recent rewards."""

import math

import numpy as np
from numpy.random import Generator

from agents.policies import grids
from agents.policies.arm_state import ArmState
from agents.policies.base import optional_positive
from agents.policies.index_policy import IndexPolicy
from bandit_gym import Problem
from bandit_gym.core import checks as check


def recent_index(arm: ArmState, radius_at_one_pull: float) -> float:
    """Return the mean of the arm's recent rewards plus its radius, or inf if it has none."""
    n = arm.recent_pulls
    return arm.recent_total / n + radius_at_one_pull / math.sqrt(n) if n > 1e-200 else math.inf


class SlidingWindowUCB(IndexPolicy, name="sliding-window-ucb"):
    """Play the largest mean + B sqrt(xi log min(t, window) / n), over the last `window` pulls.

    B is the rewards' range, taken as 2 sqrt(D). `window` is rounded up to whole batches. By default
    it is 4 sqrt(K log K) steps of the mean size, for K steps in all.

    Source: Garivier and Moulines, "On Upper-Confidence Bound Policies for Switching Bandit
    Problems" (2011).

    >>> from agents import evaluate
    >>> round(evaluate(SlidingWindowUCB(), "BernoulliBandit-v0", runs=10_000, seed=0).mean)
    13
    """

    window: int | None = None
    xi: float = 0.6
    variance: float | None = None

    def __post_init__(self) -> None:
        if self.window is not None:
            self.window = check.integer("window", self.window, low=1, high=check.MAX_HORIZON)
        self.xi = check.positive("xi", self.xi)
        self.variance = optional_positive("variance", self.variance)

    @classmethod
    def default_grid(cls, problem: Problem, deviation: float) -> grids.Grid:
        windows = grids.counts(problem.horizon / 300, problem.horizon / 2, 3)
        xi = grids.factor_of_the_variance("xi", problem, deviation, 3)
        return {"window": sorted({*windows, problem.horizon}), **xi}

    def prepare(self) -> None:
        steps = len(sizes := self.problem.batch_sizes)
        kept_steps = max(1, round(4 * math.sqrt(steps * math.log(steps))))
        self._window = self.window or kept_steps * self.problem.horizon // steps
        self.assume_variance(self.variance)
        self._slots = max(self.problem.n_arms, min(steps, self._window // min(sizes)) + 3)

    def start_run(self) -> None:
        # The window is a ring of steps, from the oldest up to the next.
        self._ring_arms = np.zeros(self._slots, dtype=np.int64)
        self._ring_rewards, self._ring_pulls = np.zeros((2, self._slots))
        self._oldest = self._next = self._pulls_in_ring = 0.0
        for arm in self.arms:
            arm.recent_pulls = arm.recent_total = 0.0
            arm.scale = 2 * math.sqrt(self.xi * arm.known_variance)

    def learn(self, arm: ArmState, reward: float, pulls: float) -> None:
        at = int(self._next) % self._slots
        self._ring_arms[at] = arm.number
        self._ring_rewards[at] = reward
        self._ring_pulls[at] = pulls
        arm.recent_pulls += pulls
        arm.recent_total += reward
        self._next += 1
        self._pulls_in_ring += pulls
        at = int(self._oldest) % self._slots
        while (
            self._pulls_in_ring - self._ring_pulls[at] >= self._window
            or self._next - self._oldest == self._slots
        ):
            old = self.arms[self._ring_arms[at]]
            old.recent_pulls -= self._ring_pulls[at]
            old.recent_total = (
                old.recent_total - self._ring_rewards[at] if old.recent_pulls else 0.0
            )
            self._pulls_in_ring -= self._ring_pulls[at]
            self._oldest += 1
            at = int(self._oldest) % self._slots

    def time_term_at(self, t: float) -> float:
        return math.sqrt(math.log(min(t, 1.0 * self._window)))

    def index(self, arm: ArmState, t: float, rng: Generator) -> float:
        return recent_index(arm, arm.scale * self.time_term)
