"""Each arm's chance of being best and its expected loss, under flat priors."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from agents.advice.model import MeansFit, fit_noise
from agents.policies.chances import chances_of_best
from bandit_gym.core.arrays import Floats, Ints

_MANY_DEGREES = 200  # past these, the variance is as good as known
_MANY_ARMS = 500
_DRAWS, _STRATA = 2**14, 256
_STEPS = np.linspace(-8, 8, 257)  # in standard deviations


def chances_and_losses(
    fit: MeansFit, binomial: bool, given: float | None, sign: int
) -> tuple[Floats, Floats]:
    """Return the tried arms' chances of being best, and their losses per pull."""
    chances, losses = np.full((2, len(fit.means)), math.nan)
    tried, noise = fit.tried, fit_noise(fit, binomial, given)
    if given is not None and noise.excess > 1:
        given, noise = None, fit_noise(fit, binomial, None)
    if not (noise.degrees and noise.variances[tried].all()) or tried.sum() < 2:
        return chances, losses
    pulls, means = fit.cells.pulls[0, tried], sign * fit.means[tried]
    if fit.inverse is not None:
        covariance = fit.covariance(noise.variances)[np.ix_(tried, tried)]
        found: Any = drawn_chances_and_losses(means, covariance, noise.degrees, _DRAWS)
    elif binomial and given is None and noise.excess == 1 and not fit.cells.has_units:
        hits = fit.cells.totals[0, tried]
        found = _beta(*(hits + 1, pulls - hits + 1)[::sign])
    else:
        deviations = np.sqrt(noise.variances[tried] / pulls)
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


def drawn_chances_and_losses(
    means: Floats, covariance: Floats, degrees: Any, count: int
) -> tuple[Floats, Floats]:
    """Return the chances and the losses of correlated means, from fixed quasi-random draws."""
    from scipy.special import chdtri

    values, vectors = np.linalg.eigh(covariance)
    strata, normals = _draws(means.shape[-1], count)
    # The symmetric root is the same on every machine, which the vectors' signs are not.
    errors = vectors * np.sqrt(values.clip(0))[..., None, :] @ vectors.swapaxes(-1, -2) @ normals
    degrees = np.broadcast_to(degrees, means.shape[:-1])
    if (few := degrees <= _MANY_DEGREES).any():
        distinct, which = np.unique(degrees[few].clip(1), return_inverse=True)
        squares = chdtri(distinct[:, None], (np.arange(_STRATA) + 0.5) / _STRATA)
        errors[few] *= np.sqrt(distinct[:, None] / squares)[which][:, None, strata]
    draws = (means - means.max(-1, keepdims=True))[..., None] + errors
    tops = draws.max(-2, keepdims=True)
    wins = np.count_nonzero(draws == tops, axis=-1)
    return wins / wins.sum(-1, keepdims=True), tops.mean(-1) - draws.mean(-1)


@lru_cache(maxsize=1)
def _draws(n_arms: int, count: int) -> tuple[Ints, Floats]:
    """Return a stratum of the deviation for each draw, and a row of normals for each arm."""
    from scipy.special import ndtri
    from scipy.stats import qmc

    points = qmc.Sobol(n_arms + 1, seed=0).random(count).T.copy()
    return (points[0] * _STRATA).astype(np.int64), ndtri(points[1:].clip(1e-12))
