"""Discounted UCB, which follows changing means by weighing old rewards less."""

import math

from numpy.random import Generator

from agents.policies import grids
from agents.policies.arm_state import ArmState
from agents.policies.base import optional_positive
from agents.policies.index_policy import IndexPolicy
from agents.policies.sliding_window_ucb import recent_index
from bandit_gym import Problem
from bandit_gym.core import checks as check


class DiscountedUCB(IndexPolicy, name="discounted-ucb"):
    """Play the largest mean + 2 B sqrt(xi log(all n) / n), discounting counts and sums per pull.

    B is the rewards' range, taken as 2 sqrt(D). A batch ages the past by its pulls, and then counts
    in full. By default a step of the mean size ages it by 1 - 1 / (4 sqrt(K)), for K steps in all.

    Source: Garivier and Moulines, "On Upper-Confidence Bound Policies for Switching Bandit
    Problems" (2011).

    >>> from agents import evaluate
    >>> 23 < evaluate(DiscountedUCB(), "BernoulliBandit-v0", runs=10_000, seed=0).mean < 24
    True
    """

    discount: float | None = None
    xi: float = 0.6
    variance: float | None = None

    def __post_init__(self) -> None:
        if self.discount is not None:
            self.discount = check.number("discount", self.discount, above=0, high=1)
        self.xi = check.positive("xi", self.xi)
        self.variance = optional_positive("variance", self.variance)

    @classmethod
    def default_grid(cls, problem: Problem, deviation: float) -> grids.Grid:
        rates = grids.log_spaced(0.5 / problem.horizon, min(0.5, 300 / problem.horizon), 3)
        discounts = [round(1 - rate, 15) for rate in reversed(rates)]
        xi = grids.factor_of_the_variance("xi", problem, deviation, 3)
        return {"discount": [*discounts, 1.0], **xi}

    def prepare(self) -> None:
        steps = len(self.problem.batch_sizes)
        per_step = 1 - 1 / (4 * math.sqrt(steps))
        self._discount = self.discount or math.pow(per_step, steps / self.problem.horizon)
        self.assume_variance(self.variance)

    def start_run(self) -> None:
        self._root_log = 0.0
        for arm in self.arms:
            arm.recent_pulls = arm.recent_total = 0.0
            arm.scale = 4 * math.sqrt(self.xi * arm.known_variance)

    def learn(self, arm: ArmState, reward: float, pulls: float) -> None:
        decay = self._discount if pulls == 1 else math.pow(self._discount, pulls)
        kept = pulls
        for each in self.arms:
            each.recent_pulls *= decay
            each.recent_total *= decay
            kept += each.recent_pulls
        arm.recent_pulls += pulls
        arm.recent_total += reward
        self._root_log = math.sqrt(math.log(kept))

    def index(self, arm: ArmState, t: float, rng: Generator) -> float:
        return recent_index(arm, arm.scale * self._root_log)
