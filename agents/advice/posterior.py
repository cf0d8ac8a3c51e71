"""Posterior figures: each arm's chance of being best, and the expected loss of choosing it now."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from agents.advice.model import MeansFit, NoiseModel
from agents.policies.posterior_split import chances_of_best
from bandit_gym.core.arrays import Floats, Ints

_MANY_DEGREES = 200  # past these, the variance is as good as known
_MANY_ARMS = 500
_DRAWS, _STRATA = 2**14, 256
_STEPS = np.linspace(-8, 8, 257)  # in standard deviations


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
