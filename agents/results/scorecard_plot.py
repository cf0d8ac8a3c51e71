"""Draws a scorecard: a row for each agent, and a coloured cell for each problem."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from agents.results import plots
from agents.results.figure_options import Look
from agents.results.score import Ratio, Score, shown_ratio

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.collections import QuadMesh
    from matplotlib.figure import Figure

_LEVELS = {"1/3": 1 / 3, "1/2": 1 / 2, "1": 1, "2": 2, "3": 3}
_SUMMARIES = ("score", "tail")
_GAP = 0.35  # of a cell, between groups
_WIDTH, _ROW, _MARGINS = 12.5, 0.36, 2.3  # inches


def scorecard_figure(
    scores: Mapping[str, Score],
    groups: Mapping[str, Sequence[str]],
    title: str,
    look: Look,
    *,
    on_screen: bool,
) -> Figure:
    figure, (axes,) = plots.new_figure(on_screen=on_screen)
    figure.set_size_inches(look.size or (_WIDTH, _MARGINS + _ROW * len(scores)))
    points = min(9, 9.5 * figure.get_figwidth() / _WIDTH)
    cells = [{"score": own._whole, "tail": own.tail, **own.ratios} for own in scores.values()]
    left, places = 0.0, dict[str, float]()
    for group, names in {"all problems": _SUMMARIES, **groups}.items():
        rows = [[row.get(name) for name in names] for row in cells]
        mesh = _draw_cells(axes, left, rows, points, summary=names is _SUMMARIES)
        axes.text(left + len(names) / 2, -0.15, group, fontsize=points + 1, ha="center")
        places |= {name: left + column + 0.5 for column, name in enumerate(names)}
        left += len(names) + _GAP
    axes.set_xticks([*places.values()], [*places], rotation=40, ha="right", rotation_mode="anchor")
    axes.set_yticks(np.arange(len(scores)) + 0.5, [plots.literal(name, 28) for name in scores])
    axes.set(xlim=(0, left - _GAP), ylim=(len(scores), 0))
    axes.tick_params(length=0, labelsize=points)
    axes.spines[:].set_visible(False)
    axes.grid(visible=False)
    bar = figure.colorbar(
        mesh, location="bottom", shrink=0.3, aspect=30, fraction=0.3, pad=0.02, extend="both"
    )
    bar.set_ticks(list(map(math.log, _LEVELS.values())), labels=list(_LEVELS), fontsize=points)
    bar.set_label(
        "Regret over tuned UCB's: blue is better, and red worse. Italics are within noise of 1.",
        fontsize=points,
    )
    look.add_title(figure, title)
    return figure


def _draw_cells(
    axes: Axes, left: float, rows: Sequence[Sequence[Ratio | None]], points: float, *, summary: bool
) -> QuadMesh:
    from matplotlib import colormaps

    limit = math.log(max(_LEVELS.values()))
    values = np.array([[cell.value if cell else np.nan for cell in row] for row in rows])
    shades = np.log(values.clip(math.exp(-limit), math.exp(limit)))
    for (row, column), shade in np.ndenumerate(shades):
        cell, text = rows[row][column], "partial" if summary else "refused"
        style: dict[str, Any] = {"fontsize": 0.75 * points}
        if cell is not None:
            text = shown_ratio(cell.value)
            style = {
                "fontsize": points,
                "color": "white" if abs(shade) > 0.6 * limit else "black",
                "fontweight": "bold" if summary else "normal",
                "fontstyle": "italic" if cell.low <= 1 <= cell.high else "normal",
            }
        place = left + column + 0.5, row + 0.5
        axes.text(*place, text, style, ha="center", va="center", in_layout=False)
    return axes.pcolormesh(
        left + np.arange(len(rows[0]) + 1),
        np.arange(len(rows) + 1),
        shades,
        cmap=colormaps["RdBu_r"].with_extremes(bad="0.8"),
        vmin=-limit,
        vmax=limit,
        edgecolors="white",
        linewidth=0.5,
    )
