"""Advice in plain words, and its table."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from agents.results.table import Table

if TYPE_CHECKING:
    from agents.advice.result import Advice

_MOST_NAMED = 6


def ranked(advice: Advice) -> list[dict[str, Any]]:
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
        for arm in ranked(advice)
        if not arm["excluded"] and arm["arm"] != advice.leader and (arm["behind_low"] or 0) <= 0
    ]


def listed(texts: Sequence[str], joint: str = "and") -> str:
    if len(texts) > _MOST_NAMED:
        texts = [*texts[: _MOST_NAMED - 1], f"{len(texts) - _MOST_NAMED + 1:,} more"]
    return f"{', '.join(texts[:-1])} {joint} {texts[-1]}" if len(texts) > 1 else texts[0]


def direction(advice: Advice) -> str:
    return f"{'Lower' if advice.minimize else 'Higher'} is better."


def verdict_text(advice: Advice) -> str:
    level = f"{100 * advice.confidence:.10g}% confidence"
    if advice.winner is not None:
        return f"Stop: {advice.winner} is best, with {level}."
    if advice.withheld:
        return "No verdict until the warning is settled."
    if advice.leader is None:
        return "Go on: no arm has a reward yet."
    names = listed([arm["arm"] for arm in rivals(advice)], "or")
    return f"Go on: {advice.leader} leads, but cannot yet be told from {names} with {level}."


def table_of(advice: Advice) -> Table:
    arms, figure = ranked(advice), _figures(advice)

    def span(low: str, high: str) -> Callable[[Any], str]:
        return lambda arm: "-" if arm[low] is None else f"{figure(arm[low])} to {figure(arm[high])}"

    columns: dict[str, Callable[[Any], str]] = {
        "arm": lambda arm: arm["arm"] + " (withdrawn)" * arm["excluded"],
        "pulls": lambda arm: f"{arm['pulls']:,}",
        "mean": lambda arm: figure(arm["mean"]),
        "95% interval": span("low", "high"),
        "chance best": lambda arm: percent(arm["chance_best"]),
        "expected loss": lambda arm: figure(arm["expected_loss"]),
        "behind by": span("behind_low", "behind_high"),
    }
    if advice.split is not None:
        columns["next pulls"] = lambda arm: f"{arm['next_pulls']:,}"
    elif any(arm["index"] is not None for arm in arms):
        columns["index"] = lambda arm: figure(arm["index"])
    lines = [_next_batch(advice), f"{verdict_text(advice)} {direction(advice)}"]
    title = "\n".join([*advice.warnings, *(lines if advice.winner is None else lines[::-1])])
    notes = [note for note in advice.notes if note not in advice.warnings]
    rows = [[cell(arm) for cell in columns.values()] for arm in arms]
    return Table(title, list(columns), rows, [*notes, *_legend(advice)])


def percent(chance: float | None) -> str:
    if chance is None:
        return "-"
    return "<0.1%" if chance < 0.001 else ">99.9%" if chance > 0.999 else f"{chance:.1%}"


def _next_batch(advice: Advice) -> str:
    start = "Next batch" if advice.winner is None else "Next batch, if you go on"
    if advice.split is not None:
        parts = [f"{a['next_pulls']:,} to {a['arm']}" for a in ranked(advice) if a["next_pulls"]]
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


def _figures(advice: Advice) -> Callable[[float | None], str]:
    """All figures get the decimals that show the narrowest interval's width to three figures."""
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
