"""Draws a scorecard as a heat map, under a panel with the room that each problem leaves."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from agents.results import plots
from agents.results.figure_options import FigureOptions
from agents.results.score import CLASSICAL, Heading, Ratio, Score, ratio_text
from bandit_gym.core.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.collections import QuadMesh
    from matplotlib.figure import Figure

_COLOUR_TICKS = {"1/3": 1 / 3, "1/2": 1 / 2, "1": 1, "2": 2, "3": 3}
_SUMMARIES = ("score", "tail")
_GAP = 0.35  # of a cell, between groups
_WIDTH, _ROW, _MARGINS, _PANEL = 12.5, 0.36, 2.45, 3.0  # inches
_MOST_MARKED = 4  # agents in the panel


def scorecard_figure(
    scores: Mapping[str, Score],
    classical: Score | None,
    groups: Mapping[str, Sequence[str]],
    heading: Heading,
    options: FigureOptions,
    *,
    on_screen: bool,
) -> Figure:
    """Return a figure with a row for each agent, and a coloured cell for each problem."""
    figure, panels = plots.new_figure(2 if classical else 1, on_screen=on_screen)
    top, axes = panels[0], panels[-1]
    rows = [*([(CLASSICAL, classical)] if classical else []), *scores.items()]
    height = _MARGINS + _ROW * len(rows) + _PANEL * bool(classical)
    figure.set_size_inches(options.size or (_WIDTH, height))
    columns = len(_SUMMARIES) + sum(map(len, groups.values()))
    font_size = min(9, 209 / max(columns, 22) * figure.get_figwidth() / _WIDTH)
    blocks = [("all problems", _SUMMARIES, [[own._whole, own.tail] for _, own in rows])] + [
        (group, names, [[own.ratios.get(name) for name in names] for _, own in rows])
        for group, names in groups.items()
    ]
    left, places, ticks = 0.0, list[float](), list[str]()
    for group, names, cells in blocks:
        mesh = _draw_cells(axes, left, cells, font_size, summary=names is _SUMMARIES)
        style: dict[str, Any] = {"fontsize": font_size + 1, "ha": "center"}
        middle, above = left + len(names) / 2, top.get_xaxis_transform()
        top.text(middle, 1.0, plots.literal(group), style, va="bottom", transform=above)
        places += [left + column + 0.5 for column in range(len(names))]
        ticks += [plots.literal(name, 24) for name in names]
        left += len(names) + _GAP
    axes.set_xticks(places, ticks, rotation=40, ha="right", rotation_mode="anchor")
    labels = [plots.literal(name + " †" * own.used_prior, 28) for name, own in rows]
    axes.set_yticks(np.arange(len(rows)) + 0.5, labels)
    axes.set(xlim=(0, left - _GAP), ylim=(len(rows), 0))
    axes.tick_params(length=0, labelsize=font_size)
    axes.spines[:].set_visible(False)
    axes.grid(visible=False)
    if classical:
        axes.axhline(1, color="black", linewidth=1)
        axes.get_gridspec().set_height_ratios([_PANEL, _ROW * len(rows)])  # type: ignore[union-attr]
        problems = [name for names in groups.values() for name in names]
        _draw_room(top, places, problems, scores, classical, heading.reference, font_size)
        top.set_xlim(axes.get_xlim())
    bar = figure.colorbar(
        mesh, location="bottom", shrink=0.3, aspect=30, fraction=0.3, pad=0.02, extend="both"
    )
    bar.set_ticks(
        list(map(math.log, _COLOUR_TICKS.values())), labels=list(_COLOUR_TICKS), fontsize=font_size
    )
    marked = " A † marks an agent that used a prior." * any(own.used_prior for _, own in rows)
    bar.set_label(
        "Regret over that of the reference: blue is better, and red worse. "
        f"Italics can't be told from 1.{marked}\n{plots.literal(heading.note, 140)}",
        fontsize=font_size,
    )
    options.add_title(figure, heading.title)
    return figure


def _draw_room(
    axes: Axes,
    places: Sequence[float],
    problems: Sequence[str],
    scores: Mapping[str, Score],
    classical: Score,
    reference: str,
    font_size: float,
) -> None:
    """Draw a bar from the reference to the best classical policy, and mark the first agents."""

    def ratios(score: Score) -> Floats:
        """Return rows of values, lows and highs, with NaN for what a log axis can't show."""
        cells = [score._whole, score.tail, *map(score.ratios.get, problems)]
        values = np.array([cell or [np.nan] * 3 for cell in cells]).T
        return np.where(values > 0, values, np.nan)

    axes.axhline(1, color="black", linewidth=1, label=plots.literal(reference, 28))
    best = ratios(classical)[0]
    axes.bar(places, best - 1, 0.86, bottom=1, color="0.82", label="room to the best classical")
    axes.hlines(best, np.add(places, -0.43), np.add(places, 0.43), color="0.3", linewidth=2)
    marked = list(scores.items())[:_MOST_MARKED]
    for position, (name, score) in enumerate(marked):
        value, low, high = ratios(score)
        x = np.add(places, 0.7 * ((position + 0.5) / len(marked) - 0.5))
        axes.vlines(x, low, high, color=plots.colour(position), linewidth=1)
        look: Any = {"color": plots.colour(position), "marker": plots.marker(position), "ms": 4.5}
        axes.plot(x, value, linestyle="", label=plots.literal(name, 28), **look)
    axes.set_yscale("log")
    axes.use_sticky_edges = False
    axes.margins(y=0.2)
    plots.plain_ticks(axes.yaxis, *axes.get_ylim())
    axes.set_xticks([])
    axes.set_ylabel("regret over the reference's", fontsize=font_size)
    axes.tick_params(labelsize=font_size)
    axes.spines["bottom"].set_visible(False)
    axes.legend(loc="lower left", frameon=True, fontsize=font_size, ncols=2)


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
