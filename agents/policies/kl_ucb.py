"""KL-UCB."""

import math

from numpy.random import Generator

from agents.policies.arm_state import ArmState
from agents.policies.divergence import (
    BERNOULLI,
    EXPONENTIAL,
    GAUSSIAN,
    Family,
    FamilyPolicy,
    divergence,
)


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
    """Solve exp(-u) - 1 + u = level for u > 0: the exponential's divergence, convex in u."""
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
    >>> round(evaluate(KLUCB(), "BernoulliBandit-v0", runs=10_000, seed=0).mean)
    8
    """

    def time_term_at(self, t: float) -> float:
        return math.log(t)

    def index(self, arm: ArmState, t: float, rng: Generator) -> float:
        return upper_mean(self._family, arm.mean, self.time_term / arm.pulls)
