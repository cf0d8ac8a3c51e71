"""The result of `advise`, and how it is shown as a table."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from agents.advice.figure import figure_of
from agents.files.writing import PathLike
from agents.results import plots
from agents.results.table import JSON_VERSION, Table, chance_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NOT_FLOATS = ("arm", "excluded", "pulls", "next_pulls")
_MOST_NAMED = 6
_FAR = 20  # times the pulls so far


@dataclass(frozen=True, kw_only=True, repr=False)
class Advice:
    """The next batch, and whether the experiment can stop. What is unknown is `None`.

    The attributes are the keys of `bandit-gym advise --json`.

    Attributes:
        next_arm: The arm for the next batch, or the one with most of a split.
        agent, chosen_by_agent: Who was asked, and whether the data let it answer.
        winner: The best arm, or `None` if none is known to be.
        good_enough: With a tolerance, an arm that is within it of the best.
        leader, tied: The arm with the best mean so far, or else the arms that share it.
        pulls_to_verdict: A rough forecast of the further pulls, at this split or an equal one.
        arms: A dictionary for each arm, in the order of their first rows: `arm`, `pulls`, `mean`,
            the 95% interval `low` and `high`, the agent's `index`, `next_pulls`, `chance_best`,
            `expected_loss`, the verdict's range `behind_low` and `behind_high`, `excluded`, and
            with a control `lift`, `lift_low` and `lift_high`, and the same as `lift_percent`.
        periods: How many periods the arms were compared within.
        withheld: Whether a warning must be settled before any verdict.
        warnings: Those of the `notes` which say that the figures may mislead.
    """

    format_version: int = JSON_VERSION
    next_arm: str
    agent: str
    chosen_by_agent: bool
    winner: str | None
    good_enough: str | None
    leader: str | None
    tied: list[str]
    withheld: bool
    pulls_to_verdict: int | None
    confidence: float
    tolerance: float | None
    control: str | None
    minimize: bool
    aim: str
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
        """Draw the means, the verdict's ranges, the chances, the split and the lifts."""
        figure = figure_of(
            [arm for arm in _ranked(self) if not arm["excluded"]],
            [_verdict_text(self), *self.warnings],
            split=self.split,
            control=self.control,
            tolerance=self.tolerance,
            tied=bool(self.tied),
            within_periods=self.periods is not None,
            on_screen=path is None,
        )
        return plots.save(figure, path)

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
            arm["arm"] != advice.leader and arm["arm"] not in advice.tied,
            math.inf if arm["mean"] is None else sign * arm["mean"],
            -arm["pulls"],
            arm["arm"] * bool(arm["pulls"]),
        ),
    )


def rivals(advice: Advice) -> list[dict[str, Any]]:
    """Return the arms that may yet be better than the first, by more than any tolerance."""
    return [
        arm
        for arm in _ranked(advice)[1:]
        if not arm["excluded"]
        and (arm["behind_low"] is None or arm["behind_low"] <= -(advice.tolerance or 0))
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
    if advice.good_enough is not None:
        return f"Stop: no arm beats {advice.good_enough} by {advice.tolerance:g}, with {level}."
    if advice.withheld:
        return "No verdict until the warning is settled."
    if advice.tied:
        return f"Go on: {listed(advice.tied)} are tied."
    if advice.leader is None:
        return "Go on: no arm has a reward yet."
    names = listed([arm["arm"] for arm in rivals(advice)], "or")
    return f"Go on: {advice.leader} leads, but cannot yet be told from {names} with {level}."


def _forecast(advice: Advice) -> list[str]:
    """Return a line on the pulls still needed, which names the tolerance if they are very many."""
    needed, done = advice.pulls_to_verdict, sum(arm["pulls"] for arm in advice.arms)
    split = "an equal split" if advice.split is None else "this split"
    if needed:
        line = f"A verdict needs about {needed:,} more pulls at {split}, if the gaps hold."
    elif advice.withheld or any(arm["behind_low"] is None for arm in rivals(advice)):
        return []
    else:
        line = f"No verdict is in sight at {split}."
    far = advice.tolerance is None and (needed or math.inf) > _FAR * done
    return [line + " If a small gap would not matter, give --tolerance." * far]


def _stops(advice: Advice) -> bool:
    return advice.winner is not None or advice.good_enough is not None


def _table(advice: Advice) -> Table:
    arms = _ranked(advice)
    number = _number_format(advice)

    def span(low: str, high: str) -> Callable[[Any], str]:
        return lambda arm: _span(arm[low], arm[high], number)

    columns: dict[str, Callable[[Any], str]] = {
        "arm": lambda arm: arm["arm"] + " (withdrawn)" * arm["excluded"],
        "pulls": lambda arm: f"{arm['pulls']:,}",
        "mean": lambda arm: number(arm["mean"]),
        "95% interval": span("low", "high"),
        "chance best": lambda arm: chance_text(arm["chance_best"]),
        "expected loss": lambda arm: number(arm["expected_loss"]),
        "behind by": span("behind_low", "behind_high"),
    }
    if advice.control is not None:
        columns["lift"] = lambda arm: _lift(arm, "lift", number)
        columns["lift in percent"] = lambda arm: _lift(arm, "lift_percent", "{:+z.1f}%".format)
    if advice.split is not None:
        columns["next pulls"] = lambda arm: f"{arm['next_pulls']:,}"
    elif any(arm["index"] is not None for arm in arms):
        columns["index"] = lambda arm: number(arm["index"])
    lines = [_next_batch(advice), _verdict_text(advice)]
    lines = lines[::-1] if _stops(advice) else [*lines, *_forecast(advice)]
    title = "\n".join([*advice.warnings, *lines])
    notes = [note for note in advice.notes if note not in advice.warnings]
    rows = [[cell(arm) for cell in columns.values()] for arm in arms]
    return Table(title, list(columns), rows, [*notes, *_legend(advice)])


def _span(low: float | None, high: float | None, number: Callable[[float], str]) -> str:
    if low is None:
        return "-" if high is None else f"under {number(high)}"
    return f"over {number(low)}" if high is None else f"{number(low)} to {number(high)}"


def _lift(arm: dict[str, Any], key: str, number: Callable[[float], str]) -> str:
    if arm[key] is None:
        return "-"
    span = _span(arm[f"{key}_low"], arm[f"{key}_high"], number)
    return number(arm[key]) + f" ({span})" * (span != "-")


def _next_batch(advice: Advice) -> str:
    start = "Next batch, if you go on" if _stops(advice) else "Next batch"
    if advice.split is not None:
        parts = [f"{a['next_pulls']:,} to {a['arm']}" for a in _ranked(advice) if a["next_pulls"]]
        why = f"by {advice.agent}" if advice.chosen_by_agent else "equally, for want of a variance"
        why = "for the soonest verdict" if advice.aim == "verdict" else why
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
        bar = -(advice.tolerance or 0)
        lines += [
            f"Behind by: the gap to the leader. Stop when every range is above {bar:zg}.",
            f"Only those ranges hold however often you look. They assume that the means {drift}.",
        ]
    return lines
