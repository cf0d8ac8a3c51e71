"""Makes, styles and saves figures, and draws the bands and error bars that they share.

Matplotlib is imported on the first use.
"""

from __future__ import annotations

import io
import math
import textwrap
from collections.abc import Sequence
from functools import partial
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from agents.files.writing import PathLike, atomic, check_writable
from agents.results.statistics import Estimate, margin_of
from bandit_gym.core import checks as check
from bandit_gym.core.user_code import name_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.legend import Legend

# Okabe and Ito's colour-blind-safe palette, less its yellow, and then four of Paul Tol's. The three
# lengths share no factor, so a style is slow to come again. Dashes tell lines apart in grey too.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_ALL_COLOURS = (*COLOURS, "#882255", "#999933", "#332288", "#888888")
_DASHES = ("-", "--", "-.", ":")
_MARKERS = "osD^vPX<>"
REFERENCE_STYLE: Any = {"color": "0.4", "linewidth": 1, "linestyle": (0, (1, 2))}
EMBEDDED_FONTS: Any = {"pdf.fonttype": 42}  # publishers refuse Type 3 fonts
_FORMATS = (".png", ".pdf", ".svg")
_LOG_AXIS_RATIO = 30  # the ratio of a grid's ends from which a log axis may suit it


def check_target(path: PathLike) -> None:
    """Raise an error if no plot can be saved at this path. Call it before any long work."""
    target = Path(path)
    if target.suffix.lower() not in _FORMATS:
        raise ValueError(check.wrong("a plot's file name", target.name, "*.png, *.pdf or *.svg"))
    check_writable(target)


def new_figure(
    rows: int = 1, columns: int = 1, *, on_screen: bool = False, width: float = 5.4
) -> tuple[Figure, list[Axes]]:
    """Return a figure and its axes. Only a figure for the screen is left with pyplot."""
    options: dict[str, Any] = {"figsize": (width * columns, 3.9 * rows), "layout": "constrained"}
    if on_screen:
        import matplotlib.pyplot as plt

        figure = plt.figure(**options)
        if plt.get_backend().endswith("inline"):
            vars(figure)["_repr_mimebundle_"] = partial(_close_in_pyplot, figure)
    else:
        from matplotlib.figure import Figure

        figure = Figure(**options)
    vars(figure)["_repr_png_"] = partial(_png, figure)  # for a notebook that pyplot has not set up
    panels = list(figure.subplots(rows, columns, squeeze=False).flat)
    for axes in panels:
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels


def _close_in_pyplot(figure: Figure, **_: Any) -> None:
    """Close the figure in pyplot as a notebook shows it, or it would be shown a second time."""
    import matplotlib.pyplot as plt

    plt.close(figure)


def _png(figure: Figure) -> bytes:
    figure.savefig(picture := io.BytesIO(), format="png")
    return picture.getvalue()


def style(position: int) -> dict[str, Any]:
    """Return a line's style. Past the first palette, lines carry markers too."""
    line = {"color": colour(position), "linestyle": _DASHES[position % len(_DASHES)]}
    marks = {"marker": marker(position), "markersize": 4, "markevery": 0.12}
    return line if position < len(COLOURS) else line | marks


def colour(position: int) -> str:
    return _ALL_COLOURS[position % len(_ALL_COLOURS)]


def marker(position: int) -> str:
    return _MARKERS[position % len(_MARKERS)]


def literal(text: str, width: int = 60) -> str:
    """Return a user's text, wrapped, and escaped so that Matplotlib shows it as it is."""
    shown = textwrap.fill(text, width).replace("$", r"\$")
    return f" {shown}" if shown.startswith("_") else shown  # a legend hides such a label


def band(axes: Axes, curve: Sequence[Any], label: str, position: int) -> None:
    """Draw (x, mean, low, high) as a line in a band."""
    x, mean, low, high = curve
    lone: Any = {"marker": marker(position), "markevery": None} if len(x) == 1 else {}
    axes.plot(x, mean, label=literal(label, 36), **style(position) | lone)
    axes.fill_between(x, low, high, color=colour(position), alpha=0.2, linewidth=0)


def draw_estimates(
    axes: Axes, x: Any, values: Sequence[Estimate], label: str, position: int
) -> None:
    low, high = zip(*(value.interval for value in values), strict=True)
    band(axes, (x, [value.mean for value in values], low, high), label, position)


def reference(axes: Axes, level: float, label: str) -> None:
    """Draw a dotted horizontal line to compare the curves with."""
    axes.axhline(level, label=label, **REFERENCE_STYLE)


def side_legend(figure: Figure, axes: Axes) -> None:
    handles, labels = axes.get_legend_handles_labels()
    columns = 1 + len(labels) // 17
    figure.set_figwidth(figure.get_figwidth() + 1.8 * columns)
    figure.legend(handles, labels, loc="outside right center", frameon=False, ncols=columns)


def legend_below(figure: Figure, axes: Axes, **text: Any) -> Legend | None:
    """Put the legend, if there is one, under the axes, in as many columns as fit."""
    handles, labels = axes.get_legend_handles_labels()
    legend = None
    for columns in range(min(len(labels), 5), 0, -1):
        legend = figure.legend(
            handles, labels, loc="outside lower center", frameon=False, ncols=columns, **text
        )
        if columns == 1 or legend.get_window_extent().width < figure.bbox.width:
            break
        legend.remove()
    return legend


def scale_regret_axis(axes: Axes, log: bool | None) -> None:
    """Make the y axis logarithmic, or start it at 0."""
    if log:
        axes.set_yscale("log")
        plain_ticks(axes.yaxis, *axes.get_ylim())
    else:
        axes.set_ylim(0, None)


def plain_ticks(axis: Any, low: float, high: float) -> None:
    """Label a log axis in plain numbers, and between the decades where it spans few."""
    from matplotlib import ticker

    span = high / low
    steps = (1,) if span > 300 else (1, 2, 5) if span > 6 else range(1, 10)
    axis.set_major_locator(ticker.LogLocator(subs=steps) if span > 2 else ticker.AutoLocator())
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(ticker.NullFormatter())


def save(figure: Figure, path: PathLike | None) -> Figure:
    if path is not None:
        check_target(path)
        from matplotlib import rc_context

        with rc_context(EMBEDDED_FONTS), atomic(Path(path).resolve()) as file:
            figure.savefig(file, format=Path(path).suffix[1:].lower(), dpi=130)
    return figure


class Series(NamedTuple):
    """One line of a plot over a grid, with an estimate at each of the grid's values."""

    label: str
    values: Sequence[Any]
    estimates: Sequence[Estimate]


def value_text(value: Any) -> str:
    """Return a value of a grid as short text."""
    return f"{value:g}" if isinstance(value, float) else name_of(value) or str(value)


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def spans_decades(values: Sequence[float]) -> bool:
    """Return whether a log axis would space the grid more evenly, and is worth it.

    >>> [spans_decades(grid) for grid in ([10, 100, 1000], [0, 0.01, 0.1, 1], range(1, 200))]
    [True, True, False]
    """
    grid = np.unique([value for value in values if value])
    if not len(grid) or grid[0] < 0 or grid[-1] < _LOG_AXIS_RATIO * grid[0]:
        return False
    plain, logarithmic = (steps.max() / steps.sum() for steps in np.diff([grid, np.log(grid)]))
    return bool(logarithmic <= plain)


def draw_over_grid(axes: Axes, series: Sequence[Series], log_x: bool | None) -> None:
    """Draw lines in bands over a grid of numbers, or points with error bars over categories."""
    values = [value for each in series for value in each.values]
    if not all(map(is_number, values)):
        _draw_points(axes, series)
        return
    for position, (label, own, estimates) in enumerate(series):
        x, y = zip(*sorted(zip(own, estimates, strict=True), key=lambda at: at[0]), strict=True)
        draw_estimates(axes, x, y, label, position)
    if spans_decades(values) if log_x is None else log_x:
        least = min((abs(value) for value in values if value), default=1)
        if min(values) > 0:
            axes.set_xscale("log")
            plain_ticks(axes.xaxis, *axes.get_xlim())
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
            [margin_of(each) for each in estimates],
            label=literal(label, 36),
            linestyle="none",
            color=colour(position),
            marker=marker(position),
            markersize=5,
        )
    labels = [literal(value_text(value), 14) for value in distinct.values()]
    axes.set_xticks(range(len(labels)), labels, rotation=90 * (len(labels) > 8))
    axes.set_xlim(-0.5, len(labels) - 0.5)
