"""Whether the leader is the best arm, and each arm's chance of being best and expected loss.

The stopping rule rests on confidence sequences, which are intervals that hold after every number of
pulls at once. The chances and the losses are posterior figures. Throughout this module, a larger
mean is better.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from agents.advice.model import MeansFit, NoiseModel, fit_means, fit_noise
from agents.policies.chances import chances_of_best
from bandit_gym.core.arrays import Floats, Ints
from bandit_gym.data import Rewards

# The weight of the mixture's prior, in pulls. It may not depend on the data. A small one costs
# little: a range is within a third of the tightest from 10 pulls to a million.
RHO = 10.0
_HALVINGS = 48
_MANY_DEGREES = 200  # past these, the variance is as good as known
_MANY_ARMS = 500
_DRAWS, _STRATA = 2**14, 256
_STEPS = np.linspace(-8, 8, 257)  # in standard deviations


@dataclass(frozen=True)
class GapBounds:
    """Bounds on how far each arm trails the leader. The leader's own are NaN."""

    leader: int | None
    low: Floats
    high: Floats

    @property
    def winner(self) -> int | None:
        """The leader if every other arm is ruled out, and otherwise None."""
        return None if (self.low <= 0).any() else self.leader


@dataclass(frozen=True)
class Analysis:
    """What the rewards show, whichever agent allocates the next batch.

    If the rows vary too much for a given variance, that is set aside, and `excess_over_given` is
    the factor by which they exceed it.
    """

    family: str
    fit: MeansFit
    noise: NoiseModel
    gaps: GapBounds
    excess_over_given: float | None


def analyse(
    history: Rewards, family: str, variance: float | None, confidence: float, n_arms: int
) -> Analysis:
    """Return the fitted model and the bounds on the gaps.

    `n_arms` counts the withdrawn arms too, since the data may have decided which those are.
    """
    fit = fit_means(history)
    noise = fit_noise(fit, family, variance)
    if excess_over_given := noise.excess if variance else None:
        noise = fit_noise(fit, family, None)
    gaps = _gap_bounds(fit, noise, 1 - confidence, n_arms)
    return Analysis(family, fit, noise, gaps, excess_over_given)


def _gap_bounds(fit: MeansFit, noise: NoiseModel, alpha: float, n_arms: int) -> GapBounds:
    """Return bounds on the gaps that all hold at once, with a chance of at least 1 - `alpha`."""
    low, high = np.full((2, len(fit.means)), [[-math.inf], [math.inf]])
    if not fit.tried.any():
        return GapBounds(None, low, high)
    leader = int(np.nanargmax(fit.means))
    if noise.variances is not None and fit.inverse is not None:
        # Each pair gets its part of alpha; half of that under a variance that is only estimated.
        pairs = math.comb(n_arms, 2) * (1 if noise.source == "given" else 2)
        low, high = _within_periods(fit, noise, leader, alpha / pairs)
    elif noise.variances is not None:
        if noise.binomial:
            least, most = binomial_range(fit.totals[0], fit.pulls[0], alpha / n_arms)
        else:
            variances, pulls = noise.variances[0], fit.pulls[0]
            margins = normal_margin(variances, pulls, alpha / n_arms, degrees=noise.degrees)
            least, most = np.nan_to_num(fit.means) + np.array([-margins, margins])
        low, high = least[leader] - most, most[leader] - least
    low[leader] = high[leader] = math.nan
    return GapBounds(leader, low, high)


def _within_periods(
    fit: MeansFit, noise: NoiseModel, leader: int, alpha: float
) -> tuple[Floats, Floats]:
    """Return bounds from differences within periods. Weights n1 n2 / (n1 + n2) act as pulls."""
    assert noise.variances is not None
    pulls, first = fit.pulls, np.s_[:, [leader]]
    divisors = pulls.clip(1)
    weights = pulls * pulls[first] / (pulls + pulls[first]).clip(1)
    means, errors, total = fit.totals / divisors, noise.variances / divisors, weights.sum(0)
    shares = weights / np.where(total, total, 1)
    gaps = (shares * (means[first] - means)).sum(0)
    variance = (shares * weights * (errors[first] + errors)).sum(0)
    if noise.binomial or noise.excess:
        # Rates may stray from period to period by less than the test for an excess can find.
        scatter = shares * weights * (means[first] - means - gaps) ** 2
        variance = np.maximum(variance, (scatter / (1 - shares).clip(1e-9)).sum(0))
    if noise.degrees < math.inf and not fit.history.rewards.min() < 0 < fit.history.rewards.max():
        # Amounts such as sales scatter less when they happen to be low, and a gap's scatter is
        # mostly that of its smaller arm. So scale it up to the level that equal arms would have.
        equal = shares * (fit.totals[first] + fit.totals) / (pulls[first] + pulls).clip(1)
        met = shares * weights * (means[first] / divisors[first] + means / divisors)
        ratios = np.divide(equal.sum(0), met.sum(0), out=np.ones_like(gaps), where=met.any(0))
        variance *= ratios.clip(1) * ratios.clip(1, 3)  # with the level's square, up to a point
    margins = normal_margin(variance, total, alpha, degrees=noise.degrees)
    return gaps - margins, gaps + margins


def normal_margin(
    variance: Any, pulls: Any, alpha: float, *, degrees: float = math.inf, rho: float = RHO
) -> Floats:
    """Return the half-width of Robbins' normal mixture.

    A variance that is estimated with finite `degrees` of freedom is integrated out, as in Lai's
    mixture for the t statistic. The margin is infinite until those suffice.

    >>> normal_margin(1, np.array([10, 100, 1000]), 0.05, rho=100).round(6).tolist()
    [2.587557, 0.365639, 0.096064]
    """
    pulls = np.asarray(pulls, np.float64)
    prior_weight = rho / (pulls + rho)
    threshold = -np.log(prior_weight * alpha**2)
    if degrees == math.inf:
        top, bottom = threshold, pulls * (pulls / (pulls + rho))
    else:
        growth = np.expm1(threshold / (degrees + 1))
        top, bottom = degrees * growth, pulls * (1 - (1 + growth) * prior_weight)
    squared = np.full(np.broadcast(variance, pulls).shape, math.inf)
    margin: Floats = np.sqrt(np.divide(variance * top, bottom, out=squared, where=bottom > 0))
    return margin


def binomial_range(successes: Any, pulls: Any, alpha: float) -> tuple[Floats, Floats]:
    """Return the ends of the p that have (n + 1) C(n, s) p^s (1 - p)^(n - s) > alpha.

    >>> np.round(binomial_range(30, 100, 0.05), 6).tolist()
    [0.169446, 0.457246]
    """
    from scipy.special import betaln, xlog1py, xlogy

    # The upper end for the successes is 1 less the lower end for the failures.
    hits = np.array([successes, pulls - successes], np.float64)
    misses = hits[::-1]
    least = math.log(alpha) + betaln(hits + 1, misses + 1)
    low, step = np.zeros_like(hits), hits / np.maximum(pulls, 1)
    for _ in range(_HALVINGS):
        step /= 2
        middle = low + step
        low = np.where(xlogy(hits, middle) + xlog1py(misses, -middle) > least, low, middle)
    return low[0], 1 - low[1]


def chances_and_losses(fit: MeansFit, noise: NoiseModel) -> tuple[Floats, Floats]:
    """Return the tried arms' chances of being best and losses per pull, under flat priors."""
    chances, losses = np.full((2, len(fit.means)), math.nan)
    tried = fit.tried
    if noise.variances is None or tried.sum() < 2:
        return chances, losses
    pulls, means = fit.pulls[0, tried], fit.means[tried]
    if fit.inverse is not None:
        covariance = fit.covariance(noise.variances)[np.ix_(tried, tried)]
        found: Any = _correlated(means - means.max(), covariance, noise.degrees)
    elif noise.binomial:
        found = _beta(fit.totals[0, tried] + 1, pulls - fit.totals[0, tried] + 1)
    else:
        deviations = np.sqrt(noise.variances[0, tried] / pulls)
        scales, weights = _scales(noise.degrees, 16 if len(means) <= _MANY_ARMS else 4)
        parts = [_normal(means - means.max(), scale * deviations) for scale in scales]
        found = np.average(parts, 0, weights)
    chances[tried], losses[tried] = found
    return chances, losses


def _scales(degrees: float, count: int) -> tuple[Floats, Floats]:
    """Return a quadrature over the true deviation, as a multiple of the estimated one."""
    from scipy.special import chdtri

    if degrees > _MANY_DEGREES:
        return np.ones(1), np.ones(1)
    nodes, weights = np.polynomial.legendre.leggauss(count)
    # The fourth power packs the nodes towards the large deviations, which decide small chances.
    roots = (nodes + 1) / 2
    return np.sqrt(degrees / chdtri(degrees, 1 - roots**4)), weights * roots**3


def _normal(means: Floats, deviations: Floats) -> tuple[Floats, Floats]:
    from scipy.special import ndtr

    def below(x: Floats, arms: Any) -> Any:
        return ndtr((x[:, None] - means[arms]) / deviations[arms])

    return chances_of_best(means, deviations), _losses(means, deviations, below)


def _beta(alphas: Floats, betas: Floats) -> tuple[Floats, Floats]:
    from scipy.special import betainc

    def below(x: Floats, arms: Any) -> Any:
        return betainc(alphas[arms], betas[arms], x[:, None].clip(0, 1))

    means = alphas / (alphas + betas)
    reaches = 2 * np.sqrt(means * (1 - means) / (alphas + betas + 1))  # twice, for the skew
    return chances_of_best(alphas, betas, beta=True), _losses(means, reaches, below)


def _losses(means: Floats, deviations: Floats, below: Any) -> Floats:
    """Return each arm's expected loss, given their distribution function `below`.

    The leader's is the integral over x of P(it is below x and another arm is above x).
    """
    leader, tops = means.argmax(), means + _STEPS[-1] * deviations
    own = means[leader] + _STEPS * deviations[leader]
    rivals = (tops > own[0]) & (np.arange(len(means)) != leader)
    x = np.union1d(own, np.linspace(own[0], tops.max(), len(_STEPS)))
    chance = below(x, [leader])[:, 0] * (1 - below(x, rivals).prod(1))
    losses: Floats = np.trapezoid(chance, x) + (means[leader] - means)
    return losses


def _correlated(means: Floats, covariance: Floats, degrees: float) -> tuple[Floats, Floats]:
    """Return the chances and the losses of correlated means, from fixed quasi-random draws."""
    from scipy.special import chdtri

    values, vectors = np.linalg.eigh(covariance)
    strata, normals = _draws(len(means))
    errors = vectors * np.sqrt(values.clip(0)) @ normals
    if degrees <= _MANY_DEGREES:
        errors *= np.sqrt(degrees / chdtri(degrees, (np.arange(_STRATA) + 0.5) / _STRATA))[strata]
    draws = means[:, None] + errors
    tops = draws.max(0)
    wins = np.count_nonzero(draws == tops, axis=1)
    return wins / wins.sum(), tops.mean() - draws.mean(1)


@lru_cache(maxsize=1)
def _draws(n_arms: int) -> tuple[Ints, Floats]:
    """Return a stratum of the deviation for each draw, and a row of normals for each arm."""
    from scipy.special import ndtri
    from scipy.stats import qmc

    points = qmc.Sobol(n_arms + 1, seed=0).random(_DRAWS).T.copy()
    return (points[0] * _STRATA).astype(np.int64), ndtri(points[1:].clip(1e-12))
