"""The frame of the book's learning curves."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from agents.results import plots
from agents.results.statistics import Curve

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TESTBED, STEPS, RUNS = "GaussianBandit-v0", 1000, 2000
REWARD, OPTIMAL = "average reward", "optimal action"
_EARLY = 40  # steps

Curves = Mapping[str, Curve]


def learning_figure(title: str, *panels: tuple[str, Curves]) -> Figure:
    """Draw each panel's curves against the step. A panel measures `REWARD` or `OPTIMAL`."""
    figure, frames = plots.new_figure(1, len(panels), width=4.4 if len(panels) > 1 else 6.4)
    for axes, (measure, curves) in zip(frames, panels, strict=True):
        for position, (name, curve) in enumerate(curves.items()):
            plots.band(axes, curve, name, position)
            if len(curve.pulls) == STEPS:  # dashes would blur a line that jumps at every step
                axes.lines[-1].set(linestyle="-", linewidth=0.8)
        axes.set(xlabel="step", ylabel=measure)
        if measure == OPTIMAL:
            axes.set_ylim(0, 1)
            axes.yaxis.set_major_formatter("{x:.0%}")
    figure.suptitle(f"{title}, with 95% bands", fontsize="medium")
    add_legend = plots.legend_below if len(panels) > 1 else plots.side_legend
    add_legend(figure, frames[-1])
    return figure


def with_close_up(title: str, measure: str, curves: Curves) -> Figure:
    """Draw curves that hold every step, beside their first steps."""
    early = {name: Curve._make(part[:_EARLY] for part in each) for name, each in curves.items()}
    figure = learning_figure(title, (measure, curves), (measure, early))
    whole, close_up = figure.axes
    whole.set_title("the whole run", fontsize="medium")
    close_up.set_title(f"its first {_EARLY} steps", fontsize="medium")
    close_up.set(xticks=[1, 11, 21, 31], ylim=whole.get_ylim())
    return figure
