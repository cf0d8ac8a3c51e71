"""How much one pull varies, and whether the rows bear that out."""

import math
from dataclasses import dataclass

import numpy as np

from agents.advice.fitting import Fit, fit_of, merged
from agents.results.statistics import share_curve, t_quantile
from bandit_gym.core.arrays import Floats

# The rows contradict their model if they vary this much more, and chance would rarely do that.
_EXCESS, _RARELY = 1.25, 1e-3


@dataclass(frozen=True)
class Noise:
    """The variance of one pull.

    Attributes:
        source: `"given"`, `"pooled"`, `"bound"`, or None if nothing is known.
        variance: One figure for all arms.
        variances: A figure for each cell of the fit's grids, which errs on the large side.
        degrees: The degrees of freedom of `variances`; infinite unless the rows' scatter gave them.
        binomial: Whether the rows can be taken as counts of independent successes.
        excess: If the rows contradict a binomial or a given variance, the factor by which.
    """

    source: str | None = None
    variance: float | None = None
    variances: Floats | None = None
    degrees: float = math.inf
    binomial: bool = False
    excess: float | None = None


def noise_of(fit: Fit, family: str, given: float | None) -> Noise:
    if given is not None:
        variances = np.full_like(fit.pulls, given)
        return Noise("given", given, variances, excess=_excess(fit, variances))
    if family == "bernoulli":
        return _binomial(fit)
    if not (degrees := round(fit.degrees.sum())) or not fit.squares.any():
        return Noise()
    pooled = float(fit.squares.sum() / degrees)
    return Noise("pooled", pooled, _at_least(np.full_like(fit.pulls, pooled), fit), degrees)


def intervals_of(fit: Fit, noise: Noise) -> Floats:
    """Return each arm's plain 95% interval, as a row of low and high."""
    pulls, margins = fit.pulls[0], np.full_like(fit.means, math.nan)
    if noise.variances is None:
        pass
    elif fit.inverse is not None:
        margins = t_quantile(noise.degrees) * np.sqrt(np.diag(fit.covariance(noise.variances)))
    elif noise.binomial:
        intervals = np.full((len(pulls), 2), math.nan)
        for arm in np.flatnonzero(pulls):
            count = int(pulls[arm])
            wilson = share_curve(np.array([count]), fit.totals[0, [arm]], count)
            intervals[arm] = wilson.low[0], wilson.high[0]
        return intervals
    elif noise.source == "given" or noise.excess:
        margins = t_quantile(noise.degrees) * np.sqrt(noise.variances[0] / pulls.clip(1))
    else:
        for arm in np.flatnonzero(fit.squares):
            degrees = fit.degrees[arm]
            margins[arm] = t_quantile(degrees) * math.sqrt(fit.squares[arm] / degrees / pulls[arm])
    return np.column_stack([fit.means - margins, fit.means + margins])


def _binomial(fit: Fit) -> Noise:
    rates = np.nan_to_num(fit.means + fit.levels[:, None]).clip(0, 1)
    variances = rates * (1 - rates)
    squares, degrees = (fit.pulls * variances).sum(), (fit.pulls.sum(0) - 1).clip(0).sum()
    variance = float(squares / degrees) if squares and degrees else None
    if fit.inverse is not None:
        # What equal arms would have, as in the Mantel-Haenszel test, where that is more.
        sizes, hits = fit.pulls.sum(1, keepdims=True), fit.totals.sum(1, keepdims=True)
        variances = np.maximum(variances, hits * (sizes - hits) / (sizes * (sizes - 1)))
        variances = variances.clip(1 / (sizes.sum() + 4))
        if not fit.seen.batched:  # single pulls can stray only in their sums
            fit = fit_of(merged(fit))
    if (excess := _excess(fit, variances, counts=True)) is None:
        source = "bound" if variance is None else "pooled"
        return Noise(source, variance or 0.25, variances, binomial=True)
    widened = _at_least(excess * np.maximum(variances, variance or 0), fit)
    pooled = excess * (variance or 0.25)
    return Noise("pooled", pooled, widened, round(fit.degrees.sum()), excess=excess)


def _at_least(variances: Floats, fit: Fit) -> Floats:
    """An arm that scatters more than the others keeps its own variance."""
    own = fit.squares / np.where(fit.degrees > 1e-6, fit.degrees, math.inf)
    return np.maximum(variances, own)


def _excess(fit: Fit, variances: Floats, *, counts: bool = False) -> float | None:
    """Return Pearson's statistic over its degrees of freedom, if it refutes the variances."""
    from scipy.special import chdtrc

    if not (degrees := round(fit.degrees.sum())):
        return None
    pulls, expected = fit.seen.pulls, variances[fit.row_periods, fit.seen.arms]
    if counts:  # one success where few are due is no surprise
        expected = np.maximum(expected, np.minimum(1 / pulls, 0.25))
    excess = float(np.mean(pulls * fit.errors**2 / expected)) * len(pulls) / degrees
    return excess if excess > _EXCESS and chdtrc(degrees, excess * degrees) < _RARELY else None
