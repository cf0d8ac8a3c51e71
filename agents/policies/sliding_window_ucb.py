"""Sliding-window UCB."""

import math
from typing import NamedTuple

from numpy.random import Generator

from agents.policies.base import Policy, optional_positive
from agents.policies.rule import Plan, Rule, State
from bandit_gym import Problem
from bandit_gym.core import checks as check

# The rows of `extra`: two per arm, a ring of the window's steps, and the ring's three counters.
PULLS, TOTAL, RING_ARM, RING_REWARD, RING_PULLS, RING = range(6)
OLDEST, NEXT, HELD = range(3)


class Constants(NamedTuple):
    scale: float
    window: int


def clock(p: Constants, t: float) -> float:
    return p.scale * math.sqrt(math.log(min(t, 1.0 * p.window)))


def learn(p: Constants, s: State, arm: int, reward: float, pulls: int) -> None:
    x, ring, size = s.extra, s.extra[RING], s.extra.shape[1]
    at = int(ring[NEXT]) % size
    x[RING_ARM, at], x[RING_REWARD, at], x[RING_PULLS, at] = arm, reward, pulls
    x[PULLS, arm] += pulls
    x[TOTAL, arm] += reward
    ring[NEXT] += 1
    ring[HELD] += pulls
    at = int(ring[OLDEST]) % size
    while ring[HELD] - x[RING_PULLS, at] >= p.window or ring[NEXT] - ring[OLDEST] == size:
        old = int(x[RING_ARM, at])
        x[PULLS, old] -= x[RING_PULLS, at]
        x[TOTAL, old] = x[TOTAL, old] - x[RING_REWARD, at] if x[PULLS, old] else 0.0
        ring[HELD] -= x[RING_PULLS, at]
        ring[OLDEST] += 1
        at = int(ring[OLDEST]) % size


def remembered_index(p: object, s: State, arm: int, now: float, rng: Generator) -> float:
    """Return the mean of what is remembered plus its radius; inf for a forgotten arm."""
    n = s.extra[PULLS, arm]
    return float(s.extra[TOTAL, arm] / n + now / math.sqrt(n)) if n > 1e-200 else math.inf


class SlidingWindowUCB(Policy, name="sliding-window-ucb"):
    """Play the largest mean + B sqrt(xi log min(t, window) / n), over the last `window` pulls.

    B is the rewards' range, taken as 2 sqrt(D). `window` defaults to 4 sqrt(T log T) for the
    horizon T, and is rounded up to whole batches.

    Source: Garivier and Moulines, "On Upper-Confidence Bound Policies for Switching Bandit
    Problems" (2011).

    >>> from agents import evaluate
    >>> round(evaluate(SlidingWindowUCB(), "BernoulliBandit-v0", runs=10_000, seed=0).mean)
    13
    """

    def __init__(
        self, *, window: int | None = None, xi: float = 0.6, variance: float | None = None
    ) -> None:
        self.window = (
            None
            if window is None
            else check.integer("window", window, low=1, high=check.MAX_HORIZON)
        )
        self.xi, self.variance = check.positive("xi", xi), optional_positive("variance", variance)

    def _plan(self, problem: Problem) -> Plan:
        horizon, sizes = problem.horizon, problem.batch_sizes
        window = self.window or max(1, round(4 * math.sqrt(horizon * math.log(horizon))))
        scale = 2 * math.sqrt(self.xi * self._variance(self.variance, problem))
        columns = max(problem.n_arms, min(len(sizes), window // min(sizes)) + 3)
        return Plan(
            Rule(remembered_index, clock, learn), Constants(scale, window), extra=(6, columns)
        )
