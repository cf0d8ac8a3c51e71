"""Top-two Thompson sampling, which splits batches to find the best arm."""

import math
from collections.abc import Sequence

from agents.policies import grids
from agents.policies.arm_state import ArmState
from agents.policies.posterior_split import PosteriorSplit
from bandit_gym import Problem
from bandit_gym.core import checks as check

_SMALL_CHANCE = 1e-4  # under this, the chances of the leader's rivals are too rough to compare


class TopTwoThompson(PosteriorSplit, name="top-two"):
    """Give `beta` of a batch to likely leaders and the rest to challengers, to find the best arm.

    With chances p of being best, arm k gets p_k (beta + (1 - beta) S_k), where S_k sums
    p_j / (1 - p_j) over the other arms.

    Source: Russo, "Simple Bayesian Algorithms for Best Arm Identification" (2016).

    >>> from numpy.random import default_rng
    >>> agent = TopTwoThompson()
    >>> agent.reset(Problem(3, 130, (30, 100), variance=1, split=True), default_rng(0))
    >>> for arm, reward in enumerate([90.0, 10.0, 0.0]):
    ...     agent.update(arm, reward, 10)
    >>> agent.allocate(None, 100).tolist()
    [50, 50, 0]
    """

    beta: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        self.beta = check.number("beta", self.beta, low=0, high=1)

    @classmethod
    def default_grid(cls, problem: Problem, deviation: float) -> grids.Grid:
        shares = [tenths / 10 for tenths in range(1, 11)]
        return {"beta": shares, **grids.missing_variance(problem, deviation)}

    def _divide(self, pulls: float, earlier: float) -> None:
        self._find_chances()
        leader, odds = self.arms[0], 0.0
        for arm in self.arms:
            leader = arm if arm.chance > leader.chance else leader
        _set_challenger_shares(self.arms, leader)
        for arm in self.arms:
            odds += 0.0 if arm.number == leader.number else arm.chance / (1 - arm.chance)
        for arm in self.arms:
            own = 0.0 if arm.number == leader.number else arm.chance / (1 - arm.chance)
            challenging = leader.chance * arm.share + arm.chance * max(odds - own, 0.0)
            arm.share = self.beta * arm.chance + (1 - self.beta) * challenging


def _set_challenger_shares(arms: Sequence[ArmState], leader: ArmState) -> None:
    """Set each `share` to the arm's chance of being best, given that the leader is not."""
    top, total = -math.inf, 0.0
    for arm in arms:
        if arm.number == leader.number:
            arm.share = -math.inf
        elif 1 - leader.chance > _SMALL_CHANCE:
            arm.share = math.log(arm.chance) if arm.chance else -math.inf
        else:  # the log of the normal tail that it must reach
            variance = arm.width * arm.width + leader.width * leader.width
            z = max((leader.mode - arm.mode) / math.sqrt(variance), 1.0)
            arm.share = -z * z / 2 - math.log(z + 1 / z)
        top = max(top, arm.share)
    for arm in arms:
        arm.share = math.exp(arm.share - top)
        total += arm.share
    for arm in arms:
        arm.share /= total
