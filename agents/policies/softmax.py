"""Softmax exploration, and the base class that Exp3 and the gradient bandit share with it."""

import math

from numpy.random import Generator

from agents.policies import grids
from agents.policies.arm_state import ArmState, draw_by_index
from agents.policies.index_policy import IndexPolicy
from bandit_gym import Problem
from bandit_gym.core import checks as check


def chance_when_chosen(arm: ArmState) -> float:
    """Return the chance that the arm had when the batch that `learn` is given was chosen."""
    return arm.chance if arm.index_then < 0 else arm.index_then


class SoftmaxPolicy(IndexPolicy):
    """A policy that draws its arm from the softmax of preferences. An arm's index is its chance."""

    def start_run(self) -> None:
        for arm in self.arms:
            arm.preference, arm.chance = 0.0, 1 / len(self.arms)

    def index(self, arm: ArmState, t: float, rng: Generator) -> float:
        return arm.chance

    def choose(self, t: float, rng: Generator) -> int:
        return draw_by_index(self.arms, rng)

    def _set_chances(self, temperature: float, floor: float) -> None:
        """Set the chances to the softmax of the preferences, with a share `floor` made uniform."""
        top, total = -math.inf, 0.0
        for arm in self.arms:
            top = max(top, arm.preference)
        for arm in self.arms:
            arm.chance = math.exp(max(arm.preference - top, -800 * temperature) / temperature)
            total += arm.chance
        for arm in self.arms:
            arm.chance = (1 - floor) * arm.chance / total + floor / len(self.arms)


class Softmax(SoftmaxPolicy, name="softmax"):
    """Try each arm, then play each with a chance in proportion to exp(mean / temperature).

    Source: Sutton and Barto, "Reinforcement Learning: An Introduction", first edition, section 2.3.

    >>> from agents import evaluate
    >>> round(evaluate(Softmax(), "BernoulliBandit-v0", runs=10_000, seed=0).mean)
    7
    """

    temperature: float = 0.1

    def __post_init__(self) -> None:
        self.temperature = check.positive("temperature", self.temperature)

    @classmethod
    def default_grid(cls, problem: Problem, deviation: float) -> grids.Grid:
        return {"temperature": grids.log_spaced(0.003 * deviation, 4 * deviation, 7)}

    def learn(self, arm: ArmState, reward: float, pulls: float) -> None:
        arm.preference = arm.mean
        self._set_chances(self.temperature, 0.0)
