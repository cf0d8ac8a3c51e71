"""Robust UCB, with the median of means."""

import math
from typing import NamedTuple

from numpy.random import Generator

from agents.policies.base import Policy, optional_positive
from agents.policies.rule import Plan, Rule, State
from bandit_gym import Problem
from bandit_gym.core import checks as check

# Each arm's row of `extra` holds the blocks behind its estimate, and then running sums of its step
# means, from 0. One more row is for sorting.
BLOCKS, LENGTH, SUMS = range(3)


class Constants(NamedTuple):
    scale: float
    power: float


def clock(p: Constants, t: float) -> float:
    return 1 + 16 * math.log(t)  # 8 log(e^(1/8) / delta), with delta = t^-2


def learn(p: Constants, s: State, arm: int, reward: float, pulls: int) -> None:
    at = SUMS + int(s.steps[arm])
    if at < s.extra.shape[1]:
        s.extra[arm, at] = s.extra[arm, at - 1] + reward / pulls


def median_of_means(s: State, arm: int, blocks: int, length: int) -> float:
    sums, ordered = s.extra[arm], s.extra[len(s.mean)]
    for block in range(blocks):
        mean = (sums[SUMS + (block + 1) * length] - sums[SUMS + block * length]) / length
        at = block
        while at and ordered[at - 1] > mean:
            ordered[at] = ordered[at - 1]
            at -= 1
        ordered[at] = mean
    return float(ordered[(blocks - 1) // 2] + ordered[blocks // 2]) / 2


def index(p: Constants, s: State, arm: int, now: float, rng: Generator) -> float:
    steps = min(int(s.steps[arm]), s.extra.shape[1] - SUMS - 1)
    blocks = max(min(int(now), steps // 2), 1)
    if blocks != s.extra[arm, BLOCKS] or steps // blocks != s.extra[arm, LENGTH]:
        s.extra[arm, BLOCKS], s.extra[arm, LENGTH] = blocks, steps // blocks
        s.width[arm] = median_of_means(s, arm, blocks, steps // blocks)
    return float(s.width[arm] + p.scale * math.pow(2 * now / s.pulls[arm], p.power))


class RobustUCB(Policy, name="robust-ucb"):
    """Play the largest median of means + c (12 v)^(1/p) (16 log(e^(1/8) t^2) / n)^(1 - 1/p).

    `moment` is p, over 1 and up to 2. `bound` is v >= E|X - mean|^p, and follows from the variance
    where there is one. Blocks are made of whole steps. The paper's c = 1 has its guarantee, but
    explores nearly evenly for many thousands of pulls; c = 0.02 suits short runs.

    Source: Bubeck, Cesa-Bianchi and Lugosi, "Bandits with heavy tail" (2013).

    >>> from agents import evaluate
    >>> round(evaluate(RobustUCB(c=0.02), "BernoulliBandit-v0", runs=10_000, seed=0).mean)
    7
    """

    def __init__(self, *, moment: float = 2.0, bound: float | None = None, c: float = 1.0) -> None:
        self.moment = check.number("moment", moment, above=1, high=2)
        self.bound, self.c = optional_positive("bound", bound), check.number("c", c, low=0)

    def _plan(self, problem: Problem) -> Plan:
        if not self.bound and not problem.variance:
            raise self._unsuitable("it has no variance; give a finite moment= and its bound=")
        self._require_steps(problem, 10**8 // (problem.n_arms + 1))
        bound = self.bound or (problem.variance or 0) ** (self.moment / 2)
        p = Constants(self.c * (12 * bound) ** (1 / self.moment), 1 - 1 / self.moment)
        shape = (problem.n_arms + 1, SUMS + 1 + len(problem.batch_sizes))
        return Plan(Rule(index, clock, learn), p, extra=shape)
