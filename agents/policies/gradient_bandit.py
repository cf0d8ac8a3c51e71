"""The gradient bandit, which learns a preference for each arm by gradient ascent."""

from agents.policies import grids
from agents.policies.arm_state import ArmState
from agents.policies.softmax import SoftmaxPolicy, chance_when_chosen
from bandit_gym import Problem
from bandit_gym.core import checks as check


class GradientBandit(SoftmaxPolicy, name="gradient"):
    """Play the softmax of preferences that climb the gradient of the expected reward.

    The baseline is the mean of all earlier pulls. A batch is one update, with its mean reward.

    Source: Sutton and Barto, "Reinforcement Learning: An Introduction", section 2.8.

    >>> from agents import evaluate
    >>> round(evaluate(GradientBandit(), "BernoulliBandit-v0", runs=10_000, seed=0).mean)
    27
    """

    step_size: float = 0.1
    baseline: bool = True

    opening_rounds = 0

    def __post_init__(self) -> None:
        self.step_size = check.positive("step_size", self.step_size)
        self.baseline = check.flag("baseline", self.baseline)

    @classmethod
    def default_grid(cls, problem: Problem, deviation: float) -> grids.Grid:
        return {"step_size": grids.log_spaced(0.003 / deviation, 300 / deviation, 5)}

    def start_run(self) -> None:
        super().start_run()
        self._earned = self._played = 0.0

    def learn(self, arm: ArmState, reward: float, pulls: float) -> None:
        average = self._earned / self._played if self._played else reward / pulls
        push = self.step_size * (reward / pulls - (average if self.baseline else 0.0))
        for each in self.arms:
            each.preference += push * ((each.number == arm.number) - chance_when_chosen(each))
        self._earned += reward
        self._played += pulls
        self._set_chances(1.0, 0.0)
