"""The shared look of all plots. Matplotlib loads on the first use."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agents.files.writing import PathLike, check_writable
from agents.results.estimate import Estimate
from bandit_gym.core import checks as check

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's colour-blind-safe palette, less its yellow. Dashes tell lines apart in grey too.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ("-", "--", "-.", ":")
_FORMATS = (".png", ".pdf", ".svg")


def check_target(path: PathLike) -> None:
    """Refuse a path that can't take a plot, before the work that would be lost."""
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
    else:
        from matplotlib.figure import Figure

        figure = Figure(**options)
    panels = list(figure.subplots(rows, columns, squeeze=False).flat)
    for axes in panels:
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels


def style(position: int) -> dict[str, Any]:
    return {
        "color": COLOURS[position % len(COLOURS)],
        "linestyle": _DASHES[position % len(_DASHES)],
    }


def literal(text: str, width: int = 60) -> str:
    """Keep a user's text from being read as mathtext, or hidden for a leading underscore."""
    shown = textwrap.fill(text, width).replace("$", r"\$")
    return f" {shown}" if shown.startswith("_") else shown


def band(axes: Axes, curve: Sequence[Any], label: str, position: int) -> None:
    """Draw (x, mean, low, high) as a line in a band."""
    x, mean, low, high = curve
    marker = "o" if len(x) == 1 else None
    axes.plot(x, mean, label=literal(label, 36), marker=marker, **style(position))
    axes.fill_between(x, low, high, color=style(position)["color"], alpha=0.2, linewidth=0)


def estimates(axes: Axes, x: Any, values: Sequence[Estimate], label: str, position: int) -> None:
    low, high = zip(*(value.interval for value in values), strict=True)
    band(axes, (x, [value.mean for value in values], low, high), label, position)


def reference(axes: Axes, level: float, label: str) -> None:
    axes.axhline(level, color="0.4", linewidth=1, linestyle=(0, (1, 2)), label=label)


def side_legend(figure: Figure, axes: Axes) -> None:
    handles, labels = axes.get_legend_handles_labels()
    columns = 1 + len(labels) // 17
    figure.set_figwidth(figure.get_figwidth() + 1.8 * columns)
    figure.legend(handles, labels, loc="outside right center", frameon=False, ncols=columns)


def save(figure: Figure, path: PathLike | None) -> Figure:
    if path is not None:
        check_target(path)
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path, dpi=130)
    return figure
