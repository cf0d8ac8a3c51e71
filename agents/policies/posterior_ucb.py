"""Posterior UCB, an upper confidence bound that is told the prior and the pulls that are left."""

import math

import numpy as np
from numpy.random import Generator

from agents.policies import grids
from agents.policies.arm_state import ArmState
from agents.policies.base import optional_positive
from agents.policies.index_policy import IndexPolicy
from agents.policies.reward_scales import (
    ANSCOMBE,
    BINARY,
    CONSTANT,
    COUNTS,
    OWN_SCALE,
    SQUARED,
    conjugate_prior,
)
from bandit_gym import Problem
from bandit_gym.core import checks as check

# Only low rewards make a policy give up on the best arm, and these families have short lower tails.
# So they need this share of the usual exploration: without a prior, and with one.
_SHARE_OF_C = {"exponential": (0.5, 1.0), "gamma": (0.5, 1.0), "pareto": (0.25, 0.5)}
_SLACK = 1.5  # times the distance to the prior's upper end, which the bonus stays under


class PosteriorUCB(IndexPolicy, name="posterior-ucb"):
    """Play the largest posterior mean + sqrt(c D log(1 + L / (sqrt(K) (4 n + 6 b))) / n).

    The told prior counts as the conjugate one with its mean and variance, and n is an arm's pulls
    plus those that the prior is worth. With no prior, each arm is tried first. D is the arm's
    variance, K the number of arms, b the mean batch and L the pulls left after this batch.

    Where the variance follows the mean, the bonus is added on the scale that makes it constant. It
    levels off near the largest mean that can occur. With `variance`, all arms count as Gaussian.

    >>> from agents import evaluate
    >>> round(evaluate(PosteriorUCB(), "BernoulliBandit-v0", runs=10_000, seed=0).mean)
    5
    """

    c: float = 1.75
    variance: float | None = None

    _work = 4

    def __post_init__(self) -> None:
        self.c = check.positive("c", self.c)
        self.variance = optional_positive("variance", self.variance)

    @classmethod
    def default_grid(cls, problem: Problem, deviation: float) -> grids.Grid:
        missing = {} if problem.family in OWN_SCALE else grids.missing_variance(problem, deviation)
        # Regret is flat near the default, and values that tie take the most runs to tell apart.
        return {"c": [0.2, 0.45, 0.9, 1.25, 1.75, 2.5, 3.5, 6.0, 10.0], **missing}

    def prepare(self) -> None:
        problem = self.problem
        family = problem.family if self.variance is None else "gaussian"
        self._choose_model(family)
        self._c = self.c * _SHARE_OF_C.get(family or "", (1, 1))[bool(problem.prior)]
        self.opening_rounds = 0 if problem.prior else 1
        self._ends = np.cumsum(problem.batch_sizes, dtype=float)
        self._batch = problem.horizon / len(self._ends)
        self._wait = 2 * problem.delay  # steps: the pulls counted lag, and so will this reward

    def _choose_model(self, family: str | None) -> None:
        problem, prior = self.problem, self.problem.prior or {}
        self._ceiling = prior.get("high", 1.0 if family == "bernoulli" else math.inf)
        self._top_angle = math.asin(math.sqrt(self._ceiling)) if family == "bernoulli" else 0.0
        self._kind, self._cube = CONSTANT, 1 / 3  # a third of a pull's deviation over its mean
        if family in ("bernoulli", "poisson"):
            self._kind = BINARY if family == "bernoulli" else COUNTS
            self.reward_range = (0, 1 if family == "bernoulli" else math.inf)
        elif family == "exponential" and (prior or not problem.variance):
            self._kind, self.reward_range = SQUARED, (0, math.inf)
        else:
            self.assume_variance(self.variance)
            if family in ("gamma", "pareto") and "high" in prior:  # the variance is that at the top
                self._kind, self.reward_range = SQUARED, (0, math.inf)
                self._cube = math.sqrt(self._variances[0]) / prior["high"] / 3

    def start_run(self) -> None:
        prior = self.problem.prior
        for arm in self.arms:
            arm.deviation = math.sqrt(arm.known_variance) if self._kind == CONSTANT else 1.0
            arm.prior_pulls = arm.prior_total = arm.added_pulls = 0.0
            arm.worth = arm.level = arm.damping = 0.0
            if prior:
                spread = 3 * self._cube if self._kind == SQUARED else arm.deviation
                centre, arm.prior_pulls = conjugate_prior(prior, self._kind, spread)
                arm.prior_total = arm.prior_pulls * centre
                self.learn(arm, 0.0, 0.0)
            elif self._kind in (BINARY, COUNTS):
                arm.prior_total = ANSCOMBE
                arm.added_pulls = 2 * ANSCOMBE * (self._kind == BINARY)

    def time_term_at(self, t: float) -> float:
        step = min(int(np.searchsorted(self._ends, t)) + self._wait, len(self._ends) - 1)
        left: float = self._ends[-1] - self._ends[step]
        return left / math.sqrt(self.problem.n_arms)

    def learn(self, arm: ArmState, reward: float, pulls: float) -> None:
        arm.worth = arm.prior_pulls + arm.pulls
        mean = (arm.prior_total + arm.total) / (arm.worth + arm.added_pulls)
        if self._kind == BINARY:
            arm.level, arm.deviation = math.sqrt(mean), math.sqrt(max(1 - mean, 0.0))
            angle = math.asin(arm.level)
            room = 2 * min(_SLACK * (self._top_angle - angle), math.pi / 2 - angle)
        elif self._kind == COUNTS:
            arm.level = 2 * math.sqrt(mean)
            room = _SLACK * (2 * math.sqrt(self._ceiling) - arm.level)
        elif self._kind == SQUARED:
            arm.level = mean
            room = _SLACK * (1 - (mean / self._ceiling) ** (1 / 3)) / self._cube
        else:
            arm.level = mean
            room = _SLACK * (self._ceiling - mean) / arm.deviation
        room = max(room, 0.0)
        arm.damping = 1 / (room * room + 0.25 / arm.worth)

    def index(self, arm: ArmState, t: float, rng: Generator) -> float:
        n = arm.worth + arm.awaited * self._batch
        level = self._c * math.log(1 + self.time_term / (4 * n + 6 * self._batch))
        z = math.sqrt(level / (n + level * arm.damping))
        if self._kind == CONSTANT:
            return arm.level + z * arm.deviation
        if self._kind == BINARY:  # sin(asin(sqrt(mean)) + atan(z / 2))^2, up to a right angle
            if z * arm.level > 2 * arm.deviation:
                return 1.0
            return (2 * arm.level + z * arm.deviation) ** 2 / (4 + z * z)
        if self._kind == COUNTS:
            return (arm.level + z) ** 2 / 4
        return arm.level / max(1 - z * self._cube, 0.01) ** 3
