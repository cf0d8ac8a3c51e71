"""The picture of an `Advice`."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING, Any

from agents.results import plots
from agents.results.table import chance_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_ARMS = 25
_LONGEST_NAME = 44
_ACTIVE_COLOUR = plots.COLOURS[0]
_RULED_OUT_COLOUR = "0.55"


def figure_of(
    active: list[dict[str, Any]],
    headings: list[str],
    *,
    split: int | None,
    control: str | None,
    tolerance: float | None,
    tied: bool,
    within_periods: bool,
    on_screen: bool,
) -> Figure:
    """Return a figure with a row for each arm, and panels of means, gaps, chances, pulls and lifts.

    `active` has the rows of `Advice.arms`, the best first.
    """
    arms = active[:_MOST_ARMS]
    colours = [
        _RULED_OUT_COLOUR if (arm["behind_low"] or 0) > 0 else _ACTIVE_COLOUR for arm in arms
    ]
    count = 3 + (split is not None) + (control is not None)
    figure, panels = plots.new_figure(1, count, on_screen=on_screen, width=2.9)
    _draw_means(panels[0], arms, colours, within_periods)
    _draw_gaps(panels[1], arms, colours, tolerance, tied)
    chances = [arm["chance_best"] for arm in arms]
    _draw_bars(panels[2], chances, [*map(chance_text, chances)], colours, "chance of being best")
    if split is not None:
        shares = [arm["next_pulls"] / split for arm in arms]
        labels = [f"{arm['next_pulls']:,}" for arm in arms]
        _draw_bars(panels[3], shares, labels, colours, f"the next {split:,} pulls")
    if control is not None:
        _draw_lifts(panels[-1], arms, colours, control)
    names = [plots.literal(_shortened(arm["arm"]), 2 * _LONGEST_NAME // 3) for arm in arms]
    for axes in panels:
        axes.set_yticks(range(len(arms)), names if axes is panels[0] else [""] * len(arms))
        axes.set_ylim(len(arms) - 0.5, -0.5)
        axes.tick_params(axis="y", length=0)
    more = f" The best {len(arms)} of {len(active):,} arms." * (len(arms) < len(active))
    lines = [headings[0] + more, *headings[1:]]
    title = "\n".join(plots.literal(textwrap.shorten(line, 400), 32 * count) for line in lines)
    figure.suptitle(title, fontsize="medium")
    figure.set_figheight(1.5 + 0.4 * len(arms) + 0.18 * title.count("\n"))
    return figure


def _shortened(name: str) -> str:
    half = _LONGEST_NAME // 2 - 1
    return name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[-half:]}"


def _draw_means(axes: Axes, arms: list[Any], colours: list[str], within_periods: bool) -> None:
    for row, (arm, colour) in enumerate(zip(arms, colours, strict=True)):
        _draw_estimate(
            axes, row, [arm[key] for key in ("mean", "low", "high")], colour, "no mean yet"
        )
    axes.set_xlabel(f"mean{' within periods' * within_periods}, 95% interval")


def _draw_lifts(axes: Axes, arms: list[Any], colours: list[str], control: str) -> None:
    axes.axvline(0, color="0.2", linewidth=1)
    for row, (arm, colour) in enumerate(zip(arms, colours, strict=True)):
        absent = "the control" if arm["arm"] == control else "no lift yet"
        _draw_estimate(
            axes, row, [arm[f"lift{end}"] for end in ("", "_low", "_high")], colour, absent
        )
    axes.set_xlabel("lift over the control")


def _draw_estimate(axes: Axes, row: int, figures: list[Any], colour: str, absent: str) -> None:
    estimate, *ends = figures
    if estimate is None:
        _annotate(axes, row, absent)
    else:
        axes.plot(estimate, row, "o", color=colour)
    if None not in ends:
        axes.plot(ends, [row, row], color=colour)
    axes.locator_params(axis="x", nbins=4)


def _draw_gaps(
    axes: Axes, arms: list[Any], colours: list[str], tolerance: float | None, tied: bool
) -> None:
    axes.axvline(0, color="0.2", linewidth=1)
    if tolerance:
        axes.axvline(-tolerance, color="0.2", linewidth=1, linestyle=":")
    for row, (arm, colour) in enumerate(zip(arms, colours, strict=True)):
        if row == 0 and arm["mean"] is not None:
            _annotate(axes, row, "tied for the lead" if tied else "the leader")
        elif None in (arm["behind_low"], arm["behind_high"]):
            _annotate(axes, row, "no range yet")
        else:
            ends = arm["behind_low"], arm["behind_high"]
            axes.plot(ends, [row, row], color=colour, linewidth=5, solid_capstyle="butt")
    dotted = "\n(dotted: ahead by the tolerance)" * bool(tolerance)
    axes.set_xlabel(f"behind the leader by\n(grey: above 0, so ruled out){dotted}")
    axes.locator_params(axis="x", nbins=4)


def _draw_bars(
    axes: Axes, shares: list[Any], labels: list[str], colours: list[str], name: str
) -> None:
    bars = axes.barh(range(len(shares)), [each or 0 for each in shares], 0.55, color=colours)
    axes.bar_label(bars, labels, padding=3, fontsize="small")
    axes.set_xticks([0, 0.5, 1], ["0%", "50%", "100%"])
    axes.set(xlim=(0, 1.3), xlabel=name)


def _annotate(axes: Axes, row: int, text: str) -> None:
    box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
    place = axes.get_yaxis_transform()
    axes.text(0.5, row, text, transform=place, ha="center", va="center", color="0.4", bbox=box)
