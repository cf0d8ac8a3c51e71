"""Batch UCB, a randomised upper confidence bound for rewards that come in batches."""

import math
from typing import Literal

from numpy.random import Generator

from agents.policies import grids
from agents.policies.arm_state import ArmState, new_squares
from agents.policies.base import optional_positive
from agents.policies.index_policy import IndexPolicy
from bandit_gym import Problem
from bandit_gym.core import checks as check


class BatchUCB(IndexPolicy, name="batch-ucb"):
    """Play the largest mean + a sqrt(D / n) (2 + E), with E a fresh exponential draw per arm.

    D is the variance of one pull: the arm's as told, unless `variance` gives it. With `"estimate"`,
    each arm is played twice and then D is pooled from all step rewards so far.

    Source: Kolnogorov and Garbar, "Multi-Armed Bandit Problem and Batch UCB Rule", (2.2).

    >>> import gymnasium as gym
    >>> from agents import evaluate
    >>> env = gym.make("CloseGaussianBandit-v0", gap=3.5)
    >>> round(evaluate(BatchUCB(), env, runs=100_000, seed=0).scaled_mean, 1)
    0.7
    """

    a: float = 1 / 3
    variance: float | Literal["estimate"] | None = None

    def __post_init__(self) -> None:
        self.a = check.positive("a", self.a)
        if not isinstance(self.variance, str):
            self.variance = optional_positive("variance", self.variance)
        elif self.variance != "estimate":
            raise ValueError(
                check.wrong("variance", self.variance, "a positive number or 'estimate'")
            )

    @classmethod
    def default_grid(cls, problem: Problem, deviation: float) -> grids.Grid:
        if not problem.variance:
            return {"a": grids.radii(1 / 3), "variance": [deviation**2]}
        return {"a": grids.radii(deviation / math.sqrt(problem.variance) / 3)}

    def prepare(self) -> None:
        self._pooled = isinstance(self.variance, str)
        self.opening_rounds = 2 if self._pooled else 1
        self.assume_variance(1.0 if self.variance == "estimate" else self.variance)

    def start_run(self) -> None:
        self._scale = self.a  # times the pooled deviation, once there is one
        self._pooled_squares = self._degrees = 0.0
        for arm in self.arms:
            arm.standard_error = 0.0

    def learn(self, arm: ArmState, reward: float, pulls: float) -> None:
        arm.standard_error = math.sqrt(arm.known_variance / arm.pulls)
        if self._pooled and arm.steps > 1:
            self._pooled_squares += new_squares(arm, reward, pulls)
            self._degrees += 1
            self._scale = self.a * math.sqrt(self._pooled_squares / self._degrees)

    def index(self, arm: ArmState, t: float, rng: Generator) -> float:
        return arm.mean + self._scale * (2 + rng.standard_exponential()) * arm.standard_error
