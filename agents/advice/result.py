"""The result of `advise`, and how it is shown as a table and as a figure."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from agents.files.writing import PathLike
from agents.results import plots
from agents.results.table import JSON_VERSION, Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_NOT_FLOATS = ("arm", "excluded", "pulls", "next_pulls")
_MOST_NAMED = 6
_MOST_ARMS = 25  # in the figure
_LONGEST_NAME = 44
_ACTIVE_COLOUR = plots.COLOURS[0]
_RULED_OUT_COLOUR = "0.55"


@dataclass(frozen=True, kw_only=True, repr=False)
class Advice:
    """The next batch, and whether the experiment can stop. What is unknown is `None`.

    The attributes are the keys of `bandit-gym advise --json`.

    Attributes:
        next_arm: The arm for the next batch, or the one with most of a split.
        agent, chosen_by_agent: Who was asked, and whether the data let it answer.
        winner: The best arm, or `None` to go on.
        leader: The arm with the best mean so far.
        arms: A dictionary for each arm, in the order of their first rows: `arm`, `pulls`, `mean`,
            the 95% interval `low` and `high`, the agent's `index`, `next_pulls`, `chance_best`,
            `expected_loss`, the verdict's range `behind_low` and `behind_high`, and `excluded`.
        periods: How many periods the arms were compared within.
        withheld: Whether a warning must be settled before any verdict.
        warnings: Those of the `notes` which say that the figures may mislead.
    """

    format_version: int = JSON_VERSION
    next_arm: str
    agent: str
    chosen_by_agent: bool
    winner: str | None
    leader: str | None
    withheld: bool
    confidence: float
    minimize: bool
    split: int | None
    min_share: float | None
    seed: int
    family: str
    variance: float | None
    variance_source: str | None
    rows: int
    skipped_rows: int
    periods: int | None
    arms: list[dict[str, Any]]
    notes: list[str]
    warnings: list[str]

    def to_frame(self) -> Any:
        """Return `arms` as a pandas data frame."""
        import pandas as pd

        frame = pd.DataFrame(self.arms)
        return frame.astype({key: float for key in frame if key not in _NOT_FLOATS})

    def plot(self, path: PathLike | None = None) -> Figure:
        """Draw the means, the verdict's ranges, the chances and the split."""
        return plots.save(_figure(self, on_screen=path is None), path)

    def __repr__(self) -> str:
        return str(_table(self))

    def _repr_html_(self) -> str:
        return _table(self).html().replace("<caption>", '<caption style="white-space: pre-line">')


def _ranked(advice: Advice) -> list[dict[str, Any]]:
    """Return the arms from the best mean down, then the untried, and then the withdrawn."""
    sign = 1 if advice.minimize else -1
    return sorted(
        advice.arms,
        key=lambda arm: (
            arm["excluded"],
            arm["arm"] != advice.leader,
            math.inf if arm["mean"] is None else sign * arm["mean"],
        ),
    )


def rivals(advice: Advice) -> list[dict[str, Any]]:
    """Return the arms that may yet be better than the leader."""
    return [
        arm
        for arm in _ranked(advice)
        if not arm["excluded"] and arm["arm"] != advice.leader and (arm["behind_low"] or 0) <= 0
    ]


def listed(texts: Sequence[str], joint: str = "and") -> str:
    if len(texts) > _MOST_NAMED:
        texts = [*texts[: _MOST_NAMED - 1], f"{len(texts) - _MOST_NAMED + 1:,} more"]
    return f"{', '.join(texts[:-1])} {joint} {texts[-1]}" if len(texts) > 1 else texts[0]


def _verdict_text(advice: Advice) -> str:
    return f"{_stop_or_go_on(advice)} {'Lower' if advice.minimize else 'Higher'} is better."


def _stop_or_go_on(advice: Advice) -> str:
    level = f"{100 * advice.confidence:.10g}% confidence"
    if advice.winner is not None:
        return f"Stop: {advice.winner} is best, with {level}."
    if advice.withheld:
        return "No verdict until the warning is settled."
    if advice.leader is None:
        return "Go on: no arm has a reward yet."
    names = listed([arm["arm"] for arm in rivals(advice)], "or")
    return f"Go on: {advice.leader} leads, but cannot yet be told from {names} with {level}."


def _table(advice: Advice) -> Table:
    arms = _ranked(advice)
    number = _number_format(advice)

    def span(low: str, high: str) -> Callable[[Any], str]:
        return lambda arm: "-" if arm[low] is None else f"{number(arm[low])} to {number(arm[high])}"

    columns: dict[str, Callable[[Any], str]] = {
        "arm": lambda arm: arm["arm"] + " (withdrawn)" * arm["excluded"],
        "pulls": lambda arm: f"{arm['pulls']:,}",
        "mean": lambda arm: number(arm["mean"]),
        "95% interval": span("low", "high"),
        "chance best": lambda arm: _percent(arm["chance_best"]),
        "expected loss": lambda arm: number(arm["expected_loss"]),
        "behind by": span("behind_low", "behind_high"),
    }
    if advice.split is not None:
        columns["next pulls"] = lambda arm: f"{arm['next_pulls']:,}"
    elif any(arm["index"] is not None for arm in arms):
        columns["index"] = lambda arm: number(arm["index"])
    lines = [_next_batch(advice), _verdict_text(advice)]
    title = "\n".join([*advice.warnings, *(lines if advice.winner is None else lines[::-1])])
    notes = [note for note in advice.notes if note not in advice.warnings]
    rows = [[cell(arm) for cell in columns.values()] for arm in arms]
    return Table(title, list(columns), rows, [*notes, *_legend(advice)])


def _percent(chance: float | None) -> str:
    if chance is None:
        return "-"
    return "<0.1%" if chance < 0.001 else ">99.9%" if chance > 0.999 else f"{chance:.1%}"


def _next_batch(advice: Advice) -> str:
    start = "Next batch" if advice.winner is None else "Next batch, if you go on"
    if advice.split is not None:
        parts = [f"{a['next_pulls']:,} to {a['arm']}" for a in _ranked(advice) if a["next_pulls"]]
        why = f"by {advice.agent}" if advice.chosen_by_agent else "equally, for want of a variance"
        return f"{start}: {listed(parts)} ({why})"
    means = {arm["arm"]: arm["mean"] for arm in advice.arms}
    untried = means[advice.next_arm] is None
    if not advice.chosen_by_agent:
        why = "not yet tried" if untried else "the best mean so far"
    elif untried or advice.leader is None or means[advice.next_arm] == means[advice.leader]:
        why = f"by {advice.agent}"
    else:
        return (
            f"{start}: explore {advice.next_arm}, though {advice.leader} leads (by {advice.agent})"
        )
    return f"{start}: {advice.next_arm} ({why})"


def _number_format(advice: Advice) -> Callable[[float | None], str]:
    """Return a formatter with the decimals that show the narrowest interval to three figures."""
    spans = [arm["high"] - arm["low"] for arm in advice.arms if arm["low"] is not None]
    width = min(filter(None, spans), default=None)
    form = "z.6g" if width is None else f"z.{max(0, 1 - math.floor(math.log10(width))) + 1}f"
    return lambda value: "-" if value is None else format(value, form)


def _legend(advice: Advice) -> list[str]:
    lines = []
    if any(arm["expected_loss"] is not None for arm in advice.arms):
        lines.append("Expected loss: what choosing the arm now gives up on each pull.")
    if any(arm["behind_low"] is not None for arm in advice.arms):
        drift = "do not drift" if advice.periods is None else "drift only together"
        lines += [
            "Behind by: the gap to the leader. Stop when every range is above 0.",
            f"Only those ranges hold however often you look. They assume that the means {drift}.",
        ]
    return lines


def _figure(advice: Advice, *, on_screen: bool) -> Figure:
    """Return a figure with a row for each arm, and panels of means, gaps, chances and pulls."""
    active = [arm for arm in _ranked(advice) if not arm["excluded"]]
    arms = active[:_MOST_ARMS]
    colours = [
        _RULED_OUT_COLOUR if (arm["behind_low"] or 0) > 0 else _ACTIVE_COLOUR for arm in arms
    ]
    count = 3 if advice.split is None else 4
    figure, panels = plots.new_figure(1, count, on_screen=on_screen, width=2.9)
    _draw_means(panels[0], arms, colours, advice)
    _draw_gaps(panels[1], arms, colours, advice)
    chances = [arm["chance_best"] for arm in arms]
    _draw_bars(panels[2], chances, [*map(_percent, chances)], colours, "chance of being best")
    if advice.split is not None:
        shares = [arm["next_pulls"] / advice.split for arm in arms]
        labels = [f"{arm['next_pulls']:,}" for arm in arms]
        _draw_bars(panels[3], shares, labels, colours, f"the next {advice.split:,} pulls")
    names = [plots.literal(_shortened(arm["arm"]), 2 * _LONGEST_NAME // 3) for arm in arms]
    for axes in panels:
        axes.set_yticks(range(len(arms)), names if axes is panels[0] else [""] * len(arms))
        axes.set_ylim(len(arms) - 0.5, -0.5)
        axes.tick_params(axis="y", length=0)
    more = f" The best {len(arms)} of {len(active):,} arms." * (len(arms) < len(active))
    lines = [_verdict_text(advice) + more, *advice.warnings]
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
            _annotate(axes, row, "no mean yet")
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
            _annotate(axes, row, "the leader" if arm["arm"] == advice.leader else "too few rows")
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


def _annotate(axes: Axes, row: int, text: str) -> None:
    box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
    place = axes.get_yaxis_transform()
    axes.text(0.5, row, text, transform=place, ha="center", va="center", color="0.4", bbox=box)
