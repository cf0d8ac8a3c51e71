"""The ε-greedy policy, which explores at random for a fixed share of its steps."""

import math

from numpy.random import Generator

from agents.policies import grids
from agents.policies.arm_state import ArmState, one_of
from agents.policies.index_policy import IndexPolicy
from bandit_gym import Problem
from bandit_gym.core import checks as check


class EpsilonGreedy(IndexPolicy, name="epsilon-greedy"):
    """Play any arm with chance `epsilon`, and otherwise the best estimate.

    Estimates start at `initial`; a high one is an optimistic start. They are sample averages, or
    with `step_size`, move by that share of each error, and so forget.

    Source: Sutton and Barto, "Reinforcement Learning: An Introduction", chapter 2.

    >>> from agents import evaluate
    >>> 225 < evaluate(EpsilonGreedy(), "GaussianBandit-v0", runs=20_000, seed=0).mean < 240
    True
    """

    epsilon: float = 0.1
    initial: float = 0.0
    step_size: float | None = None

    opening_rounds = 0

    def __post_init__(self) -> None:
        self.epsilon = check.number("epsilon", self.epsilon, low=0, high=1)
        self.initial = check.number("initial", self.initial)
        if self.step_size is not None:
            self.step_size = check.number("step_size", self.step_size, above=0, high=1)

    @classmethod
    def default_grid(cls, problem: Problem, deviation: float) -> grids.Grid:
        return {"epsilon": grids.log_spaced(0.0003, 1, 6)}

    def prepare(self) -> None:
        self._epsilon = float(self.epsilon)
        self._step_size = self.step_size or 0.0

    def start_run(self) -> None:
        for arm in self.arms:
            arm.estimate = self.initial

    def learn(self, arm: ArmState, reward: float, pulls: float) -> None:
        """Move the arm's estimate as far as the batch's pulls would move it one by one."""
        if self._step_size:
            rate = self._step_size if pulls == 1 else 1 - math.pow(1 - self._step_size, pulls)
            arm.estimate += rate * (reward / pulls - arm.estimate)
        else:
            arm.estimate = arm.mean

    def index(self, arm: ArmState, t: float, rng: Generator) -> float:
        return arm.estimate

    def choose(self, t: float, rng: Generator) -> int:
        if rng.random() < self._epsilon:
            return one_of(len(self.arms), rng)
        return self.largest_index(rng)
