"""Holds rewards back under a delay. The last step of a run delivers all that are left."""

from collections import deque
from typing import Any, NamedTuple

import numpy as np

from bandit_gym.core.arrays import Flags, Floats, Ints
from bandit_gym.core.problem import Problem

Part = tuple[int, float, int]  # an arm, its reward and its pulls, in one step


class Parts(NamedTuple):
    """One step of many copies: a row each, with one column or, if they split, one for each arm.

    A cell with no pulls is empty.
    """

    arms: Ints
    rewards: Floats
    pulls: Ints


def by_arm(arrived: list[Parts], mask: Flags, n_arms: int) -> dict[str, Any]:
    """Return the info that says what arrived, for the copies in `mask`."""
    counts, rewards = np.zeros((len(mask), n_arms), np.int64), np.zeros((len(mask), n_arms))
    for each in arrived:
        cells = np.arange(len(mask))[:, None], each.arms
        counts[cells] += each.pulls * mask[:, None]
        rewards[cells] += each.rewards * mask[:, None]
    return {"arm_pulls": counts, "arm_rewards": rewards}


def delayed_steps(problem: Problem) -> int:
    """Return the most steps that wait at once, the one just played among them."""
    return min(problem.delay + 1, len(problem.batch_sizes)) if problem.delay else 1


class DelayQueue:
    """The delayed steps of one environment."""

    def __init__(self, delay: int) -> None:
        self._delay, self._steps = delay, deque[list[Part]]()

    def pass_on(self, played: list[Part], is_last: bool) -> list[Part]:
        """Take a step's parts, and return those that arrive, oldest first."""
        self._steps.append(played)
        if is_last:
            return [part for step in self._steps for part in step]
        return self._steps.popleft() if len(self._steps) > self._delay else []


class VectorDelayQueue:
    """The delayed steps of a vector environment, in a ring for each copy."""

    def __init__(self, problem: Problem, copies: int) -> None:
        self._slots, self._copies = delayed_steps(problem), np.arange(copies)
        shape = (self._slots, copies, problem.n_arms if problem.split else 1)
        self._ring = Parts(np.zeros(shape, np.int64), np.zeros(shape), np.zeros(shape, np.int64))

    def pass_on(self, played: Parts, steps: Ints, is_last: Flags) -> list[Parts]:
        """Take each copy's step of that number, and return those that arrive, oldest first."""
        ring, at = self._ring, (steps % self._slots, self._copies)
        ring.arms[at], ring.rewards[at], ring.pulls[at] = played
        ahead = range(1, self._slots + 1 if is_last.any() else 2)
        playing = played.pulls.sum(axis=1) > 0  # one that is over has had all of its ring
        return [
            self._take((steps + each) % self._slots, playing if each == 1 else is_last)
            for each in ahead
        ]

    def restart(self, copies: Flags) -> None:
        self._ring.rewards[:, copies] = self._ring.pulls[:, copies] = 0

    def _take(self, slots: Ints, due: Flags) -> Parts:
        taken = Parts._make(ring[slots, self._copies] for ring in self._ring)
        taken.rewards[~due] = taken.pulls[~due] = 0
        return taken
