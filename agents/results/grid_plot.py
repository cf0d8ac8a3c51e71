"""Draws estimates over a grid of values: lines over numbers, and points over categories."""

from __future__ import annotations

import math
from collections.abc import Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from agents.results import plots
from agents.results.estimate import Estimate
from bandit_gym.core.user_code import name_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DECADES = 30  # the ratio of a grid's ends from which a log axis may suit it


class Series(NamedTuple):
    label: str
    values: Sequence[Any]
    estimates: Sequence[Estimate]


def shown(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else name_of(value) or str(value)


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def spans_decades(values: Sequence[float]) -> bool:
    """Whether a log axis would space the grid more evenly, and is worth it.

    >>> [spans_decades(grid) for grid in ([10, 100, 1000], [0, 0.01, 0.1, 1], range(1, 200))]
    [True, True, False]
    """
    grid = np.unique([value for value in values if value])
    if not len(grid) or grid[0] < 0 or grid[-1] < _DECADES * grid[0]:
        return False
    plain, logarithmic = (steps.max() / steps.sum() for steps in np.diff([grid, np.log(grid)]))
    return bool(logarithmic <= plain)


def draw_over_grid(axes: Axes, series: Sequence[Series], log_x: bool | None) -> None:
    values = [value for each in series for value in each.values]
    if not all(map(is_number, values)):
        _draw_points(axes, series)
        return
    for position, (label, own, estimates) in enumerate(series):
        x, y = zip(*sorted(zip(own, estimates, strict=True), key=lambda at: at[0]), strict=True)
        plots.estimates(axes, x, y, label, position)
    if spans_decades(values) if log_x is None else log_x:
        least = min((abs(value) for value in values if value), default=1)
        if min(values) > 0:
            axes.set_xscale("log")
            plots.plain_ticks(axes.xaxis, *axes.get_xlim())
        else:
            axes.set_xscale("symlog", linthresh=least)


def _draw_points(axes: Axes, series: Sequence[Series]) -> None:
    distinct = {repr(value): value for each in series for value in each.values}
    places = {key: place for place, key in enumerate(distinct)}
    for position, (label, values, estimates) in enumerate(series):
        aside = (position - (len(series) - 1) / 2) * min(0.12, 0.7 / len(series))
        axes.errorbar(
            [places[repr(value)] + aside for value in values],
            [each.mean for each in estimates],
            [each.interval[1] - each.mean for each in estimates],
            label=plots.literal(label, 36),
            linestyle="none",
            color=plots.colour(position),
            marker=plots.marker(position),
            markersize=5,
        )
    labels = [plots.literal(shown(value), 14) for value in distinct.values()]
    axes.set_xticks(range(len(labels)), labels, rotation=90 * (len(labels) > 8))
    axes.set_xlim(-0.5, len(labels) - 0.5)
