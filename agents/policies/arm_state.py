"""What a policy knows of each arm, and which of its choices still await a reward.

The functions run as they are, and compiled.
"""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from numpy.random import Generator

from bandit_gym.core import checks as check


class ArmState:
    """One arm in one run. A policy may add attributes of its own in `start_run`.

    Attributes:
        number: The arm's position, from 0. The others are floats.
        pulls, steps: How often it has been pulled, and in how many batches.
        total, mean: Its rewards' sum, and their mean per pull; 0 while it is untried.
        variance: The sample variance of one pull, from the batch means; 0 until it has two steps.
        known_variance: The variance of one pull that the policy is told: the arm's own if the
            problem has `variances`, and otherwise the problem's `variance`, or NaN.
        index: Its latest index.
        awaited: The batches that it has been given whose rewards have not come. The rest count
            only those that have.
    """

    known_variance: float  # set with the memory, so that only a loop that reads it holds it

    def __init__(self, number: int) -> None:
        self.number = number
        self.pulls = self.steps = self.total = self.mean = self.index = self.awaited = 0.0
        self.variance = self._squares = 0.0
        self.index_then = -1.0  # in `learn` of a late reward, its index when that was chosen
        self.next_pulls = self._owed = self._claim = 0.0  # in a split: see `apportion`

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> float: ...
        def __setattr__(self, name: str, value: Any) -> None: ...


VARIANCE_FIELDS = ("variance", "_squares")
WAITING_FIELDS = ("index_then",)
SPLIT_FIELDS = ("next_pulls", "_owed", "_claim")


def add_batch(arm: ArmState, reward: float, pulls: float) -> None:
    count, total = arm.pulls + pulls, arm.total + reward
    arm.pulls, arm.total, arm.mean = count, total, total / count
    arm.steps += 1


def update_variance(arm: ArmState, reward: float, pulls: float) -> None:
    if arm.steps > 1:
        arm._squares += new_squares(arm, reward, pulls)
        arm.variance = arm._squares / (arm.steps - 1)


def new_squares(arm: ArmState, reward: float, pulls: float) -> float:
    """Return what the batch just added adds to its arm's squared errors of batch means.

    Each is weighted by its pulls, so that it estimates the variance of one pull.
    """
    before, error = arm.pulls - pulls, reward / pulls - arm.mean
    return error * error * pulls * arm.pulls / before if before else 0.0


def next_to_open(arms: Sequence[ArmState], rounds: int, last: int) -> int:
    """Return the least chosen of the arms with fewer than `rounds` rewards, or -1 if none is.

    `last` is what this returned before, or -1. It spares the first round a search of all arms.
    """
    if rounds and 0 <= last < len(arms) - 1:
        before, after = arms[last], arms[last + 1]
        if before.steps + before.awaited > 0 and after.steps + after.awaited == 0:
            return last + 1
    found, least = -1, math.inf
    for arm in arms:
        if arm.steps < rounds and arm.steps + arm.awaited < least:
            found, least = arm.number, arm.steps + arm.awaited
    return found


def pick_among(arms: Sequence[ArmState], top: float, rng: Generator) -> int:
    """Return one of the arms whose index is `top`. Only a tie draws a random number."""
    ties, found = 0, 0
    for arm in arms:
        if arm.index == top:
            ties, found = ties + 1, arm.number
    if ties > 1:
        skip = one_of(ties, rng)
        for arm in arms:
            skip -= arm.index == top
            if skip < 0:
                return arm.number
    return found


def draw_by_index(arms: Sequence[ArmState], rng: Generator) -> int:
    """Return an arm at random, where each index is a chance."""
    rest = rng.random()
    for arm in arms:
        rest -= arm.index
        if rest < 0:
            return arm.number
    return len(arms) - 1


def one_of(count: int, rng: Generator) -> int:
    return int(rng.random() * count)  # Numba's `integers` allocates an array on every call


@dataclass(eq=False)
class _Choice:
    arm: ArmState
    indices: list[float] | None = None  # kept only once the policy learns from another reward


class Waiting(deque[_Choice]):
    """The choices whose rewards have not come. A reward answers the oldest choice of its arm."""

    def add(self, chosen: Any, arms: Sequence[ArmState]) -> None:
        arm = arms[check.arm_index(chosen, len(arms))]
        arm.awaited += 1
        self.append(_Choice(arm))

    @contextmanager
    def answered(self, arm: ArmState, arms: Sequence[ArmState]) -> Iterator[None]:
        """While the policy learns, show each arm's index as it was at that choice."""
        latest = [each.index for each in arms]
        for choice in reversed(self):
            if choice.indices is not None:
                break
            choice.indices = latest
        own = next((choice for choice in self if choice.arm is arm), None)
        if own is not None:
            self.remove(own)
            arm.awaited -= 1
            for each, index in zip(arms, own.indices or latest, strict=True):
                each.index_then = index
        try:
            yield
        finally:
            for each in arms:
                each.index_then = -1.0
