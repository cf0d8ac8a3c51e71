"""`SplitPolicy`, as it plays in Python. The compiled loop calls the same hooks."""

import math
from collections.abc import Sequence
from typing import NoReturn

import numpy as np
from numpy.random import Generator

from agents.policies.arm_state import ArmState
from agents.policies.base import needs_a_split
from agents.policies.index_policy import IndexPolicy
from bandit_gym.core import checks as check
from bandit_gym.core.arrays import Floats, Ints


class SplitPolicy(IndexPolicy):
    """A policy that divides each batch in proportion to the arms' indices, where `split=True`.

    An index is a weight, 0 or more, and all zeros mean an equal split.

    It has the hooks of `IndexPolicy`, with `plan` in place of `choose`, and compiles as that does.
    Batches are split equally until each arm has been seen in `opening_rounds` of them. Each arm
    gets its share to within a pull, and what rounding withholds is made up in later batches.

    >>> import gymnasium as gym
    >>> from agents import evaluate
    >>> class Matching(SplitPolicy):
    ...     def index(self, arm, t, rng):
    ...         return arm.mean**4
    >>> env = gym.make("BernoulliBandit-v0", batches=5, split=True)
    >>> evaluate(Matching(), env, runs=100, compiled=False).mean < 20
    True
    """

    def plan(self, pulls: float, earlier: float, rng: Generator) -> None:
        """Look at all arms before a batch of `pulls`. `earlier` pulls were given out before."""

    def allocate(self, observation: Floats, pulls: int) -> Ints:
        """Return each arm's part of the next `pulls` pulls."""
        rng, pulls = self._started(), check.integer("pulls", pulls, low=1, high=check.MAX_HORIZON)
        earlier = max(self._pulls_chosen, self._pulls)  # it may be told of batches not its own
        if not open_equally(self.arms, self.opening_rounds):
            self.time_term = float(type(self).time_term_at(self, self._pulls + 1.0))
            type(self).plan(self, float(pulls), float(earlier), rng)
            self._score(self._pulls + 1.0, rng)
        apportion(self.arms, float(pulls), rng)
        self._pulls_chosen = earlier + pulls
        return np.array([arm.next_pulls for arm in self.arms], np.int64)

    def act(self, observation: Floats) -> NoReturn:
        raise needs_a_split(self)


def open_equally(arms: Sequence[ArmState], rounds: int) -> bool:
    """Give the arms equal weights, if some have been seen too seldom, and say whether so."""
    opening = False
    for arm in arms:
        opening |= arm.steps < rounds
    if opening:
        for arm in arms:
            arm.index = 1.0
    return opening


def apportion(arms: Sequence[ArmState], pulls: float, rng: Generator) -> None:
    """Set each arm's `next_pulls` from its weight, by largest remainder with ties at random.

    Remainders carry over. Otherwise small batches would all go to the largest weight.
    """
    top, total, spare = 0.0, 0.0, pulls
    for arm in arms:
        if not 0 <= arm.index < math.inf:
            raise ValueError("the index of a SplitPolicy must be finite, and 0 or more")
        top = max(top, arm.index)
    for arm in arms:
        arm.next_pulls = arm.index / top if top else 1.0
        total += arm.next_pulls
    for arm in arms:
        exact = pulls * arm.next_pulls / total
        arm.next_pulls = exact // 1
        arm._owed += exact - arm.next_pulls
        arm._claim = arm._owed if exact > arm.next_pulls else -math.inf
        spare -= arm.next_pulls
    if spare > 0:
        _round_up_largest_claims(arms, spare, rng)
    for arm in arms:
        arm.awaited += arm.next_pulls > 0


def _round_up_largest_claims(arms: Sequence[ArmState], spare: float, rng: Generator) -> None:
    """Give one more pull to the `spare` arms with the largest claims, with ties at random."""
    cut = _largest_claim(arms, spare)
    ties = 0
    for arm in arms:
        ties += arm._claim == cut
        spare -= arm._claim > cut
    for arm in arms:
        rounds_up = arm._claim > cut
        if arm._claim == cut and spare > 0:
            rounds_up = ties <= spare or rng.random() * ties < spare
            spare -= rounds_up
            ties -= 1
        if rounds_up:
            arm.next_pulls += 1
            arm._owed -= 1


def _largest_claim(arms: Sequence[ArmState], rank: float) -> float:
    """Return the `rank`-th largest claim, by bisection: our compiled code can't allocate."""
    low, high = math.inf, -math.inf
    claims = 0
    for arm in arms:
        if arm._claim > -math.inf:
            low, high = min(low, arm._claim), max(high, arm._claim)
            claims += 1
    if claims < rank:  # only by rounding
        return -math.inf
    while low < high:
        middle = (low + high) / 2
        middle = middle if middle > low else high
        count, above, below = 0, high, low
        for arm in arms:
            if arm._claim >= middle:
                count, above = count + 1, min(above, arm._claim)
            else:
                below = max(below, arm._claim)
        low, high = (above, high) if count >= rank else (low, below)
    return low
