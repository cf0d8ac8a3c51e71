"""Deterministic sequencing of exploration and exploitation, for light and for heavy tails.

A fixed schedule says how many pulls should have explored by time t. While fewer have, the arms are
played in turn. Otherwise the best mean of the exploring pulls alone is played. A batch explores or
exploits as a whole.

Source: Vakili, Liu and Zhao, "Deterministic Sequencing of Exploration and Exploitation for
Multi-Armed Bandit Problems" (2013).
"""

import math
from typing import NamedTuple

from numpy.random import Generator

from agents.policies.base import Policy, optional_positive
from agents.policies.rule import Plan, Rule, State, largest, least
from bandit_gym import Problem
from bandit_gym.core import checks as check

PULLS, TOTAL, TALLY = range(3)  # the rows of `extra`: two of exploration per arm, and then
EXPLORED, PLAYED = range(2)  # the pulls that explored, and all pulls


class Schedule(NamedTuple):
    """Explore `weight` t^`power` pulls in all; with no power, `weight` log t of each arm."""

    n_arms: int
    weight: float  # 0 stands for one that grows slowly
    power: float


def due(p: Schedule, t: float) -> float:
    if p.power:
        return max(p.weight * math.pow(t, p.power), 1.0 * p.n_arms)
    weight = p.weight if p.weight else math.log(1 + math.log(t))
    return p.n_arms * max(1.0 * math.ceil(min(weight * math.log(t), 1e15)), 1.0)


def learn(p: Schedule, s: State, arm: int, reward: float, pulls: int) -> None:
    tally = s.extra[TALLY]
    if tally[EXPLORED] < due(p, tally[PLAYED] + 1) or not s.extra[PULLS, arm]:
        tally[EXPLORED] += pulls
        s.extra[PULLS, arm] += pulls
        s.extra[TOTAL, arm] += reward
        s.width[arm] = s.extra[TOTAL, arm] / s.extra[PULLS, arm]
    tally[PLAYED] += pulls


def index(p: Schedule, s: State, arm: int, now: float, rng: Generator) -> float:
    return float(s.width[arm])


def choose(p: Schedule, s: State, now: float, rng: Generator) -> int:
    return least(s.extra[PULLS]) if s.extra[TALLY, EXPLORED] < now else largest(p, s, now, rng)


def plan_for(schedule: Schedule) -> Plan:
    return Plan(Rule(index, due, learn, choose), schedule, extra=(3, schedule.n_arms))


class DSEE(Policy, name="dsee"):
    """For light tails: explore each arm ceil(w log t) times by time t.

    Given `gap`, a lower bound on the best arm's lead, w is the least that gives logarithmic regret:
    2 zeta / min(gap / 2, zeta u0)^2. Given neither, w = log(1 + log t), which grows for ever.

    Source: Vakili, Liu and Zhao (2013).

    >>> from agents import evaluate
    >>> round(evaluate(DSEE(), "BernoulliBandit-v0", runs=10_000, seed=0).mean)
    16
    """

    def __init__(self, *, w: float | None = None, gap: float | None = None) -> None:
        self.w, self.gap = optional_positive("w", w), optional_positive("gap", gap)
        if w is not None:
            check.absent("with w", gap=gap)

    def _plan(self, problem: Problem) -> Plan:
        w = self.w or 0.0
        if self.gap is not None:
            if not problem.zeta or not problem.u0:
                raise self._unsuitable("gap= needs tail constants; give w=, or use HeavyDSEE")
            w = 2 * problem.zeta / min(self.gap / 2, problem.zeta * problem.u0) ** 2
        return plan_for(Schedule(problem.n_arms, w, 0.0))


class HeavyDSEE(Policy, name="heavy-dsee"):
    """For a finite moment of order p = `moment`: explore v t^(1 / p) pulls in all by time t.

    Past p = 2 the power is 1 / (1 + p / 2). `v` defaults to the number of arms.

    Source: Vakili, Liu and Zhao (2013).

    >>> from agents import evaluate
    >>> round(evaluate(HeavyDSEE(), "BernoulliBandit-v0", runs=10_000, seed=0).mean)
    19
    """

    def __init__(self, *, moment: float = 2.0, v: float | None = None) -> None:
        self.moment, self.v = check.number("moment", moment, above=1), optional_positive("v", v)

    def _plan(self, problem: Problem) -> Plan:
        power = 1 / min(self.moment, 1 + self.moment / 2)
        return plan_for(Schedule(problem.n_arms, self.v or 1.0 * problem.n_arms, power))
