"""Turns drawn instances into the joint priors that could describe them."""

import heapq

import numpy as np

from agents.policies.base import UnsuitableError
from agents.policies.joint_prior import FINITE, NORMAL, PARTICLES, JointPrior
from bandit_gym.core.arrays import Floats

MODELS = (FINITE, PARTICLES, NORMAL)

_DRAWS_PER_INSTANCE = 10  # on average, so that an instance as likely as the rest is seldom missed
_LEAST_KEPT = 0.9  # of the draws' variance, for particles to be worth a trial
_ROUNDING = 1e-12  # of the largest eigenvalue


def priors_for(draws: Floats, model: str | None, particles: int) -> list[JointPrior]:
    """Return the prior of this model, or with no model those that are worth a trial."""
    if model == NORMAL:
        return [normal_prior(draws)]
    if model == PARTICLES:
        return [particle_prior(draws, particles)]
    finite = finite_prior(draws)
    if len(finite.means) * _DRAWS_PER_INSTANCE <= len(draws):
        return [finite]
    if model == FINITE:
        raise UnsuitableError(
            f"the finite model needs {_DRAWS_PER_INSTANCE} draws for each instance, and "
            f"{len(finite.means):,} of the {len(draws):,} draws differ; raise draws, or leave "
            "out model"
        )
    normal, few = normal_prior(draws), particle_prior(draws, particles)
    enough = few.moments()[1].sum() >= _LEAST_KEPT * normal.moments()[1].sum()
    return [normal, few] if enough else [normal]


def finite_prior(draws: Floats) -> JointPrior:
    """Return each distinct instance, with its share of the draws."""
    means, counts = np.unique(draws, axis=0, return_counts=True)
    return JointPrior(FINITE, means, counts / len(draws), np.zeros((0, draws.shape[1])))


def normal_prior(draws: Floats) -> JointPrior:
    """Return the normal law with the draws' mean and covariance, which may be singular."""
    values, vectors = np.linalg.eigh(np.cov(draws, rowvar=False))
    kept = values > _ROUNDING * values.max()
    root = (vectors[:, kept] * np.sqrt(values[kept])).T.copy()
    return JointPrior(NORMAL, draws.mean(axis=0, keepdims=True), np.ones(1), root)


def particle_prior(draws: Floats, count: int) -> JointPrior:
    """Return the centres of at most `count` groups of like draws, with their shares of the draws.

    The group with the most squared error is cut in two, at the mean of its most varied arm, until
    there are enough. Such particles cover the law more evenly than as many draws would.
    """
    groups = [(0.0, 0, draws)]  # a heap; the number in the middle settles ties
    for cut in range(1, count):
        group = groups[0][2]
        means = group[:, group.var(axis=0).argmax()]
        above = means > means.mean()
        if above.all() or not above.any():
            break
        heapq.heappop(groups)
        for side, part in enumerate((group[above], group[~above])):
            heapq.heappush(groups, (-len(part) * part.var(axis=0).sum(), 2 * cut + side, part))
    centres = np.array([group.mean(axis=0) for _, _, group in groups])
    shares = np.array([len(group) / len(draws) for _, _, group in groups])
    return JointPrior(PARTICLES, centres, shares, np.zeros((0, draws.shape[1])))
