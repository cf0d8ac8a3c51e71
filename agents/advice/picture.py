"""Draws advice: a row for each arm, and a panel for each question."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING, Any

from agents.advice.wording import direction, percent, ranked
from agents.results import plots

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from agents.advice.result import Advice

_MOST_ARMS, _LONGEST_NAME = 25, 44
_OPEN, _OUT = plots.COLOURS[0], "0.55"


def advice_figure(advice: Advice, verdict: str, *, on_screen: bool) -> Figure:
    playing = [arm for arm in ranked(advice) if not arm["excluded"]]
    arms = playing[:_MOST_ARMS]
    colours = [_OUT if (arm["behind_low"] or 0) > 0 else _OPEN for arm in arms]
    count = 3 if advice.split is None else 4
    figure, panels = plots.new_figure(1, count, on_screen=on_screen, width=2.9)
    _draw_means(panels[0], arms, colours, advice)
    _draw_gaps(panels[1], arms, colours, advice)
    chances = [arm["chance_best"] for arm in arms]
    _draw_bars(panels[2], chances, [*map(percent, chances)], colours, "chance of being best")
    if advice.split is not None:
        shares = [arm["next_pulls"] / advice.split for arm in arms]
        labels = [f"{arm['next_pulls']:,}" for arm in arms]
        _draw_bars(panels[3], shares, labels, colours, f"the next {advice.split:,} pulls")
    names = [plots.literal(_shortened(arm["arm"]), 2 * _LONGEST_NAME // 3) for arm in arms]
    for axes in panels:
        axes.set_yticks(range(len(arms)), names if axes is panels[0] else [""] * len(arms))
        axes.set_ylim(len(arms) - 0.5, -0.5)
        axes.tick_params(axis="y", length=0)
    more = f" The best {len(arms)} of {len(playing):,} arms." * (len(arms) < len(playing))
    lines = [f"{verdict} {direction(advice)}{more}", *advice.warnings]
    title = "\n".join(plots.literal(textwrap.shorten(line, 400), 32 * count) for line in lines)
    figure.suptitle(title, fontsize="medium")
    figure.set_figheight(1.5 + 0.4 * len(arms) + 0.18 * title.count("\n"))
    return figure


def _shortened(name: str) -> str:
    half = _LONGEST_NAME // 2 - 1
    return name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[-half:]}"


def _draw_means(axes: Axes, arms: list[Any], colours: list[str], advice: Advice) -> None:
    for row, (arm, colour) in enumerate(zip(arms, colours, strict=True)):
        if arm["mean"] is None:
            _remark(axes, row, "no mean yet")
            continue
        axes.plot(arm["mean"], row, "o", color=colour)
        if arm["low"] is not None:
            axes.plot([arm["low"], arm["high"]], [row, row], color=colour)
    axes.set_xlabel(f"mean{' within periods' * bool(advice.periods)}, 95% interval")
    axes.locator_params(axis="x", nbins=4)


def _draw_gaps(axes: Axes, arms: list[Any], colours: list[str], advice: Advice) -> None:
    axes.axvline(0, color="0.2", linewidth=1)
    for row, (arm, colour) in enumerate(zip(arms, colours, strict=True)):
        if arm["behind_low"] is None:
            _remark(axes, row, "the leader" if arm["arm"] == advice.leader else "too few rows")
        else:
            ends = arm["behind_low"], arm["behind_high"]
            axes.plot(ends, [row, row], color=colour, linewidth=5, solid_capstyle="butt")
    axes.set_xlabel("behind the leader by\n(grey: above 0, so ruled out)")
    axes.locator_params(axis="x", nbins=4)


def _draw_bars(
    axes: Axes, shares: list[Any], labels: list[str], colours: list[str], name: str
) -> None:
    bars = axes.barh(range(len(shares)), [each or 0 for each in shares], 0.55, color=colours)
    axes.bar_label(bars, labels, padding=3, fontsize="small")
    axes.set_xticks([0, 0.5, 1], ["0%", "50%", "100%"])
    axes.set(xlim=(0, 1.3), xlabel=name)


def _remark(axes: Axes, row: int, text: str) -> None:
    box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
    place = axes.get_yaxis_transform()
    axes.text(0.5, row, text, transform=place, ha="center", va="center", color="0.4", bbox=box)
