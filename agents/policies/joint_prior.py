"""`JointPrior`, a law of all the arms' means together, and the posteriors that follow from it.

The functions that update and read a posterior run as they are, and compiled. They change arrays in
place, and each inner loop runs along a row.
"""

import math
from dataclasses import dataclass

import numpy as np

from bandit_gym.core.arrays import Floats

FINITE, PARTICLES, NORMAL = "finite", "particles", "normal"
_NEGLIGIBLE = -30.0  # a log weight, against the largest, under which an instance is left out
_LEAST_MEAN = 1e-12  # so that a reward that no instance allows leaves their weights in order


@dataclass(frozen=True, eq=False, repr=False)
class JointPrior:
    """Instances with their chances, or one normal law.

    Attributes:
        model: `"finite"`, `"particles"` or `"normal"`.
        means: (instances, arms). A normal law has one row, which is its mean.
        chances: Each row's chance.
        root: (rank, arms), such that `root.T @ root` is the covariance. Instances have no rows.
    """

    model: str
    means: Floats
    chances: Floats
    root: Floats

    def __repr__(self) -> str:
        if self.model == NORMAL:
            return f"<normal of rank {len(self.root)}>"
        return f"<{len(self.means):,} {'instances' if self.model == FINITE else PARTICLES}>"

    def moments(self) -> tuple[Floats, Floats]:
        """Return the mean and the variance of each arm's mean."""
        centre = self.chances @ self.means
        return centre, self.chances @ (self.means - centre) ** 2 + (self.root**2).sum(axis=0)


def noise_variances(family: str | None, centre: Floats, variance: Floats) -> Floats:
    """Return each arm's average variance of one pull, in a family where the mean fixes it."""
    squares = centre**2 + variance
    by_family = {"bernoulli": centre - squares, "poisson": centre, "exponential": squares}
    noise: Floats = np.maximum(by_family[family or ""], _LEAST_MEAN * (squares.max() or 1.0))
    return noise


def likelihood_terms(family: str | None, means: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """Return a and b, by arm and instance, such that n pulls paying x have log-likelihood ax - bn.

    Any other family counts as Gaussian, with the variances `noise`.
    """
    if family == "bernoulli":
        chances = means.clip(_LEAST_MEAN, 1 - _LEAST_MEAN)
        slopes, costs = np.log(chances / (1 - chances)), -np.log1p(-chances)
    elif family == "poisson":
        slopes, costs = np.log(means.clip(_LEAST_MEAN)), means
    elif family == "exponential":
        slopes, costs = -1 / means, np.log(means)
    else:  # against the first instance, so that a high common level is not squared
        slopes = (means - means[0]) / noise
        costs = slopes * (means + means[0]) / 2
    return slopes.T.copy(), costs.T.copy()


def reweigh(
    logs: Floats, weights: Floats, slopes: Floats, costs: Floats, reward: float, pulls: float
) -> None:
    """Apply Bayes' rule to the instances' log weights, and make `weights` their chances."""
    top = -math.inf
    for at in range(len(logs)):
        logs[at] += slopes[at] * reward - costs[at] * pulls
        top = logs[at] if logs[at] > top else top
    total = 0.0
    for at in range(len(logs)):
        logs[at] -= top
        weights[at] = math.exp(logs[at]) if logs[at] > _NEGLIGIBLE else 0.0
        total += weights[at]
    for at in range(len(logs)):
        weights[at] /= total


def condition(
    centre: Floats, rows: Floats, rank: int, gains: Floats, arm: int, seen: float, noise: float
) -> None:
    """Condition a normal law on one noisy sight of an arm's mean, by Potter's square-root filter.

    The first `rank` rows are the root of the covariance, which may be singular. Any others are
    draws from the law, less its mean, and they stay so. `gains` is working memory.
    """
    for other in range(len(centre)):
        gains[other] = 0.0
    for row in range(rank):
        own = rows[row, arm]
        for other in range(len(centre)):
            gains[other] += own * rows[row, other]
    total = gains[arm] + noise
    surprise = (seen - centre[arm]) / total
    for other in range(len(centre)):
        centre[other] += gains[other] * surprise
    shrink = 1 / (total + math.sqrt(total * noise))
    for row in range(len(rows)):
        own = shrink * rows[row, arm]
        for other in range(len(centre)):
            rows[row, other] -= own * gains[other]
