"""Kalman UCB, which follows drifting means with a Kalman filter for each arm."""

import math

from numpy.random import Generator

from agents.policies import grids
from agents.policies.arm_state import ArmState
from agents.policies.base import optional_positive
from agents.policies.index_policy import IndexPolicy
from agents.policies.reward_scales import CONSTANT, conjugate_prior
from bandit_gym import Problem
from bandit_gym.core import checks as check

# Where means jump, assume this many jumps in a run, between means that vary as much as one pull.
_JUMPS = 3
_ENDING = 5  # of the pulls left, one in this many at most counts as lookahead


def _drift_for_jumps(variance: float, horizon: int) -> float:
    """Return the drift of a walk that goes as far in a run as the assumed jumps do."""
    return math.sqrt(2 * _JUMPS * variance / horizon)


class KalmanUCB(IndexPolicy, name="kalman-ucb"):
    """Play the largest m + c P / sqrt(P + D / n), from each arm's Kalman mean m and variance P.

    The bonus is c deviations of the change that n more pulls would make to m, where
    1 / n = 1 / `lookahead` + 5 / (the pulls left). With no lookahead it is near c sqrt(P) until the
    run nears its end. Rewards count as Gaussian with the told variance D, which is 1/4 for
    Bernoulli arms. A batch is one measurement, and pulls that await their rewards lower P. With no
    prior, each arm is tried first.

    Args:
        drift: The deviation of each mean's walk, for each pull of any arm. By default it is the
            problem's, or sqrt(6 D / horizon) where the means jump.
        reversion: The rate per pull at which each mean returns to the average of all. By default
            it is 0, or 3 / horizon where the means jump.

    >>> from agents import evaluate
    >>> 130 < evaluate(KalmanUCB(), "DriftingBandit-v0", runs=1000, seed=0).mean < 155
    True
    """

    c: float = 2.0
    drift: float | None = None
    reversion: float | None = None
    lookahead: int | None = None
    variance: float | None = None

    def __post_init__(self) -> None:
        self.c = check.number("c", self.c, low=0)
        if self.drift is not None:
            self.drift = check.number("drift", self.drift, low=0)
        if self.reversion is not None:
            self.reversion = check.number("reversion", self.reversion, low=0, high=1)
        if self.lookahead is not None:
            self.lookahead = check.integer(
                "lookahead", self.lookahead, low=1, high=check.MAX_HORIZON
            )
        self.variance = optional_positive("variance", self.variance)

    @classmethod
    def default_grid(cls, problem: Problem, deviation: float) -> grids.Grid:
        """Return bonuses to try, and where the means jump, drifts and rates of reversion too."""
        grid: grids.Grid = {"c": grids.log_spaced(0.5, 5), "lookahead": [1, None]}
        if problem.drift is None:
            drift = _drift_for_jumps(deviation**2, problem.horizon)
            rate = min(_JUMPS / problem.horizon, 0.1)
            grid["c"] = grids.log_spaced(0.5, 5, 7)
            grid["drift"] = grids.log_spaced(drift / 3, drift * 3, 4)
            grid["reversion"] = [0.0, *grids.log_spaced(rate / 2, rate * 8, 3)]
        return grid | grids.missing_variance(problem, deviation)

    def prepare(self) -> None:
        problem = self.problem
        self.assume_variance(self.variance)
        drift, rate = problem.drift, 0.0
        if drift is None:
            drift = _drift_for_jumps(max(self._variances), problem.horizon)
            rate = _JUMPS / problem.horizon
        self._growth = (drift if self.drift is None else self.drift) ** 2
        self._rate = rate if self.reversion is None else self.reversion
        self._per_lookahead = 1 / (self.lookahead or math.inf)
        self._batch = problem.horizon / len(problem.batch_sizes)
        self.opening_rounds = 0 if problem.prior else 1

    def start_run(self) -> None:
        self._aged_pulls, self._kept, self._added = 0.0, 1.0, 0.0
        for arm in self.arms:
            arm.estimate, arm.uncertainty = 0.0, math.inf  # m and P
            if prior := self.problem.prior:
                arm.estimate, worth = conjugate_prior(prior, CONSTANT, 1.0)
                arm.uncertainty = 1 / worth

    def time_term_at(self, t: float) -> float:
        return self._per_lookahead + _ENDING / max(self.problem.horizon + 1 - t, 1.0)

    def learn(self, arm: ArmState, reward: float, pulls: float) -> None:
        noise = arm.known_variance / pulls
        gain = 1 / (1 + noise / arm.uncertainty)
        arm.estimate += gain * (reward / pulls - arm.estimate)
        arm.uncertainty = gain * noise
        self._age(pulls)

    def index(self, arm: ArmState, t: float, rng: Generator) -> float:
        uncertainty = arm.uncertainty
        if arm.awaited:
            uncertainty /= 1 + uncertainty * arm.awaited * self._batch / arm.known_variance
        change = uncertainty / math.sqrt(uncertainty + arm.known_variance * self.time_term)
        return arm.estimate + self.c * change

    def _age(self, pulls: float) -> None:
        """Move every filter on by these pulls, as an Ornstein-Uhlenbeck process would go."""
        if pulls != self._aged_pulls:
            decay = self._rate * pulls
            self._aged_pulls, self._kept = pulls, math.exp(-decay)
            share = -math.expm1(-2 * decay) / (2 * decay) if decay else 1.0
            self._added = self._growth * pulls * share
        kept, total, known = self._kept, 0.0, 0
        for arm in self.arms:
            if arm.uncertainty < math.inf:
                total, known = total + arm.estimate, known + 1
        pulled_back = (1 - kept) * total / known
        for arm in self.arms:
            if arm.uncertainty < math.inf:
                arm.estimate = kept * arm.estimate + pulled_back
                arm.uncertainty = kept * kept * arm.uncertainty + self._added
