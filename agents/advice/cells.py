"""The sums that the advice rests on: the rows of each arm in each period, and their scatter.

A grid has a row for each period, or just one, and a column for each arm. Any array may have further
axes in front, so that `plan` judges many experiments at once with the code that judges one.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bandit_gym.core.arrays import Flags, Floats, Ints
from bandit_gym.data import Rewards
from bandit_gym.data.reading import option, shown

MAX_ARMS = 200  # with periods
MAX_CELLS = 5 * 10**6  # periods times arms
ROUNDING = 1e-11  # figures that differ by less than this part of their size are equal


class IncomparableError(ValueError):
    """Raised when the periods do not let the arms be compared."""


class DisconnectedError(IncomparableError):
    """Raised when that is because some arms never share a period with the rest."""


@dataclass(frozen=True)
class Cells:
    """Two grids, and figures for each arm on how its rows scatter within the grids' cells.

    Attributes:
        pulls, totals: Grids of the pulls and of the summed rewards.
        squares, cubes, degrees: The second and third moments of one pull, times their degrees of
            freedom, and those.
        lowest, highest: The least and the greatest of the rows' means.
        cluster_variances: The variance of one pull that would explain the scatter of whole units,
            or of whole rows if there are no units.
        cluster_degrees, cluster_sizes: Its degrees of freedom, and the mean pulls in a cluster.
    """

    pulls: Floats
    totals: Floats
    squares: Floats
    cubes: Floats
    degrees: Floats
    lowest: Floats
    highest: Floats
    cluster_variances: Floats
    cluster_degrees: Floats
    cluster_sizes: Floats
    has_units: bool = False

    @property
    def means(self) -> Floats:
        """Each arm's plain mean, or 0 with no pulls."""
        return ratio(self.totals.sum(-2), self.pulls.sum(-2))

    @property
    def variances(self) -> Floats:
        """Each arm's own sample variance, or 0 if it has none."""
        return ratio(self.squares, self.degrees)

    @property
    def varied(self) -> Flags:
        """Whether each arm has paid different amounts."""
        return (self.highest - self.lowest > ROUNDING * abs(self.highest)) | (self.squares > 0)


def ratio(top: Any, bottom: Any, otherwise: float = 0.0) -> Floats:
    """Return `top / bottom` where the bottom is above 0, and `otherwise` elsewhere."""
    filled = np.full(np.broadcast(top, bottom).shape, otherwise, np.float64)
    quotient: Floats = np.divide(top, bottom, out=filled, where=bottom > 0)
    return quotient


def comparable(history: Rewards) -> Rewards:
    """Return the rows that count. A period with one arm compares nothing, and is left out."""
    if history.periods is None or not len(history.arms) or np.ptp(history.arms) == 0:
        return replace(history, periods=None)
    n_arms, n_periods = len(history.names), history.periods.max() + 1
    if n_arms > MAX_ARMS or n_periods * n_arms > MAX_CELLS:
        raise IncomparableError(
            f"{option('period_column')} is limited to {MAX_ARMS} arms, and {MAX_CELLS:,} periods "
            f"times arms; the data has {n_arms:,} and {n_periods:,} periods"
        )
    played = period_sums(history, history.pulls) > 0
    shared = played.sum(1) > 1
    if not shared.any():
        raise DisconnectedError(
            "no period has two arms, so none can be compared within one. Group times with "
            f"{option('period', 'day')}, name longer periods with {option('period_column')}, or "
            "leave it out"
        )
    _check_connected(history.names, played[shared].astype(np.float64))
    return history.only(shared[history.periods])


def _check_connected(names: tuple[str, ...], played: Floats) -> None:
    """Raise unless every two played arms are joined by a chain of shared periods."""
    links, tried = played.T @ played > 0, played.any(0)
    reached = np.arange(len(names)) == tried.argmax()
    while (more := links[reached].any(0) & ~reached).any():
        reached |= more
    if (apart := tried & ~reached).any():
        ours, theirs = ([names[at] for at in np.flatnonzero(each)] for each in (reached, apart))
        raise DisconnectedError(
            f"no period has one of {shown(ours)} beside one of {shown(theirs)}, so they cannot be "
            f"compared. Play them together, or withdraw some with {option('exclude')}"
        )


def cell_numbers(history: Rewards) -> Ints:
    """Return each row's place in a flattened grid."""
    periods = 0 if history.periods is None else history.periods
    return periods * len(history.names) + history.arms


def period_sums(history: Rewards, values: Any) -> Floats:
    """Return a grid of the sums of the rows' values."""
    width = len(history.names)
    height = 1 if history.periods is None else history.periods.max(initial=0) + 1
    sums = np.bincount(cell_numbers(history), values, height * width)
    return sums.astype(np.float64).reshape(-1, width)


def cells_of(history: Rewards) -> Cells:
    """Return the sums of rows that are `comparable`."""
    sizes, places = history.pulls.astype(np.float64), cell_numbers(history)
    pulls, totals = period_sums(history, sizes), period_sums(history, history.rewards)
    rates = history.rewards / sizes
    errors = rates - ratio(totals, pulls).ravel()[places]
    errors[abs(errors) <= ROUNDING * abs(rates)] = 0
    sums = sizes * errors
    squares, cubes = history.by_arm(sums * errors), history.by_arm(sums * sums * errors)
    observations = history.by_arm(None)
    if history.squares is not None:
        squares, cubes = squares + history.by_arm(history.squares.clip(0)), 0 * cubes
        observations = pulls.sum(0)
    lowest, highest = np.full((2, len(squares)), [[math.inf], [-math.inf]])
    np.minimum.at(lowest, history.arms, rates)
    np.maximum.at(highest, history.arms, rates)
    lowest, highest = np.where(observations > 0, [lowest, highest], 0)
    degrees = observations - np.count_nonzero(pulls, axis=0)
    clusters = _clusters(history, sums, pulls.ravel()[places])
    has_units = history.units is not None
    return Cells(pulls, totals, squares, cubes, degrees, lowest, highest, *clusters, has_units)


def _clusters(
    history: Rewards, errors: Floats, cell_pulls: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return each arm's sandwich variance per pull, its degrees of freedom and its clusters' size.

    `errors` are those of the rows' sums. A cluster's leverage is its share of its cells.
    """
    arms, sizes, width = history.arms, history.pulls.astype(np.float64), len(history.names)
    leverages = sizes / cell_pulls
    if history.units is not None:
        distinct, clusters = np.unique(history.units * width + arms, return_inverse=True)
        places = cell_numbers(history)
        parts = np.unique(clusters * (places.max(initial=0) + 1) + places, return_inverse=True)[1]
        in_cell = np.bincount(parts, sizes)[parts]
        arms = distinct % width
        errors, sizes, weighted = (
            np.bincount(clusters, each).astype(np.float64)
            for each in (errors, sizes, leverages * in_cell)
        )
        leverages = weighted / sizes
    free = np.where(leverages < 1 - ROUNDING, 1 - leverages, 0)
    sizes = sizes * (free > 0)

    def by_arm(values: Floats) -> Floats:
        return np.bincount(arms, values, width).astype(np.float64)

    pulls, square_sizes = by_arm(sizes), by_arm(sizes * sizes)
    # Satterthwaite's count: clusters of unequal sizes tell as much as fewer of one size.
    degrees = ratio(pulls * by_arm(sizes * free), square_sizes)
    return ratio(by_arm(ratio(errors**2, free)), pulls), degrees, ratio(square_sizes, pulls)
