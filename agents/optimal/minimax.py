"""The minimax risk and policy for two Gaussian arms, by backward induction.

Take a flat prior on the level, and gaps of +d and -d with equal chance. With k1 and k2 of K batches
played, let tau = k1 k2 / ((k1 + k2) K), and S = tau times the scaled difference of the sample
means. S is a Brownian motion in time tau whose drift is the signed gap. Weighting each cost by the
likelihood ratio exp(±dS - d² tau / 2) removes the drift, so that a step back in time is a plain
Gaussian smoothing. The largest Bayes risk over d is the minimax risk.
"""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager

import numpy as np
from numpy.random import Generator

from agents.optimal.cache import building, cached
from agents.policies.arm_state import ArmState
from agents.policies.index_policy import (
    require_family,
    require_steps,
    unsuitable,
)
from agents.policies.variance_policy import VariancePolicy
from bandit_gym.core import checks as check
from bandit_gym.core.arrays import Floats

MAX_BATCHES = 1000
MAX_GAP = 10.0

_POINTS, _REACH = 1024, 2.5  # S has a standard deviation of at most 1/2
_STEP = 2 * _REACH / _POINTS
_S = (np.arange(_POINTS) + 0.5) * _STEP - _REACH  # symmetric, so that reversing it negates it
_FREQUENCIES = 2 * math.pi * np.fft.rfftfreq(_POINTS, _STEP)
_SEARCH = 8  # about how many inductions find the least favourable gap

_Advance = Callable[[float], None]


def _building(what: str, batches: int, inductions: int = 1) -> AbstractContextManager[_Advance]:
    return building(f"the {what} for {batches:,} batches", inductions * math.comb(batches - 1, 2))


def _backward_induction(batches: int, gap: float, advance: _Advance) -> tuple[float, Floats]:
    """Return the Bayes risk, and for each (k1, k2) the S above which the first arm is played."""
    thresholds = np.zeros((batches + 1, batches + 1))
    if batches <= 2:
        return gap / 2, thresholds
    regret_of_first = gap / (2 * batches) * np.exp(-gap * _S)
    value = np.zeros((batches - 1, _POINTS))  # a row for each k1 from 1, at a given k1 + k2
    for played in range(batches - 1, 1, -1):
        k1 = np.arange(1, played)
        k2 = played - k1
        tau = (k1 * k2 / (played * batches))[:, None]
        rise = (k2 * k2 / (played * (played + 1) * batches))[:, None]
        later = np.fft.irfft(np.fft.rfft(value[1:]) * np.exp(-rise * _FREQUENCIES**2 / 2))
        first = regret_of_first * np.exp(-gap * gap * tau / 2) + later
        second = first[::-1, ::-1]  # swapping the arms swaps k1 and k2, and negates S
        thresholds[k1, k2] = _crossing(first - second)
        value = np.minimum(first, second)
        advance(len(k1))
    start = np.exp(-batches * _S**2)  # the density of S once each arm has had a batch
    return gap / batches + float(value[0] @ start / start.sum()), thresholds


def _crossing(falling: Floats) -> Floats:
    rows, at = np.arange(len(falling)), (falling > 0).sum(axis=1).clip(1, _POINTS - 1)
    before, after = falling[rows, at - 1], falling[rows, at]
    crossing: Floats = _S[at - 1] + _STEP * (before / (before - after)).clip(0, 1)
    return crossing


@cached
def two_point_risk(batches: int, gap: float) -> Floats:
    """Return the Bayes risk at gaps of ±`gap`: a floor under any policy's regret at that gap."""
    with _building(f"Bayes risk at a gap of {gap:g}", batches) as advance:
        return np.array(_backward_induction(batches, gap, advance)[0])


@cached
def least_favourable(batches: int) -> Floats:
    """Return the gap with the largest Bayes risk, and that risk."""
    from scipy.optimize import minimize_scalar

    with _building("minimax risk", batches, _SEARCH) as advance:
        peak = minimize_scalar(
            lambda gap: -_backward_induction(batches, gap, advance)[0],
            bounds=(2, 6),
            options={"xatol": 0.03},
        )
        # With few batches, the forced first two dominate at the edge.
        edge = _backward_induction(batches, MAX_GAP, advance)[0]
    return np.array([peak.x, -peak.fun] if -peak.fun > edge else [MAX_GAP, edge])


@cached
def _minimax_thresholds(batches: int) -> Floats:
    gap = float(least_favourable(batches)[0])
    with _building("minimax table", batches) as advance:
        return _backward_induction(batches, gap, advance)[1]


def minimax_risk(batches: int) -> float:
    """Return the floor under the worst scaled regret over gaps 0 to 10, on two Gaussian arms.

    It holds for every policy that plays `batches` equal batches and doesn't know the level.

    >>> round(minimax_risk(50), 3)
    0.652
    """
    return float(least_favourable(check.integer("batches", batches, low=1, high=MAX_BATCHES))[1])


class Minimax(VariancePolicy, name="minimax"):
    """Play the Bayes policy for the least favourable gap, on two Gaussian arms in equal batches.

    Its worst case meets `minimax_risk` at 50 batches. With 20 or fewer it need not. Its table is
    for one variance, so of two that differ it takes the mean.

    Source: Kolnogorov, "Parallel design of robust control in the stochastic environment" (2012).

    >>> import gymnasium as gym
    >>> from agents import evaluate
    >>> env = gym.make("CloseGaussianBandit-v0", gap=3.25)
    >>> 0.64 < evaluate(Minimax(), env, runs=200_000, seed=0).scaled_mean < 0.66
    True
    """

    def prepare(self) -> None:
        require_family(self, "gaussian")
        if self.problem.n_arms != 2 or len(set(self.problem.batch_sizes)) > 1:
            raise unsuitable(self, "its induction is over two arms and equal batches")
        require_steps(self, MAX_BATCHES)
        super().prepare()

    def start_run(self) -> None:
        variance = sum(arm.known_variance for arm in self.arms) / 2
        self._per_unit = math.sqrt(self.problem.horizon / variance)  # scales a difference of means
        self._thresholds = _minimax_thresholds(len(self.problem.batch_sizes))

    def index(self, arm: ArmState, t: float, rng: Generator) -> float:
        """Return how far S, seen from this arm, is above the threshold for playing it."""
        batches, other = len(self._thresholds) - 1, self.arms[1 - arm.number]
        tau = arm.steps * other.steps / ((arm.steps + other.steps) * batches)
        threshold = self._thresholds[min(int(arm.steps), batches), min(int(other.steps), batches)]
        return float(tau * self._per_unit * (arm.mean - other.mean) - threshold)
