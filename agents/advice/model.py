"""The statistical model of the rewards: each arm's mean, and the variance of one pull.

Means are fitted by least squares, with a level for each period if there are periods.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from agents.results.statistics import share_curve, t_quantile
from bandit_gym.core.arrays import Flags, Floats, Ints
from bandit_gym.data import Rewards
from bandit_gym.data.reading import option, shown

MAX_ARMS = 200  # with periods
MAX_CELLS = 5 * 10**6  # periods times arms
# The rows contradict their model if they vary this much more, and chance would rarely do that.
_EXCESS, _SIGNIFICANCE = 1.25, 1e-3


class IncomparableError(ValueError):
    """Raised when the periods do not let the arms be compared."""


@dataclass(frozen=True)
class MeansFit:
    """The arms' fitted means, with the residuals.

    A grid has a row for each period, or just one, and a column for each arm.

    Attributes:
        history: The rows that count. A period with one arm compares nothing, and is left out.
        pulls, totals: Grids of the pulls and of the summed rewards.
        means: Each arm's mean, over the pulls of all periods; NaN with no pulls.
        levels: What each period adds to every mean.
        errors: The residual of each row's mean per pull.
        squares, degrees: Each arm's squared errors per pull, and its degrees of freedom.
        inverse: With periods, the inverse of the information on the differences of the means.
    """

    history: Rewards
    pulls: Floats
    totals: Floats
    means: Floats
    levels: Floats
    errors: Floats
    squares: Floats
    degrees: Floats
    inverse: Floats | None = None

    @property
    def tried(self) -> Flags:
        return ~np.isnan(self.means)

    def covariance(self, variances: Floats) -> Floats:
        """Return the covariance of the means within periods, given a grid of variances per pull."""
        assert self.inverse is not None
        shares, weights = self.pulls / self.pulls.sum(1, keepdims=True), self.pulls * variances
        cross, total = weights.T @ shares, self.pulls.sum()
        scores = np.diag(weights.sum(0)) - cross - cross.T + shares.T * weights.sum(1) @ shares
        centred = self.inverse - self.pulls.sum(0) / total @ self.inverse
        with_level = centred @ (weights.sum(0) - weights.sum(1) @ shares) / total
        covariance: Floats = centred @ scores @ centred.T + with_level + with_level[:, None]
        return covariance + float(weights.sum() / total**2)


def fit_means(history: Rewards) -> MeansFit:
    """Return the least-squares fit, within periods if the history has any that arms share."""
    if history.periods is None or not len(history.arms):
        return _plain(replace(history, periods=None))
    n_arms, n_periods = len(history.names), history.periods.max() + 1
    if n_arms > MAX_ARMS or n_periods * n_arms > MAX_CELLS:
        raise IncomparableError(
            f"{option('period_column')} is limited to {MAX_ARMS} arms, and {MAX_CELLS:,} periods "
            f"times arms; the data has {n_arms:,} and {n_periods:,} periods"
        )
    shared = np.count_nonzero(period_sums(history, history.pulls), axis=1) > 1
    if shared.any():
        return _within_periods(history.only(shared[history.periods]))
    if np.ptp(history.arms) == 0:
        return _plain(replace(history, periods=None))
    raise IncomparableError(
        "no period has two arms, so none can be compared within one. Name longer periods with "
        f"{option('period_column')}, or leave it out"
    )


def period_sums(history: Rewards, values: Floats | Ints) -> Floats:
    """Return the sum of the rows' values for each period and arm."""
    if history.periods is None:
        return history.by_arm(values)[None]
    width = len(history.names)
    size = (history.periods.max(initial=0) + 1) * width
    sums = np.bincount(history.periods * width + history.arms, values, size)
    return sums.astype(np.float64).reshape(-1, width)


def _merged(fit: MeansFit) -> Rewards:
    """Return the rows with one for each arm in each period."""
    periods, arms = np.nonzero(fit.pulls)
    pulls = fit.pulls[periods, arms].astype(np.int64)
    return Rewards(fit.history.names, arms, fit.totals[periods, arms], pulls, periods=periods)


def _plain(history: Rewards) -> MeansFit:
    pulls, totals = period_sums(history, history.pulls), period_sums(history, history.rewards)
    means = totals[0] / np.where(pulls[0], pulls[0], math.nan)
    errors = history.rewards / history.pulls - means[history.arms]
    errors[abs(errors) <= 1e-12 * abs(means[history.arms])] = 0  # mere rounding error
    squares, degrees = history.by_arm(history.pulls * errors**2), (history.by_arm(None) - 1).clip(0)
    return MeansFit(history, pulls, totals, means, np.zeros(1), errors, squares, degrees)


def _within_periods(history: Rewards) -> MeansFit:
    assert history.periods is not None
    pulls, totals = period_sums(history, history.pulls), period_sums(history, history.rewards)
    sizes, tried = pulls.sum(1), pulls.sum(0) > 0
    shares, level = pulls / sizes[:, None], totals.sum() / sizes.sum()
    links = (pulls.T @ shares) * ~np.eye(len(tried), dtype=bool)
    _check_connected(history.names, links > 0, tried)
    # Only differences are identifiable, so the arm that is linked most is held at 0.
    free = tried & (np.arange(len(tried)) != links.sum(1).argmax())
    inverse, block = np.zeros_like(links), np.ix_(free, free)
    inverse[block] = np.linalg.inv((np.diag(links.sum(1)) - links)[block])
    above = totals - level * pulls
    effects = inverse @ (above.sum(0) - above.sum(1) @ shares)
    effects -= effects @ pulls.sum(0) / sizes.sum()
    levels = above.sum(1) / sizes - shares @ effects
    rates = history.rewards / history.pulls
    errors = rates - level - effects[history.arms] - levels[history.periods]
    errors[abs(errors) <= 1e-11 * abs(rates).max()] = 0
    weighted = shares @ inverse
    spreads = np.diag(inverse) - 2 * weighted + (weighted * shares).sum(1, keepdims=True)
    leverages = history.pulls * (spreads + 1 / sizes[:, None])[history.periods, history.arms]
    squares = history.by_arm(history.pulls * errors**2)
    degrees = history.by_arm(1 - leverages).clip(0)
    means = np.where(tried, level + effects, math.nan)
    return MeansFit(history, pulls, totals, means, levels, errors, squares, degrees, inverse)


def _check_connected(names: tuple[str, ...], links: Flags, tried: Flags) -> None:
    """Raise unless every two tried arms are joined by a chain of shared periods."""
    reached = np.arange(len(tried)) == tried.argmax()
    while (more := links[reached].any(0) & ~reached).any():
        reached |= more
    if (apart := tried & ~reached).any():
        ours, theirs = ([names[at] for at in np.flatnonzero(each)] for each in (reached, apart))
        raise IncomparableError(
            f"no period has one of {shown(ours)} beside one of {shown(theirs)}, so they cannot be "
            f"compared. Play them together, or withdraw some with {option('exclude')}"
        )


@dataclass(frozen=True)
class NoiseModel:
    """The variance of one pull, and how it was found.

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


def fit_noise(fit: MeansFit, family: str, given: float | None) -> NoiseModel:
    """Return the noise model: the given variance, a binomial one, or else the pooled estimate."""
    if given is not None:
        variances = np.full_like(fit.pulls, given)
        return NoiseModel("given", given, variances, excess=_excess(fit, variances))
    if family == "bernoulli":
        return _binomial(fit)
    if not (degrees := round(fit.degrees.sum())) or not fit.squares.any():
        return NoiseModel()
    pooled = float(fit.squares.sum() / degrees)
    variances = _at_least_own(np.full_like(fit.pulls, pooled), fit)
    return NoiseModel("pooled", pooled, variances, degrees)


def confidence_intervals(fit: MeansFit, noise: NoiseModel) -> Floats:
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


def _binomial(fit: MeansFit) -> NoiseModel:
    rates = np.nan_to_num(fit.means + fit.levels[:, None]).clip(0, 1)
    variances = rates * (1 - rates)
    squares, degrees = (fit.pulls * variances).sum(), (fit.pulls.sum(0) - 1).clip(0).sum()
    variance = float(squares / degrees) if squares and degrees else None
    if fit.inverse is not None:
        # What equal arms would have, as in the Mantel-Haenszel test, where that is more.
        sizes, hits = fit.pulls.sum(1, keepdims=True), fit.totals.sum(1, keepdims=True)
        variances = np.maximum(variances, hits * (sizes - hits) / (sizes * (sizes - 1)))
        variances = variances.clip(1 / (sizes.sum() + 4))
        if not fit.history.batched:  # single pulls show overdispersion only in their sums
            fit = fit_means(_merged(fit))
    if (excess := _excess(fit, variances, counts=True)) is None:
        source = "bound" if variance is None else "pooled"
        return NoiseModel(source, variance or 0.25, variances, binomial=True)
    widened = _at_least_own(excess * np.maximum(variances, variance or 0), fit)
    pooled = excess * (variance or 0.25)
    return NoiseModel("pooled", pooled, widened, round(fit.degrees.sum()), excess=excess)


def _at_least_own(variances: Floats, fit: MeansFit) -> Floats:
    """Return the variances, raised to an arm's own sample variance where that is larger."""
    own = fit.squares / np.where(fit.degrees > 1e-6, fit.degrees, math.inf)
    return np.maximum(variances, own)


def _excess(fit: MeansFit, variances: Floats, *, counts: bool = False) -> float | None:
    """Return Pearson's statistic over its degrees of freedom, if it rejects the variances."""
    from scipy.special import chdtrc

    if not (degrees := round(fit.degrees.sum())):
        return None
    periods = 0 if fit.history.periods is None else fit.history.periods
    pulls, expected = fit.history.pulls, variances[periods, fit.history.arms]
    if counts:  # where few successes are expected, a single one must not look like an excess
        expected = np.maximum(expected, np.minimum(1 / pulls, 0.25))
    excess = float(np.mean(pulls * fit.errors**2 / expected)) * len(pulls) / degrees
    rejected = excess > _EXCESS and chdtrc(degrees, excess * degrees) < _SIGNIFICANCE
    return excess if rejected else None
