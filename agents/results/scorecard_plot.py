"""Draws a scorecard: a row for each agent, and a coloured cell for each problem."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from agents.results import plots
from agents.results.look import Look
from agents.results.score import Ratio, Score, shown_ratio

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.image import AxesImage

_FULL_COLOUR = 3  # the ratio, either way
_WIDTH, _ROW, _MARGINS = 12.5, 0.36, 2.3  # inches


def scorecard_figure(
    scores: Mapping[str, Score],
    groups: Mapping[str, Sequence[str]],
    title: str,
    look: Look,
    *,
    on_screen: bool,
) -> Figure:
    figure, (whole,) = plots.new_figure(on_screen=on_screen)
    whole.remove()
    figure.set_size_inches(look.size or (_WIDTH, _MARGINS + _ROW * len(scores)))
    points = min(9, 9.5 * figure.get_figwidth() / _WIDTH)
    columns = {"all problems": ["score", "tail"], **groups}
    panels = figure.subplots(
        1, len(columns), sharey=True, width_ratios=[2.6, *map(len, groups.values())]
    )
    cells = [{"score": own._whole, "tail": own.tail, **own.ratios} for own in scores.values()]
    for axes, (group, names) in zip(panels, columns.items(), strict=True):
        rows = [[row.get(name) for name in names] for row in cells]
        image = _draw_cells(axes, rows, points, summary=axes is panels[0])
        axes.set_title(group, fontsize=points + 1)
        axes.set_xticks(range(len(names)), names, rotation=40, ha="right", rotation_mode="anchor")
        axes.tick_params(length=0, labelsize=points)
        axes.spines[:].set_visible(False)
    panels[0].set_yticks(range(len(scores)), [plots.literal(name, 28) for name in scores])
    length = 0.3 * figure.get_figwidth()
    bar = figure.colorbar(
        image,
        ax=panels,
        location="bottom",
        shrink=0.3,
        aspect=length / 0.12,
        fraction=0.3,
        pad=0.02,
        extend="both",
    )
    levels = {"1/3": 1 / 3, "1/2": 1 / 2, "1": 1, "2": 2, "3": 3}
    bar.set_ticks(list(map(math.log, levels.values())), labels=list(levels), fontsize=points)
    bar.set_label(
        "Regret over tuned UCB's: blue is better, and red worse. Italics are within noise of 1.",
        fontsize=points,
    )
    look.add_title(figure, title)
    return figure


def _draw_cells(
    axes: Axes, rows: Sequence[Sequence[Ratio | None]], points: float, *, summary: bool
) -> AxesImage:
    from matplotlib import colormaps

    limit = math.log(_FULL_COLOUR)
    values = np.array([[cell.value if cell else np.nan for cell in row] for row in rows])
    shades = np.log(values.clip(1 / _FULL_COLOUR, _FULL_COLOUR))
    colours = colormaps["RdBu_r"].with_extremes(bad="0.8")
    image = axes.imshow(shades, colours, vmin=-limit, vmax=limit, aspect="auto")
    style: Any
    for (row, column), shade in np.ndenumerate(shades):
        if (cell := rows[row][column]) is None:
            text, style = "partial" if summary else "refused", {"fontsize": 0.72 * points}
        else:
            text, style = (
                shown_ratio(cell.value),
                {
                    "fontsize": points,
                    "color": "white" if abs(shade) > 0.6 * limit else "black",
                    "fontweight": "bold" if summary else "normal",
                    "fontstyle": "normal" if cell.low > 1 or cell.high < 1 else "italic",
                },
            )
        axes.text(column, row, text, style, ha="center", va="center")
    axes.hlines(np.arange(1, len(rows)) - 0.5, -0.5, len(rows[0]) - 0.5, "white", linewidth=1)
    return image
