"""The result of `plan`, and how it is shown as a table and as a figure."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from agents.advice.result import listed
from agents.advice.simulation import Outcomes
from agents.advice.verdict import AIMS, Rule
from agents.files.writing import PathLike
from agents.results import plots
from agents.results.statistics import estimate_of, share_curve, with_margin
from agents.results.table import JSON_VERSION, Table, plain
from bandit_gym.core.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LINES = {"reward": "--", "verdict": "-"}


@dataclass(frozen=True, kw_only=True, repr=False)
class Plan:
    """How simulated experiments that follow the advice went.

    The attributes are the keys of `bandit-gym plan --json`.

    Attributes:
        arms: Each arm's true mean, by name.
        horizon: The most pulls that an experiment could spend.
        rows: A dictionary for each `aim` and number of `batches`, with `batch_size`,
            `chance_of_verdict`, `chance_wrong`, `median_pulls` (`None` past the horizon) and
            `regret`. The first chance and the regret have 95% intervals, as `_low` and `_high`.
            `looks` has the pulls so far after each batch, and `chances` the chance of a verdict
            by then.
    """

    format_version: int = JSON_VERSION
    arms: dict[str, float]
    family: str
    horizon: int
    runs: int
    confidence: float
    tolerance: float | None
    minimize: bool
    min_share: float | None
    seed: int
    rows: list[dict[str, Any]]
    notes: list[str]

    def to_frame(self) -> Any:
        """Return `rows` as a pandas data frame, without `looks` and `chances`."""
        import pandas as pd

        frame = pd.DataFrame(self.rows).drop(columns=["looks", "chances"])
        return frame.astype({"median_pulls": float})

    def plot(self, path: PathLike | None = None) -> Figure:
        """Draw the chance of a verdict against the pulls, and the regret against the batches."""
        return plots.save(_figure(self, on_screen=path is None), path)

    def __repr__(self) -> str:
        return str(_table(self))

    def _repr_html_(self) -> str:
        return _table(self).html()


def summary(outcomes: Outcomes, sizes: Sequence[int], means: Floats, rule: Rule) -> dict[str, Any]:
    """Return the figures of one of a plan's rows."""
    runs, looks, ended = len(outcomes.pulls), np.cumsum(sizes), outcomes.choices >= 0
    ended_by = np.searchsorted(np.sort(outcomes.pulls), looks, "right")
    curve = share_curve(looks, ended_by.astype(np.float64), runs)
    scores = rule.sign * means
    if rule.tolerance:
        wrong = scores < scores.max() - rule.tolerance
    else:  # an arm that only shares the best mean is not better than the rest
        wrong = (scores < scores.max()) | (np.count_nonzero(scores == scores.max()) > 1)
    regret = estimate_of(outcomes.regrets)
    figures: dict[str, Any] = plain(
        {
            "batch_size": max(sizes),
            "chance_of_verdict": curve.mean[-1],
            "chance_of_verdict_low": curve.low[-1],
            "chance_of_verdict_high": curve.high[-1],
            "chance_wrong": (ended & wrong[outcomes.choices]).mean(),
            "median_pulls": np.sort(outcomes.pulls)[(runs - 1) // 2],
            "regret": regret.mean,
            "regret_low": regret.interval[0],
            "regret_high": regret.interval[1],
            "looks": looks,
            "chances": curve.mean,
        }
    )
    return figures


def _title(plan: Plan) -> str:
    kind = "Rates" if plan.family == "bernoulli" else "Means"
    means = listed([f"{mean:.4g}" for mean in plan.arms.values()])
    tolerance = f", with a tolerance of {plan.tolerance:g}" if plan.tolerance else ""
    return (
        f"{kind} {means}: up to {plan.horizon:,} pulls, at {100 * plan.confidence:.10g}% "
        f"confidence{tolerance}.{' Lower is better.' * plan.minimize}"
    )


def _regret_margin(row: dict[str, Any]) -> float:
    return math.nan if row["regret_high"] is None else row["regret_high"] - row["regret"]


def _table(plan: Plan) -> Table:
    header = ["aim", "batches", "batch size", "chance of a verdict", "of a wrong one"]
    rows = [
        [
            row["aim"],
            str(row["batches"]),
            f"{row['batch_size']:,}",
            "{:.0%} ({:.0%} to {:.0%})".format(
                *(row[f"chance_of_verdict{end}"] for end in ("", "_low", "_high"))
            ),
            f"{row['chance_wrong']:.1%}",
            f"{row['median_pulls']:,.0f}" if row["median_pulls"] else f"over {plan.horizon:,}",
            with_margin(row["regret"], _regret_margin(row)),
        ]
        for row in plan.rows
    ]
    legend = [
        f"Each row is {plan.runs:,} experiments that follow the advice, with each batch as a "
        "period. Intervals are 95%.",
        "Regret: the reward lost over all the pulls, if those after a verdict go to its arm.",
    ]
    return Table(_title(plan), [*header, "median pulls", "regret"], rows, [*plan.notes, *legend])


def _figure(plan: Plan, *, on_screen: bool) -> Figure:
    figure, (chances, regrets) = plots.new_figure(1, 2, on_screen=on_screen)
    counts = sorted({row["batches"] for row in plan.rows})
    for row in plan.rows:
        chances.step(
            [0, *row["looks"]],
            [0, *row["chances"]],
            _LINES[row["aim"]],
            where="post",
            color=plots.colour(counts.index(row["batches"])),
            label=f"aim {row['aim']}, {row['batches']} batch{'es' * (row['batches'] > 1)}",
        )
    chances.set(xlabel="pulls", ylabel="chance of a verdict by then", ylim=(-0.02, 1.02))
    chances.yaxis.set_major_formatter("{x:.0%}")
    chances.xaxis.set_major_formatter("{x:,.0f}")
    chances.locator_params(axis="x", nbins=5)
    for aim in AIMS:
        if rows := [row for row in plan.rows if row["aim"] == aim]:
            means, margins = [row["regret"] for row in rows], [*map(_regret_margin, rows)]
            style = f"o{_LINES[aim]}"
            regrets.errorbar(range(len(rows)), means, margins, fmt=style, color="0.2", label=aim)
    regrets.set_xticks(range(len(counts)), map(str, counts))
    regrets.set(xlabel="batches", ylabel="regret, with its 95% interval", ylim=(0, None))
    regrets.legend(title="aim", frameon=False, handlelength=4)
    plots.side_legend(figure, chances)
    figure.suptitle(plots.literal(_title(plan), 110), fontsize="medium")
    return figure
