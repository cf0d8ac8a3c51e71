"""Draws agents' regret curves, with the floor and the bounds that apply to them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from agents.results import plots
from agents.results.figure_options import FigureOptions
from agents.results.floors import Floor
from agents.results.result import Result, ranked

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_RATE_POINTS = 400


def draw_regret_curves(
    results: Mapping[str, Result], floor: Floor | None, axes: Axes, options: FigureOptions
) -> None:
    """Draw each agent's regret curve, with the floor and any Liu–Zhao bounds."""
    for position, (name, result) in enumerate(results.items()):
        plots.band(axes, result.regret_curve, name, position)
    horizon = result.problem.horizon
    if floor is not None and not floor.asymptotic:  # it says nothing of earlier steps
        label = plots.literal(format(floor), 24)
        axes.plot(horizon, floor.value, "k^", fillstyle="none", label=label, clip_on=False)
    *others, last = ranked(results)
    for position, (name, result) in enumerate(results.items()):
        if result.bound is not None and result.bound < 3 * results[last].mean:
            label = plots.literal(f"Liu–Zhao bound on {name}", 24)
            axes.plot(horizon, result.bound, "v", color=plots.colour(position), label=label)
    axes.set(xlabel="pulls", ylabel="mean regret", xscale="log" if options.log_x else "linear")
    plots.scale_regret_axis(axes, options.log_y)
    if options.log_y is None and len(others) > 1:
        rest = results[others[-1]].mean
        if results[last].mean > 4 * rest > 0:
            axes.set_ylim(0, 1.3 * rest)  # or the others are squashed flat
            note = f"{last} leaves the top, and ends at {results[last].mean:.4g}"
            axes.set_title(plots.literal(note), fontsize="small")
    if floor is not None and floor.asymptotic:
        _draw_rate(axes, floor, horizon)


def _draw_rate(axes: Axes, floor: Floor, horizon: int) -> None:
    """Draw the Lai–Robbins rate times log t, within the limits that the axes already have."""
    from matplotlib.lines import Line2D

    pulls = np.geomspace(1, horizon, _RATE_POINTS)
    regret = floor.value * np.log(pulls) / math.log(horizon)
    bottom, top = axes.get_ylim()
    outside = ", off the scale" * (not bottom <= floor.value <= top)
    label = plots.literal(f"{floor} at the end{outside}", 24)
    line = Line2D(pulls, regret, label=label, **plots.REFERENCE_STYLE)
    axes.add_artist(line)  # unlike `plot`, this moves no limit
