"""KL-UCB, and the Kullback-Leibler divergences that it shares with IMED."""

import math
from typing import NamedTuple

from numpy.random import Generator

from agents.policies import grids
from agents.policies.arm_state import ArmState
from agents.policies.index_policy import unsuitable
from agents.policies.variance_policy import VariancePolicy, modelled_family
from bandit_gym import Problem

GAUSSIAN, BERNOULLI, EXPONENTIAL, POISSON = range(4)
KINDS = {
    "gaussian": GAUSSIAN,
    "bernoulli": BERNOULLI,
    "exponential": EXPONENTIAL,
    "poisson": POISSON,
}
_SUPPORTS = {GAUSSIAN: (-math.inf, math.inf), BERNOULLI: (0, 1)}


class Family(NamedTuple):
    """A reward family, as one of the codes in `KINDS`, with its variance if it is Gaussian."""

    kind: int
    gaussian_variance: float


def log_term(x: float, y: float) -> float:
    """Return x log(x / y), by its limits where either is 0."""
    if x <= 0:
        return 0.0
    return x * math.log(x / y) if y > 0 else math.inf


def divergence(p: Family, mean: float, other: float) -> float:
    """Return the Kullback-Leibler divergence between two arms of a family, given their means."""
    if p.kind == GAUSSIAN:
        return (mean - other) * (mean - other) / (2 * p.gaussian_variance)
    if p.kind == BERNOULLI:
        return log_term(mean, other) + log_term(1 - mean, 1 - other)
    if p.kind == POISSON:
        return other - mean + log_term(mean, other)
    if mean <= 0 or other <= 0:
        return 0.0 if mean == other else math.inf
    return mean / other - 1 - math.log(mean / other)


class FamilyPolicy(VariancePolicy):
    """A policy for the families in `KINDS`. Given `variance`, it treats any arms as Gaussian."""

    @classmethod
    def default_grid(cls, problem: Problem, deviation: float) -> grids.Grid:
        """Return variances for a Gaussian model, and `None` for the family's own model."""
        return grids.assumed_variance(problem, deviation, own_model=True)

    def prepare(self) -> None:
        family = modelled_family(self)
        if family not in KINDS:
            raise unsuitable(
                self, f"it knows {', '.join(KINDS)} arms; give variance= to treat these as Gaussian"
            )
        kind = KINDS[family]
        if kind == GAUSSIAN:
            super().prepare()
        self._family = Family(kind, max(self._variances) if kind == GAUSSIAN else 1.0)
        self.reward_range = _SUPPORTS.get(kind, (0, math.inf))

    def _set_arm_constants(self) -> None:
        # A Gaussian arm's divergence is that of the noisiest arm, times its weight.
        kind, largest = self._family
        for arm in self.arms:
            arm.weight = largest / arm.known_variance if kind == GAUSSIAN else 1.0


def upper_mean(p: Family, mean: float, level: float) -> float:
    """Return the largest q with KL(mean, q) <= level, by Newton's method from a bound above it."""
    if p.kind == GAUSSIAN or level <= 0:
        return mean + math.sqrt(2 * p.gaussian_variance * level)
    if p.kind == EXPONENTIAL:
        return mean * math.exp(log_ratio(level))
    q = mean + level + math.sqrt(level * (level + 2 * mean))
    if p.kind == BERNOULLI:
        if mean >= 1:
            return 1.0
        near_one = 1 - (1 - mean) * math.exp(-level / (1 - mean) - 1)
        q = min(mean + math.sqrt(level / 2), near_one, 1 - 1e-12)
    for _ in range(50):
        variance = q * (1 - q) if p.kind == BERNOULLI else q
        step = (divergence(p, mean, q) - level) * variance / (q - mean) if q > mean else 0.0
        if step < 1e-9 * variance:
            break
        q -= step
    return q


def log_ratio(level: float) -> float:
    """Return the u > 0 at which exp(-u) - 1 + u, the exponential's divergence, equals `level`."""
    u = level + math.sqrt(2 * level)
    for _ in range(50):
        fall = math.expm1(-u)
        step = (level - fall - u) / fall
        u -= step
        if step < 1e-5 * u:
            break
    return u


class KLUCB(FamilyPolicy, name="kl-ucb"):
    """Play the largest q with n KL(mean, q) <= log t.

    For Bernoulli, Gaussian, exponential and Poisson arms; given `variance`, any arms as Gaussian.

    Source: Garivier and Cappé, "The KL-UCB Algorithm for Bounded Stochastic Bandits and Beyond"
    (2011), with c = 0.

    >>> from agents import evaluate
    >>> 7 < evaluate(KLUCB(), "BernoulliBandit-v0", runs=10_000, seed=0).mean < 8
    True
    """

    def time_term_at(self, t: float) -> float:
        return math.log(t)

    def index(self, arm: ArmState, t: float, rng: Generator) -> float:
        return upper_mean(self._family, arm.mean, self.time_term / (arm.weight * arm.pulls))
