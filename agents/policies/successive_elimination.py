"""BaSE (batched successive elimination), which drops arms that are clearly worse."""

import math

from numpy.random import Generator

from agents.policies import grids
from agents.policies.arm_state import ArmState
from agents.policies.base import optional_positive
from agents.policies.split_policy import SplitPolicy
from bandit_gym import Problem
from bandit_gym.core import checks as check


class BaSE(SplitPolicy, name="base"):
    """Split each batch equally over the arms still in play, and give the last to their leader.

    With n pulls each, an arm is dropped once it trails the leader by sqrt(gamma D log(T K) / n),
    for K arms, a horizon of T and a variance of D. Where their counts or variances differ, D / n
    is its mean over the two.

    Source: Gao, Han, Ren and Zhou, "Batched Multi-armed Bandits Problem" (2019). Their code has
    gamma = 0.5, and splits the last batch too.

    >>> import gymnasium as gym
    >>> from agents import evaluate
    >>> arms = {"means": [0.6, 0.5, 0.5], "horizon": 50_000}
    >>> env = gym.make("GaussianBandit-v0", batches=3, grid="minimax", split=True, **arms)
    >>> 675 < evaluate(BaSE(), env, runs=10_000, seed=0).mean < 695
    True
    """

    gamma: float = 1.0
    variance: float | None = None

    def __post_init__(self) -> None:
        self.gamma = check.positive("gamma", self.gamma)
        self.variance = optional_positive("variance", self.variance)

    @classmethod
    def default_grid(cls, problem: Problem, deviation: float) -> grids.Grid:
        return grids.factor_of_the_variance("gamma", problem, deviation, 6)

    def prepare(self) -> None:
        self.assume_variance(self.variance)
        self._level = self.gamma * math.log(self.problem.horizon * self.problem.n_arms)

    def start_run(self) -> None:
        for arm in self.arms:
            arm.active = 1.0

    def plan(self, pulls: float, earlier: float, rng: Generator) -> None:
        for arm in self.arms:
            arm.index = arm.mean if arm.active else -math.inf
        leader = self.arms[self.largest_index(rng)]
        last = earlier + pulls >= self.problem.horizon
        for arm in self.arms:
            noise = arm.known_variance / arm.pulls + leader.known_variance / leader.pulls
            radius = math.sqrt(self._level * noise / 2)
            if arm.number != leader.number and (last or leader.mean - arm.mean >= radius):
                arm.active = 0.0

    def index(self, arm: ArmState, t: float, rng: Generator) -> float:
        return arm.active
