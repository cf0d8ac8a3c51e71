"""The pieces from which a policy's rule is made.

A rule is up to four pure functions. Plain Python calls them on the Gymnasium path and Numba
compiles them for the fast one, so they use only arithmetic, `math`, loops and array items. They
allocate nothing and never divide by zero. `p` is the policy's own named tuple of constants, and
`s` is the `State` of the run.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_gym.core.types import Floats


class State(NamedTuple):
    """What a policy remembers in one run. All of it starts at 0; all but `extra` is per arm."""

    pulls: Floats
    steps: Floats
    total: Floats
    mean: Floats
    indices: Floats
    width: Floats  # for the rule: the part of an index that changes only when its arm is played
    extra: Floats  # for the rule: a matrix of the shape that its plan asks for


def record(s: State, arm: int, reward: float, pulls: int) -> None:
    count, total = s.pulls[arm] + pulls, s.total[arm] + reward
    s.pulls[arm], s.total[arm], s.mean[arm] = count, total, total / count
    s.steps[arm] += 1


def warm_up(s: State, rounds: int) -> int:
    """Return the first arm among the least played while one has under `rounds` steps, else -1."""
    arm = least(s.steps)
    return arm if s.steps[arm] < rounds else -1


def least(values: Floats) -> int:
    """Return the position of the first smallest value."""
    found = 0
    for at in range(len(values)):
        if values[at] < values[found]:
            found = at
    return found


def highest(values: Floats) -> float:
    top = values[0]
    for value in values:
        top = max(top, value)
    return float(top)


def new_squares(s: State, arm: int, reward: float, pulls: int) -> float:
    """Return what the step just recorded adds to its arm's squared errors of batch means.

    Each is weighted by its pulls, so that it estimates the variance of one pull.
    """
    before, error = s.pulls[arm] - pulls, reward / pulls - s.mean[arm]
    return float(error * error * pulls * s.pulls[arm] / before) if before else 0.0


def largest(p: Any, s: State, now: float, rng: Generator) -> int:
    """Return the arm with the largest index. Only a tie draws a random number."""
    best, top, second = 0, s.indices[0], -math.inf
    for arm in range(1, len(s.indices)):
        value = s.indices[arm]
        lower = value if value < top else top
        second = lower if lower > second else second
        best = arm if value > top else best
        top = value if value > top else top
    return break_tie(s, top, rng) if second == top else best


def break_tie(s: State, top: float, rng: Generator) -> int:
    ties = 0
    for value in s.indices:
        ties += value == top
    skip = one_of(ties, rng)
    for arm in range(len(s.indices)):
        skip -= s.indices[arm] == top
        if skip < 0:
            return arm
    return 0


def one_of(count: int, rng: Generator) -> int:
    return int(rng.random() * count)  # Numba's `integers` allocates an array on every call


def any_arm(p: Any, s: State, now: float, rng: Generator) -> int:
    return one_of(len(s.indices), rng)


def sample_mean(p: Any, s: State, arm: int, now: float, rng: Generator) -> float:
    return float(s.mean[arm])


def mean_plus_width(p: Any, s: State, arm: int, now: float, rng: Generator) -> float:
    return float(s.mean[arm] + now * s.width[arm])


def inverse_root(p: Any, s: State, arm: int, reward: float, pulls: int) -> None:
    s.width[arm] = 1 / math.sqrt(s.pulls[arm])


def plain_time(p: Any, t: float) -> float:
    return t


def log_time(p: Any, t: float) -> float:
    return math.log(t)


def learn_nothing(p: Any, s: State, arm: int, reward: float, pulls: int) -> None:
    return None


class Rule(NamedTuple):
    """A step finds `now = clock(t)`, lets `score` give every arm's index, and lets `choose` pick.

    t is the pulls completed plus one. `learn` runs after the reward has been recorded.
    """

    score: Callable[[Any, State, int, float, Generator], float] = sample_mean
    clock: Callable[[Any, float], float] = plain_time
    learn: Callable[[Any, State, int, float, int], None] = learn_nothing
    choose: Callable[[Any, State, float, Generator], int] = largest


class Plan(NamedTuple):
    """A rule fitted to one problem."""

    rule: Rule
    constants: Any = ()
    rounds: int = 1  # how often each arm is played, in order, before the rule starts
    extra: tuple[int, int] = (0, 0)
    support: tuple[float, float] = (-math.inf, math.inf)  # the rewards per pull that it can learn
    warning: str | None = None

    def new_state(self, n_arms: int) -> State:
        return State(*np.zeros((6, n_arms)), np.zeros(self.extra))  # type: ignore[call-arg]
