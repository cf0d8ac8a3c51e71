"""Draws a scorecard as a heat map."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from agents.results import plots
from agents.results.figure_options import FigureOptions
from agents.results.score import Ratio, Score, ratio_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.collections import QuadMesh
    from matplotlib.figure import Figure

_COLOUR_TICKS = {"1/3": 1 / 3, "1/2": 1 / 2, "1": 1, "2": 2, "3": 3}
_SUMMARIES = ("score", "tail")
_GAP = 0.35  # of a cell, between groups
_WIDTH, _ROW, _MARGINS = 12.5, 0.36, 2.45  # inches


def heat_map(
    scores: Mapping[str, Score],
    groups: Mapping[str, Sequence[str]],
    title: str,
    options: FigureOptions,
    *,
    on_screen: bool,
) -> Figure:
    """Return a figure with a row for each agent, and a coloured cell for each problem."""
    figure, (axes,) = plots.new_figure(on_screen=on_screen)
    figure.set_size_inches(options.size or (_WIDTH, _MARGINS + _ROW * len(scores)))
    font_size = min(9, 9.5 * figure.get_figwidth() / _WIDTH)
    cells = [{"score": own._whole, "tail": own.tail, **own.ratios} for own in scores.values()]
    left = 0.0
    places: dict[str, float] = {}
    for group, names in {"all problems": _SUMMARIES, **groups}.items():
        rows = [[row.get(name) for name in names] for row in cells]
        mesh = _draw_cells(axes, left, rows, font_size, summary=names is _SUMMARIES)
        axes.text(left + len(names) / 2, -0.15, group, fontsize=font_size + 1, ha="center")
        places |= {name: left + column + 0.5 for column, name in enumerate(names)}
        left += len(names) + _GAP
    axes.set_xticks([*places.values()], [*places], rotation=40, ha="right", rotation_mode="anchor")
    labels = [plots.literal(name + " †" * own.used_prior, 28) for name, own in scores.items()]
    axes.set_yticks(np.arange(len(scores)) + 0.5, labels)
    axes.set(xlim=(0, left - _GAP), ylim=(len(scores), 0))
    axes.tick_params(length=0, labelsize=font_size)
    axes.spines[:].set_visible(False)
    axes.grid(visible=False)
    bar = figure.colorbar(
        mesh, location="bottom", shrink=0.3, aspect=30, fraction=0.3, pad=0.02, extend="both"
    )
    bar.set_ticks(
        list(map(math.log, _COLOUR_TICKS.values())), labels=list(_COLOUR_TICKS), fontsize=font_size
    )
    marked = " A † marks an agent that used a prior." * any(
        own.used_prior for own in scores.values()
    )
    bar.set_label(
        "Regret over that of tuned UCB, which is not told the prior: blue is better, and red worse."
        f"\nItalics can't be told from 1.{marked}",
        fontsize=font_size,
    )
    options.add_title(figure, title)
    return figure


def _draw_cells(
    axes: Axes,
    left: float,
    rows: Sequence[Sequence[Ratio | None]],
    font_size: float,
    *,
    summary: bool,
) -> QuadMesh:
    from matplotlib import colormaps

    limit = math.log(max(_COLOUR_TICKS.values()))
    values = np.array([[cell.value if cell else np.nan for cell in row] for row in rows])
    shades = np.log(values.clip(math.exp(-limit), math.exp(limit)))
    for (row, column), shade in np.ndenumerate(shades):
        cell = rows[row][column]
        text = "partial" if summary else "refused"
        style: dict[str, Any] = {"fontsize": 0.75 * font_size}
        if cell is not None:
            text = ratio_text(cell.value)
            style = {
                "fontsize": font_size,
                "color": "white" if abs(shade) > 0.6 * limit else "black",
                "fontweight": "bold" if summary else "normal",
                "fontstyle": "normal" if cell.low > 1 or cell.high < 1 else "italic",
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
