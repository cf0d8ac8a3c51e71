"""Each arm's mean and the variance of one pull, for the table, the chances and the agent.

Means are fitted by least squares, with a level for each period. The verdict pools no variances, and
is in `gaps`.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from agents.advice.cells import ROUNDING, Cells, ratio
from agents.results.statistics import share_curve, t_quantile
from bandit_gym.core.arrays import Flags, Floats

KNOWN = 1e12  # the degrees of freedom of a variance that is not estimated
# The rows contradict their model if they vary this much more, and chance would rarely do that.
_EXCESS, _SIGNIFICANCE = 1.25, 1e-3


@dataclass(frozen=True)
class MeansFit:
    """The arms' fitted means.

    Attributes:
        means: Each arm's mean, over the pulls of all periods; NaN with no pulls.
        levels: What each period adds to every mean.
        errors, degrees: A grid of the cells' residual means, and its degrees of freedom.
        inverse: With several periods, a generalised inverse of the information on the means.
    """

    cells: Cells
    means: Floats
    levels: Floats
    errors: Floats
    degrees: Any = 0
    inverse: Floats | None = None

    @property
    def tried(self) -> Flags:
        return ~np.isnan(self.means)

    def covariance(self, variances: Floats) -> Floats:
        """Return the covariance of the means, given each arm's variance per pull."""
        pulls = self.cells.pulls
        if self.inverse is None:
            return _diagonal(ratio(variances, pulls[..., 0, :]))
        shares, weights = pulls / pulls.sum(-1, keepdims=True), pulls * variances[..., None, :]
        by_arm, by_period = weights.sum(-2), weights.sum(-1, keepdims=True)
        cross, total = _turned(weights) @ shares, pulls.sum((-2, -1), keepdims=True)
        scores = _diagonal(by_arm) - cross - _turned(cross) + _turned(shares * by_period) @ shares
        centred = self.inverse - pulls.sum(-2, keepdims=True) / total @ self.inverse
        with_level = centred @ (by_arm - (by_period * shares).sum(-2))[..., None] / total
        covariance: Floats = centred @ scores @ _turned(centred) + with_level + _turned(with_level)
        return covariance + ratio(by_period.sum(-2, keepdims=True), total**2)


def _turned(matrices: Floats) -> Floats:
    return matrices.swapaxes(-1, -2)


def _diagonal(values: Floats) -> Floats:
    return values[..., None] * np.eye(values.shape[-1])


def fit_means(cells: Cells) -> MeansFit:
    """Return the least-squares fit. The periods must join the played arms."""
    pulls, totals = cells.pulls, cells.totals
    by_arm, sizes = pulls.sum(-2), pulls.sum(-1, keepdims=True)
    if pulls.shape[-2] == 1:
        return MeansFit(
            cells, np.where(by_arm, cells.means, math.nan), 0 * sizes[..., 0], 0 * pulls
        )
    shares, tried = pulls / sizes, by_arm > 0
    level = totals.sum((-2, -1), keepdims=True) / sizes.sum(-2, keepdims=True)
    links = _turned(pulls) @ shares * (1 - np.eye(by_arm.shape[-1]))
    # Only differences are identifiable, so the arm that is linked most is held at 0.
    free = tried & (np.arange(by_arm.shape[-1]) != links.sum(-1).argmax(-1, keepdims=True))
    block = free[..., None] & free[..., None, :]
    inverse = np.linalg.inv((_diagonal(links.sum(-1)) - links) * block + _diagonal(~free)) * block
    above = totals - level * pulls
    effects = (above - above.sum(-1, keepdims=True) * shares).sum(-2, keepdims=True) @ inverse
    effects -= (effects * pulls).sum((-2, -1), keepdims=True) / sizes.sum(-2, keepdims=True)
    levels = (above / sizes - shares * effects).sum(-1, keepdims=True)
    rates = ratio(totals, pulls)
    errors = (rates - level - effects - levels) * (pulls > 0)
    errors[abs(errors) <= ROUNDING * abs(rates).max((-2, -1), keepdims=True)] = 0
    degrees = np.count_nonzero(pulls, axis=(-2, -1)) - pulls.shape[-2] - tried.sum(-1) + 1
    means = np.where(tried, (level + effects)[..., 0, :], math.nan)
    return MeansFit(cells, means, levels[..., 0], errors, degrees, inverse)


@dataclass(frozen=True)
class NoiseModel:
    """The variance of one pull.

    Attributes:
        variance: One figure for all arms, or 0 if it cannot be estimated.
        variances, degrees: A figure for each arm, which errs on the large side, and their degrees
            of freedom.
        excess: The factor by which the rows contradict a binomial or a given variance, or else 1.
    """

    variance: Any
    variances: Floats
    degrees: Any = KNOWN
    excess: Any = 1.0


def fit_noise(fit: MeansFit, binomial: bool, given: float | None) -> NoiseModel:
    """Return the noise model: the given variance, a binomial one, or else the pooled estimate."""
    cells = fit.cells
    if given is not None:
        noise = NoiseModel(given, np.full_like(fit.means, given))
        noise = replace(noise, excess=_excess(fit, noise.variances, counts=False)[0])
    elif binomial:
        noise = _binomial(fit)
    else:
        degrees = cells.degrees.sum(-1) + fit.degrees
        pooled = ratio(cells.squares.sum(-1) + (cells.pulls * fit.errors**2).sum((-2, -1)), degrees)
        noise = NoiseModel(pooled, np.maximum(pooled[..., None], cells.variances), degrees)
    if not cells.has_units:
        return noise
    degrees = cells.cluster_degrees.sum()
    pooled = max(noise.variance, ratio(cells.cluster_variances @ cells.cluster_degrees, degrees))
    variances = np.maximum(noise.variances, cells.cluster_variances).clip(pooled)
    return NoiseModel(pooled * (degrees > 0), variances, degrees)


def _binomial(fit: MeansFit) -> NoiseModel:
    pulls, means = fit.cells.pulls.sum(-2), np.nan_to_num(fit.means)
    rates = (means[..., None, :] + fit.levels[..., None]).clip(0, 1)
    squares = (fit.cells.pulls * rates * (1 - rates)).sum((-2, -1))
    pooled = ratio(squares, (pulls - 1).clip(0).sum(-1))
    smoothed = (means.clip(0, 1) * pulls + 1) / (pulls + 2)
    variances = smoothed * (1 - smoothed)
    excess, degrees = _excess(fit, variances, counts=True)
    widened = excess[..., None] * np.maximum(variances, pooled[..., None])
    widened = np.maximum(widened, fit.cells.variances)
    variances = np.where(excess[..., None] > 1, widened, variances)
    return NoiseModel(excess * pooled, variances, degrees, excess)


def least_variance(pulls: Floats) -> Floats:
    """Return the variance per pull below which a single success would look like an excess."""
    return ratio(1, pulls.clip(4))


def dispersions(cells: Cells, variances: Floats, *, counts: bool) -> Floats:
    """Return how many times more each arm's rows vary within periods than `variances` allow."""
    least = least_variance(cells.cluster_sizes) * counts
    return ratio(cells.cluster_variances, np.maximum(variances, least))


def pooled_dispersion(cells: Cells, variances: Floats, *, counts: bool) -> tuple[Any, Any]:
    """Return the dispersion of all the arms together, with its degrees of freedom."""
    degrees = cells.cluster_degrees
    statistic = (dispersions(cells, variances, counts=counts) * degrees).sum(-1)
    return ratio(statistic, degrees.sum(-1)), degrees.sum(-1)


def is_excess(dispersion: Any, degrees: Any) -> Any:
    """Return whether Pearson's test rejects a model that the data exceed by this factor."""
    from scipy.special import chdtrc

    return (dispersion > _EXCESS) & (chdtrc(degrees, dispersion * degrees) < _SIGNIFICANCE)


def _excess(fit: MeansFit, variances: Floats, *, counts: bool) -> tuple[Any, Any]:
    """Return the excess within or between periods, with its degrees of freedom, or 1 and KNOWN."""
    cells = fit.cells
    within = pooled_dispersion(cells, variances, counts=counts)
    expected = variances[..., None, :]
    if counts:
        rates = ratio(cells.totals.sum(-1, keepdims=True), cells.pulls.sum(-1, keepdims=True))
        expected = np.maximum(expected, rates * (1 - rates)).clip(least_variance(cells.pulls))
    between = (cells.pulls * fit.errors**2 / expected).sum((-2, -1))
    excess, degrees = np.ones_like(between), np.full_like(between, KNOWN)
    for dispersion, count in (within, (ratio(between, fit.degrees), fit.degrees)):
        worse = is_excess(dispersion, count) & (dispersion > excess)
        excess, degrees = np.where(worse, dispersion, excess), np.where(worse, count, degrees)
    return excess, degrees


def confidence_intervals(fit: MeansFit, noise: NoiseModel, binomial: bool) -> Floats:
    """Return the low and the high ends of each arm's plain 95% interval."""
    from scipy.special import stdtrit

    cells = fit.cells
    pulls, means, z = cells.pulls[0], fit.means, t_quantile(math.inf)
    variances, degrees = noise.variances, noise.degrees
    if fit.inverse is not None:
        errors = np.diag(fit.covariance(variances))
    elif binomial and noise.excess == 1:
        if cells.has_units:  # Korn and Graubard's effective number of pulls
            design = ratio(cells.cluster_variances, means * (1 - means)).clip(1)
            pulls = pulls / design * (z / stdtrit(cells.cluster_degrees, 0.975)) ** 2
        wilson = share_curve(np.arange(len(pulls)), means * pulls, pulls)
        return np.array([wilson.low, wilson.high])
    else:
        if cells.has_units:
            variances = np.maximum(cells.variances, cells.cluster_variances)
            degrees = cells.cluster_degrees
        elif not binomial and degrees < KNOWN:
            variances, degrees = cells.variances, cells.degrees
        errors = ratio(variances, pulls)
    margins = stdtrit(degrees, 0.975) * np.sqrt(np.where(errors > 0, errors, math.nan))
    return np.array([means - margins, means + margins])
