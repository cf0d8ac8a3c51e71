"""UCB1-LT."""

import math
from typing import NamedTuple

from numpy.random import Generator

from agents.policies.base import Policy, optional_positive
from agents.policies.rule import Plan, Rule, State, inverse_root
from bandit_gym import Problem, arms
from bandit_gym.bounds import ROUNDING
from bandit_gym.core import checks as check


class Constants(NamedTuple):
    zeta: float
    u0: float
    a1: float
    a2: float


def clock(p: Constants, t: float) -> float:
    return math.sqrt(p.a1 * math.log(t))


def index(p: Constants, s: State, arm: int, now: float, rng: Generator) -> float:
    """Index (8) while its radius is under zeta u0, and otherwise (9): a2 log t / n."""
    radius = now * s.width[arm]
    linear = p.a2 / p.a1 * radius * radius
    return float(s.mean[arm] + (radius if radius < p.zeta * p.u0 else linear))


def zeta_at(problem: Problem, u0: float) -> float | None:
    """Return zeta on [-u0, u0] where the family and the variance determine it."""
    variance = problem.variance or 0.0
    match problem.family if variance else None:
        case "bernoulli":
            return 0.25
        case "gaussian":
            return arms.Gaussian(0, variance=variance, u0=u0).zeta
        case "uniform":
            return arms.Uniform(0, scale=math.sqrt(3 * variance), u0=u0).zeta
        case "exponential":
            return arms.Exponential(math.sqrt(variance), u0=u0).zeta
        case "laplace":
            return arms.Laplace(0, scale=math.sqrt(variance / 2), u0=u0).zeta
        case "poisson":
            return arms.Poisson(variance, u0=u0).zeta
    return None


def least_zeta(problem: Problem, u0: float) -> float:
    """Return the zeta below which the theorem is known not to apply."""
    try:
        exact = zeta_at(problem, u0)
    except ValueError:  # the moment-generating function is infinite at u0
        return math.inf
    if problem.family in ("student-t", "pareto"):
        return math.inf
    if problem.zeta is None or problem.u0 is None:
        return exact or problem.variance or 0.0
    if u0 > problem.u0:
        return exact or problem.zeta
    return problem.zeta if u0 == problem.u0 else min(problem.zeta, exact or problem.variance or 0)


def shortfall(problem: Problem, p: Constants) -> str | None:
    """Say which constants are below what Theorem 1 needs."""
    needs = {"zeta": least_zeta(problem, p.u0), "a1": 8 * p.zeta, "a2": p.a1 / (p.zeta * p.u0)}
    short = [
        f"{name}={getattr(p, name):g} is below {need:g}"
        for name, need in needs.items()
        if getattr(p, name) < need * ROUNDING
    ]
    return f"{' and '.join(short)}, so the regret bound (10) no longer holds" if short else None


class UCB1LT(Policy, name="ucb1-lt"):
    """UCB1 for light tails: mean + sqrt(a1 log t / n), or mean + a2 log t / n while n is small.

    `zeta` and `u0` default to the problem's. Given `u0` alone, zeta is recomputed where the family
    and variance determine it. `a1` and `a2` default to the least that the regret bound allows,
    8 zeta and a1 / (zeta u0). Smaller constants play, with a warning.

    Source: Liu and Zhao, "Extended UCB Policy for Multi-Armed Bandit with Light-Tailed Reward
    Distributions", figure 1.

    >>> import gymnasium as gym
    >>> from agents import evaluate
    >>> env = gym.make("LightTailedBandit-v0", means=[1, 0.7, 0.4], horizon=10_000)
    >>> round(evaluate(UCB1LT(zeta=2, u0=0.25), env, runs=1000, seed=0).mean, -1)
    480.0
    """

    def __init__(
        self,
        *,
        zeta: float | None = None,
        u0: float | None = None,
        a1: float | None = None,
        a2: float | None = None,
    ) -> None:
        self.zeta = optional_positive("zeta", zeta)
        self.u0 = None if u0 is None else check.number("u0", u0, above=0, infinite=True)
        self.a1 = optional_positive("a1", a1)
        self.a2 = None if a2 is None else check.number("a2", a2, low=0)

    def _plan(self, problem: Problem) -> Plan:
        u0 = self.u0 or problem.u0
        if u0 is None:
            raise self._unsuitable(
                "its arms have no known tail constants, and have none at all if their tails are "
                "heavy; give zeta= and u0= to play anyway"
            )
        zeta = self.zeta or (problem.zeta if u0 == problem.u0 else zeta_at(problem, u0))
        if not zeta:
            raise self._unsuitable(f"its family and variance don't fix zeta at u0={u0}; give zeta=")
        a1 = self.a1 or 8 * zeta
        p = Constants(zeta, u0, a1, a1 / (zeta * u0) if self.a2 is None else self.a2)
        return Plan(Rule(index, clock, inverse_root), p, warning=shortfall(problem, p))
