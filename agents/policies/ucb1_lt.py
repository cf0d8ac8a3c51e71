"""UCB1-LT, an upper confidence bound for rewards with light tails."""

import math
from typing import NamedTuple

from numpy.random import Generator

from agents.policies import grids
from agents.policies.arm_state import ArmState
from agents.policies.base import optional_positive
from agents.policies.index_policy import IndexPolicy, unsuitable
from bandit_gym import Problem, arms
from bandit_gym.bounds import ROUNDING
from bandit_gym.core import checks as check


class TailConstants(NamedTuple):
    """The constants of UCB1-LT: the arms' zeta and u0, and the weights of its two indices."""

    zeta: float
    u0: float
    a1: float
    a2: float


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


def shortfall(problem: Problem, p: TailConstants) -> str | None:
    """Return a warning that names the constants below what Theorem 1 needs, or None."""
    needs = {"zeta": least_zeta(problem, p.u0), "a1": 8 * p.zeta, "a2": p.a1 / (p.zeta * p.u0)}
    short = [
        f"{name}={getattr(p, name):g} is below {need:g}"
        for name, need in needs.items()
        if getattr(p, name) < need * ROUNDING
    ]
    return f"{' and '.join(short)}, so the Liu–Zhao bound no longer holds" if short else None


class UCB1LT(IndexPolicy, name="ucb1-lt"):
    """Play the largest mean + sqrt(a1 log t / n), or mean + a2 log t / n while n is small.

    `zeta` and `u0` default to the problem's. Given `u0` alone, zeta is recomputed where the family
    and variance determine it. `a1` and `a2` default to the least that the regret bound allows,
    8 zeta and a1 / (zeta u0). Smaller constants play, with a warning.

    Source: Liu and Zhao, "Extended UCB Policy for Multi-Armed Bandit with Light-Tailed Reward
    Distributions", figure 1.

    >>> import gymnasium as gym
    >>> from agents import evaluate
    >>> env = gym.make("LightTailedBandit-v0", means=[1, 0.7, 0.4], horizon=10_000)
    >>> 475 < evaluate(UCB1LT(zeta=2, u0=0.25), env, runs=1000, seed=0).mean < 490
    True
    """

    zeta: float | None = None
    u0: float | None = None
    a1: float | None = None
    a2: float | None = None

    def __post_init__(self) -> None:
        self.zeta = optional_positive("zeta", self.zeta)
        self.a1 = optional_positive("a1", self.a1)
        self.u0 = None if self.u0 is None else check.number("u0", self.u0, above=0, infinite=True)
        self.a2 = None if self.a2 is None else check.number("a2", self.a2, low=0)

    @classmethod
    def default_grid(cls, problem: Problem, deviation: float) -> grids.Grid:
        return {"a1": grids.variances(deviation)}

    def prepare(self) -> None:
        p = constants_for(self, self.problem)
        self._a1, self._ratio, self._threshold = p.a1, p.a2 / p.a1, p.zeta * p.u0
        self._sub_gaussian = p.u0 == math.inf
        self._caveat = shortfall(self.problem, p)

    def start_run(self) -> None:
        for arm in self.arms:
            arm.inverse_root = 0.0

    def learn(self, arm: ArmState, reward: float, pulls: float) -> None:
        arm.inverse_root = 1 / math.sqrt(arm.pulls)

    def time_term_at(self, t: float) -> float:
        return math.sqrt(self._a1 * math.log(t))

    def index(self, arm: ArmState, t: float, rng: Generator) -> float:
        """Return index (8) while its radius is under zeta u0, and otherwise (9): a2 log t / n."""
        radius = self.time_term * arm.inverse_root
        if self._sub_gaussian:  # the test below always passes, and costs a fifth of the speed
            return arm.mean + radius
        return arm.mean + (radius if radius < self._threshold else self._ratio * radius * radius)


def constants_for(policy: UCB1LT, problem: Problem) -> TailConstants:
    """Return the constants that the policy uses on this problem, or raise if some are unknown."""
    u0 = policy.u0 or problem.u0
    if u0 is None:
        raise unsuitable(
            policy,
            "its arms have no known tail constants, and have none at all if their tails are "
            "heavy; give zeta= and u0= to play anyway",
        )
    zeta = policy.zeta or (problem.zeta if u0 == problem.u0 else zeta_at(problem, u0))
    if not zeta:
        raise unsuitable(policy, f"its family and variance don't fix zeta at u0={u0}; give zeta=")
    a1 = policy.a1 or 8 * zeta
    return TailConstants(zeta, u0, a1, a1 / (zeta * u0) if policy.a2 is None else policy.a2)
