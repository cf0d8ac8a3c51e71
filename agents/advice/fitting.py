"""Each arm's mean by least squares, with a level for each period if there are periods."""

import math
from dataclasses import dataclass, replace

import numpy as np

from bandit_gym.core.arrays import Flags, Floats, Ints
from bandit_gym.data import Rewards
from bandit_gym.data.reading import option
from bandit_gym.data.sheet import shown

MAX_ARMS, MAX_CELLS = 200, 5 * 10**6  # with periods; a cell is an arm in a period


class IncomparableError(ValueError):
    """The periods do not let the arms be compared."""


@dataclass(frozen=True)
class Fit:
    """Grids have a row for each period, or just one, and a column for each arm.

    Attributes:
        seen: The rows that count. A period with one arm compares nothing, and is left out.
        pulls, totals: Grids.
        means: Each arm's, over the pulls of all periods; NaN with no pulls.
        levels: What each period adds to every mean.
        errors: What is left of each row's mean per pull.
        squares, degrees: Each arm's squared errors per pull, and its degrees of freedom.
        inverse: With periods, the inverse of the information on the differences of the means.
    """

    seen: Rewards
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

    @property
    def row_periods(self) -> Ints:
        return np.zeros_like(self.seen.arms) if self.seen.periods is None else self.seen.periods

    def covariance(self, variances: Floats) -> Floats:
        """Return that of the means within periods, given a grid of the variances of one pull."""
        assert self.inverse is not None
        shares, weights = self.pulls / self.pulls.sum(1, keepdims=True), self.pulls * variances
        cross, total = weights.T @ shares, self.pulls.sum()
        scores = np.diag(weights.sum(0)) - cross - cross.T + shares.T * weights.sum(1) @ shares
        centred = self.inverse - self.pulls.sum(0) / total @ self.inverse
        with_level = centred @ (weights.sum(0) - weights.sum(1) @ shares) / total
        covariance: Floats = centred @ scores @ centred.T + with_level + with_level[:, None]
        return covariance + float(weights.sum() / total**2)


def fit_of(seen: Rewards) -> Fit:
    if seen.periods is None or not len(seen.arms):
        return _plain(replace(seen, periods=None))
    if len(seen.names) > MAX_ARMS or (seen.periods.max() + 1) * len(seen.names) > MAX_CELLS:
        raise IncomparableError(
            f"{option('period_column')} is limited to {MAX_ARMS} arms, and {MAX_CELLS:,} periods "
            f"times arms; the data has {len(seen.names):,} and {seen.periods.max() + 1:,} periods"
        )
    shared = np.count_nonzero(grid_of(seen, seen.pulls), axis=1) > 1
    if shared.any():
        return _within_periods(seen.only(shared[seen.periods]))
    if np.ptp(seen.arms) == 0:
        return _plain(replace(seen, periods=None))
    raise IncomparableError(
        "no period has two arms, so none can be compared within one. Name longer periods with "
        f"{option('period_column')}, or leave it out"
    )


def grid_of(seen: Rewards, values: Floats | Ints) -> Floats:
    """Sum a value of each row over each period and arm."""
    if seen.periods is None:
        return seen.by_arm(values)[None]
    width = len(seen.names)
    size = (seen.periods.max(initial=0) + 1) * width
    sums = np.bincount(seen.periods * width + seen.arms, values, size)
    return sums.astype(np.float64).reshape(-1, width)


def merged(fit: Fit) -> Rewards:
    """Return the rows with one for each arm in each period."""
    periods, arms = np.nonzero(fit.pulls)
    pulls = fit.pulls[periods, arms].astype(np.int64)
    return Rewards(fit.seen.names, arms, fit.totals[periods, arms], pulls, periods=periods)


def _plain(seen: Rewards) -> Fit:
    pulls, totals = grid_of(seen, seen.pulls), grid_of(seen, seen.rewards)
    means = totals[0] / np.where(pulls[0], pulls[0], math.nan)
    errors = seen.rewards / seen.pulls - means[seen.arms]
    errors[abs(errors) <= 1e-12 * abs(means[seen.arms])] = 0  # rounding is no spread
    squares, degrees = seen.by_arm(seen.pulls * errors**2), (seen.by_arm(None) - 1).clip(0)
    return Fit(seen, pulls, totals, means, np.zeros(1), errors, squares, degrees)


def _within_periods(seen: Rewards) -> Fit:
    assert seen.periods is not None
    pulls, totals = grid_of(seen, seen.pulls), grid_of(seen, seen.rewards)
    sizes, tried = pulls.sum(1), pulls.sum(0) > 0
    shares, level = pulls / sizes[:, None], totals.sum() / sizes.sum()
    links = (pulls.T @ shares) * ~np.eye(len(tried), dtype=bool)
    _check_linked(seen.names, links > 0, tried)
    # Only differences can be told, so the arm that is linked most is held at 0.
    free = tried & (np.arange(len(tried)) != links.sum(1).argmax())
    inverse, block = np.zeros_like(links), np.ix_(free, free)
    inverse[block] = np.linalg.inv((np.diag(links.sum(1)) - links)[block])
    above = totals - level * pulls
    effects = inverse @ (above.sum(0) - above.sum(1) @ shares)
    effects -= effects @ pulls.sum(0) / sizes.sum()
    levels = above.sum(1) / sizes - shares @ effects
    errors = seen.rewards / seen.pulls - level - effects[seen.arms] - levels[seen.periods]
    errors[abs(errors) <= 1e-11 * abs(seen.rewards / seen.pulls).max()] = 0
    weighted = shares @ inverse
    spreads = np.diag(inverse) - 2 * weighted + (weighted * shares).sum(1, keepdims=True)
    leverages = seen.pulls * (spreads + 1 / sizes[:, None])[seen.periods, seen.arms]
    squares, degrees = seen.by_arm(seen.pulls * errors**2), seen.by_arm(1 - leverages).clip(0)
    means = np.where(tried, level + effects, math.nan)
    return Fit(seen, pulls, totals, means, levels, errors, squares, degrees, inverse)


def _check_linked(names: tuple[str, ...], links: Flags, tried: Flags) -> None:
    reached = np.arange(len(tried)) == tried.argmax()
    while (more := links[reached].any(0) & ~reached).any():
        reached |= more
    if (apart := tried & ~reached).any():
        ours, theirs = ([names[at] for at in np.flatnonzero(each)] for each in (reached, apart))
        raise IncomparableError(
            f"no period has one of {shown(ours)} beside one of {shown(theirs)}, so they cannot be "
            f"compared. Play them together, or withdraw some with {option('exclude')}"
        )
