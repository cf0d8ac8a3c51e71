"""Estimates means and gaps for any reward family, on a scale where one pull's variance is 1."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from bandit_gym import Problem
from bandit_gym.core.arrays import Floats, Ints

# How a family's variance follows its mean m.
CONSTANT, BINARY, COUNTS, SQUARED = range(4)  # not at all; as m (1 - m); as m; as m^2
SKEWED = 4  # taken as constant, with an exponential's skew
_KINDS = {
    "bernoulli": BINARY,
    "poisson": COUNTS,
    **dict.fromkeys(("exponential", "gamma", "pareto"), SQUARED),
}
_OUTLIERS = {"student-t": 1.0, "pareto": 1.0, "laplace": 0.4}
OWN_SCALE = ("bernoulli", "exponential", "poisson")  # their mean alone fixes their variance
ANSCOMBE = 0.375  # added to a count where there is no prior, so that 0 does not look certain
# Only low rewards make a policy give up on the best arm. This is the share of an exponential's
# variance that is left when its values under the mean are mirrored about it.
_DOWNWARD = 2 - 4 / math.e
_TINY = 1e-100


class Facts(NamedTuple):
    """What a problem tells of its rewards, as numbers or as arrays by run or by arm.

    Attributes:
        deviation: That of one pull; for `SQUARED`, at the mean `anchor`.
        anchor: NaN where the problem does not tell it, and the best estimate stands in.
        outliers: From 0 for light tails to 1 for heavy ones.
        floored: Whether no reward falls far under its mean, as on Pareto arms.
        centre, weight: The prior's mean, and its worth in pulls, which is 0 without one.
        ceiling: The largest mean that can occur, or NaN.
    """

    n_arms: Any
    horizon: Any
    kind: Any
    deviation: Any
    anchor: Any
    outliers: Any
    floored: Any
    centre: Any
    weight: Any
    ceiling: Any


def has_scale(problem: Problem) -> bool:
    """Return whether it tells a variance, or its family's variance follows from the mean."""
    return problem.variance is not None or problem.family in OWN_SCALE


def facts_of(problem: Problem) -> Facts:
    """Return what the features may know of a problem.

    With fixed exponential or Poisson means, the variance would tell the best one. So Poisson arms
    go without it. Exponential ones use it as UCB does: it only scales differences between means.
    """
    family, prior = problem.family or "", problem.prior or {}
    kind, outliers = _KINDS.get(family, CONSTANT), _OUTLIERS.get(family, 0.0)
    spread = 1.0 if family in OWN_SCALE else math.sqrt(problem.variance or _TINY)
    ceiling = prior.get("high", 1.0 if kind == BINARY else math.nan)
    anchor = spread if family == "exponential" else ceiling if kind == SQUARED else math.nan
    if family == "exponential" and not prior:
        if problem.variance:
            kind, spread = SKEWED, math.sqrt(_DOWNWARD * problem.variance)
        else:
            outliers = 1.0  # errors in units of an estimated scale have heavy tails
    centre = weight = 0.0
    if prior:
        level = _moments(prior)[0] if math.isnan(anchor) else anchor
        centre, weight = conjugate_prior(prior, kind, spread / level if kind == SQUARED else spread)
    tails = outliers, float(family == "pareto")
    return Facts(
        problem.n_arms, problem.horizon, kind, spread, anchor, *tails, centre, weight, ceiling
    )


def relative_variances(problem: Problem) -> Floats:
    """Return each arm's variance over the largest, or 1 where it is untold or follows the mean."""
    if problem.variances is None or not problem.variance or problem.family in _KINDS:
        return np.ones(problem.n_arms)
    return np.maximum(np.divide(problem.variances, problem.variance), 1e-30)


def conjugate_prior(prior: Mapping[str, float], kind: int, spread: float) -> tuple[float, float]:
    """Return a prior's mean, and the pulls that a conjugate one of its mean and variance is worth.

    `spread` is the deviation of one pull; for `SQUARED`, that over its mean.

    >>> conjugate_prior({"mean": 3.0, "std": 0.5}, CONSTANT, 1.0)
    (3.0, 4.0)
    """
    centre, variance = _moments(prior)
    binary, squared = centre * (1 - centre) - variance, (centre**2 + variance) * spread**2
    noise = (spread**2, binary, centre, squared)[kind]
    return centre, min(max(noise / max(variance, 1e-300), 1e-200), 1e18)


def _moments(prior: Mapping[str, float]) -> tuple[float, float]:
    if "std" in prior:
        return prior["mean"], prior["std"] ** 2
    if "alpha" in prior:
        mean = prior["alpha"] / (size := prior["alpha"] + prior["beta"])
        return mean, mean * (1 - mean) / (size + 1)
    return (prior["low"] + prior["high"]) / 2, (prior["high"] - prior["low"]) ** 2 / 12


def estimates(facts: Facts, pulls: Any, totals: Any) -> tuple[Floats, Floats]:
    """Return each arm's estimated mean, and how many pulls that is worth.

    A prior acts as its conjugate one of the same mean and variance would. Without one, Anscombe's
    3/8 keeps counts of 0 from looking certain, and a skewed mean, which is usually low, is raised.
    """
    no_prior = facts.weight == 0
    added = ANSCOMBE * (no_prior & ((facts.kind == BINARY) | (facts.kind == COUNTS)))
    worth = pulls + facts.weight
    size = worth + 2 * added * (facts.kind == BINARY) - 0.4 * (no_prior & (facts.kind == SQUARED))
    return (totals + added + facts.weight * facts.centre) / np.where(size > 0, size, 1), worth


def leaders(facts: Facts, pulls: Any, totals: Floats, uniforms: Floats) -> Ints:
    """Return each run's arm with the highest estimate. `uniforms`, from 0 to 1, break ties."""
    mean, worth = estimates(facts, pulls, totals)
    mean = np.where(worth > 0, mean, -np.inf)
    arms: Ints = np.where(mean == mean.max(axis=1, keepdims=True), uniforms, -1).argmax(axis=1)
    return arms


def deviation_at(facts: Facts, mean: Floats) -> Floats:
    """Return the deviation of one pull of the best arm, if this is its mean."""
    size = np.maximum(mean, _TINY)
    scaled = facts.deviation * np.where(np.isnan(facts.anchor), 1, size / facts.anchor)
    binary = np.sqrt(size * np.maximum(1 - size, _TINY))
    return _by_kind(facts.kind, facts.deviation, binary, np.sqrt(size), scaled, facts.deviation)


def skew_at(facts: Facts, mean: Floats, spread: Floats) -> Floats:
    """Return the skewness of one pull that has this mean and deviation."""
    squared = 2 * spread / np.maximum(mean, _TINY)
    return _by_kind(facts.kind, 0.0, (1 - 2 * mean) / spread, 1 / spread, squared, 2.0)


def stabilized_gap(kind: Any, mean: Floats, best: Floats, spread: Floats) -> Floats:
    """Return how far `mean` is under `best`, where one pull has a variance of 1 at every mean.

    That is the gap after a variance-stabilizing transform. `spread` is the deviation at `best`. The
    cube root is Wilson and Hilferty's: it leaves a gamma variable nearly normal, unlike the log.
    """
    gap: Floats = (best - mean) / spread
    for each in (BINARY, COUNTS, SQUARED):
        if (at := np.flatnonzero(kind == each)).size:
            low, high = np.maximum(mean[at], 0), np.maximum(best[at], _TINY)
            if each == BINARY:
                low, high = np.sqrt(low.clip(0, 1)), np.sqrt(high.clip(0, 1))
                gap[at] = 2 * (np.arcsin(high) - np.arcsin(low))
            elif each == COUNTS:
                gap[at] = 2 * (np.sqrt(high) - np.sqrt(low))
            else:
                gap[at] = 3 * (1 - np.cbrt(low / high)) * high / spread[at]
    return gap


def _by_kind(kind: Any, *values: Any) -> Floats:
    chosen: Floats = np.choose(np.asarray(kind, np.intp), values)
    return chosen
