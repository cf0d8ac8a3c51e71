"""Draws a comparison's curves."""

from __future__ import annotations

from typing import TYPE_CHECKING

from agents.results import plots
from agents.results.result import ranked

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from agents.results.comparison import Comparison


def comparison_figure(comparison: Comparison, title: str, *, on_screen: bool) -> Figure:
    figure, (regret, optimal) = plots.new_figure(1, 2, on_screen=on_screen, width=4.6)
    draw_regret(comparison, regret)
    _draw_optimal(comparison, optimal)
    figure.suptitle(plots.literal(f"{title}, 95% bands", 100))
    plots.side_legend(figure, regret)
    return figure


def draw_regret(comparison: Comparison, axes: Axes) -> None:
    for position, (name, result) in enumerate(comparison.items()):
        plots.band(axes, result.regret_curve, name, position)
    horizon = result.problem.horizon
    if comparison.floor is not None:  # it holds at the horizon, and says nothing of earlier steps
        label = plots.literal(str(comparison.floor), 24)
        axes.plot(
            horizon, comparison.floor.value, "k^", fillstyle="none", label=label, clip_on=False
        )
    for position, (name, result) in enumerate(comparison.items()):
        if result.bound is not None and result.bound < 3 * comparison[ranked(comparison)[-1]].mean:
            label, colour = (
                plots.literal(f"bound (10) on {name}", 24),
                plots.style(position)["color"],
            )
            axes.plot(horizon, result.bound, "v", color=colour, label=label)
    axes.set(xlabel="pulls", ylabel="mean regret", ylim=(0, None))
    *others, last = ranked(comparison)
    if len(others) > 1 and comparison[last].mean > 4 * comparison[others[-1]].mean > 0:
        axes.set_ylim(0, 1.3 * comparison[others[-1]].mean)  # or the others are squashed flat
        note = f"{last} leaves the top, and ends at {comparison[last].mean:.4g}"
        axes.set_title(plots.literal(note), fontsize="small")


def _draw_optimal(comparison: Comparison, axes: Axes) -> None:
    for position, (name, result) in enumerate(comparison.items()):
        plots.band(axes, result.optimal_curve, name, position)
    axes.set(xlabel="pulls", ylabel="share of optimal pulls", ylim=(0, 1.02))
