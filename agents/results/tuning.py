"""Shows which candidates a tuning tried and which it chose, in tables and in figures."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

from agents.files.writing import PathLike
from agents.results import plots
from agents.results.comparison import Comparison
from agents.results.figure_options import FigureKeywords, FigureOptions, checked_options
from agents.results.plots import Series, draw_over_grid, is_number, value_text
from agents.results.records import REGRET, in_words, ranking_cells
from agents.results.remarks import remark_cells
from agents.results.result import LabelledResult, as_cell, recorded_mean
from agents.results.statistics import (
    Estimate,
    estimate_of,
    interval_cells,
    margin_of,
    no_interval_notes,
    tail_terms,
)
from agents.results.table import Table, Tabular
from bandit_gym.core import checks as check
from bandit_gym.core.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SHOWN_ALONE = 30  # candidates in the table of one agent
_SHOWN_OF_SEVERAL = 5  # candidates of each agent, in the table of several
_WIDE = 4  # the ratio of losses past which a plain axis would flatten the minimum
_NEAR = 1.5  # times the least mean: the part of the trade-off that one might choose from


class Trial(NamedTuple):
    """One candidate's runs. `agent` is the name that was tuned, and `kind` its class.

    A run's loss is its regret or its simple regret, whichever is the objective.
    """

    agent: str
    kind: str
    values: Mapping[str, Any]
    losses: Floats
    chosen: bool

    @property
    def loss(self) -> Estimate:
        return estimate_of(self.losses)

    @property
    def tail(self) -> Estimate:
        return estimate_of(tail_terms(self.losses))

    @property
    def sort_key(self) -> tuple[bool, int, float]:
        """The order of merit. Runs count before loss, as a mean of few runs may be lucky."""
        return not self.chosen, -len(self.losses), float(self.losses.mean())


class Tuning(Tabular):
    """The candidates that `tune` tried. Printing it shows them, and the chosen on fresh runs.

    Attributes:
        best: The chosen agent; of several, the one that did best in tuning.
        agents: The chosen agent for each name.
        comparison: The chosen agents' `Comparison` on fresh runs, with what tuning them cost.
        objective: What was minimised. The candidates' figures and the plots are of this measure.
    """

    def __init__(
        self, trials: Sequence[Trial], agents: Mapping[str, Any], best: str, fresh: Comparison
    ) -> None:
        self._trials = trials
        self._best = best
        self._title = fresh._title
        self.best = agents[best]
        self.agents = dict(agents)
        self.comparison = fresh
        self.objective = fresh.rank_by

    def plot(
        self,
        path: PathLike | None = None,
        *,
        over: str | None = None,
        tail: bool = False,
        **keywords: Unpack[FigureKeywords],
    ) -> Figure:
        """Draw the objective over each agent's parameter. Without a `path`, pyplot can show it.

        Args:
            over: Which of several parameters to draw, with the others at their best for each value.
            tail: Draw the mean against that of the worst 5% of runs.
            keywords: `agents`, `size`, `title`, `log_x` and `log_y`.
        """
        options = checked_options(keywords)
        trials = [trial for name in options.pick(self.agents) for trial in self._of(name)]
        if over is not None:
            check.choice("parameter", over, dict.fromkeys(k for t in trials for k in t.values))
        draw = _draw_tail if check.flag("tail", tail) else _draw_means
        figure, (axes,) = plots.new_figure(on_screen=path is None, width=6)
        draw(axes, _lines(trials, over), in_words(self.objective), options)
        return plots.save(options.finish(figure, axes, f"{self._caption}, 95% intervals"), path)

    @property
    def _caption(self) -> str:
        aim = f" for {in_words(self.objective)}" * (self.objective != REGRET)
        return f"Tuning{aim} on {self._title}, seed {self.comparison._seed}"

    def _of(self, name: str) -> list[Trial]:
        return [trial for trial in self._trials if trial.agent == name]

    def _entries(self) -> Iterator[LabelledResult]:
        return self.comparison._entries()

    def _rows(self) -> list[dict[str, Any]]:
        return [self._row(trial) for trial in self._trials]

    def _row(self, trial: Trial) -> dict[str, Any]:
        loss = trial.loss
        fresh = self.comparison[trial.agent]
        row = {
            **ranking_cells(self.objective),
            "runs": len(trial.losses),
            "mean": loss.mean,
            "stderr": loss.stderr,
            **interval_cells("", loss),
            "worst_5_percent_mean": trial.tail.mean,
            "chosen": trial.chosen,
            "best": trial.chosen and trial.agent == self._best,
        }
        if trial.chosen:
            estimate = recorded_mean(fresh, self.objective)
            row |= {"fresh_mean": estimate.mean, **interval_cells("fresh_", estimate)}
            row |= remark_cells(fresh)
        taken = {"agent", "class", *row}
        values = {f"{'arg_' * (k in taken)}{k}": as_cell(v) for k, v in trial.values.items()}
        return {"agent": trial.agent, "class": trial.kind, **values, **row}

    def _tables(self) -> list[Table]:
        fresh = self.comparison._table()
        return [self._table(), replace(fresh, title=f"The chosen on fresh runs of {fresh.title}")]

    def _table(self) -> Table:
        most = _SHOWN_ALONE if len(self.agents) == 1 else _SHOWN_OF_SEVERAL
        rows = []
        estimates = []
        for own in map(self._of, self.agents):
            kept = sorted(range(len(own)), key=lambda at: own[at].sort_key)[:most]
            several = len({trial.kind for trial in own}) > 1
            rows += [_cells(own[at], several) for at in sorted(kept)]
            estimates += [each for at in kept for each in (own[at].loss, own[at].tail)]
        notes = ["± is a 95% interval. These runs made the choice, so they flatter it."]
        if missing := no_interval_notes(estimates):
            notes += [*missing, "The worst 5% needs over 200 runs for one."]
        if len(rows) < len(self._trials):
            notes.append(f"These are the {len(rows)} of {len(self._trials):,} that got furthest.")
        header = ["agent", "candidate", "runs", in_words(self.objective), "worst 5%", ""]
        return Table(self._caption, header, rows, notes)


def _cells(trial: Trial, with_kind: bool) -> list[str]:
    values = ", ".join(f"{name}={value_text(value)}" for name, value in trial.values.items())
    return [
        trial.agent,
        f"{trial.kind}({values})" if with_kind else values,
        f"{len(trial.losses):,}",
        format(trial.loss),
        format(trial.tail),
        "chosen" * trial.chosen,
    ]


class ParameterLine(NamedTuple):
    """One class's best trial at each value of one parameter."""

    name: str
    parameter: str
    trials: list[Trial]

    @property
    def label(self) -> str:
        return f"{self.name}: {self.parameter}"

    @property
    def values(self) -> list[Any]:
        return [trial.values[self.parameter] for trial in self.trials]


def _lines(trials: Sequence[Trial], over: str | None) -> list[ParameterLine]:
    groups: dict[tuple[str, str], list[Trial]] = {}
    for trial in trials:
        groups.setdefault((trial.agent, trial.kind), []).append(trial)
    lines = []
    for (agent, kind), own in groups.items():
        varied = (key for key in own[0].values if len({repr(t.values[key]) for t in own}) > 1)
        parameter = (
            over if over and over in own[0].values else next(varied, next(iter(own[0].values)))
        )
        best: dict[str, Trial] = {}
        for trial in own:
            value = repr(trial.values[parameter])
            best[value] = min(trial, best.get(value, trial), key=lambda each: each.sort_key)
        kinds = sum(name == agent for name, _ in groups)
        lines.append(ParameterLine(agent if kinds == 1 else kind, parameter, list(best.values())))
    return lines


def _draw_means(
    axes: Axes, lines: Sequence[ParameterLine], measure: str, options: FigureOptions
) -> None:
    numeric = all(is_number(value) or value is None for line in lines for value in line.values)
    numeric = numeric and all(any(map(is_number, line.values)) for line in lines)
    series = []
    for position, line in enumerate(lines):
        drawn = []
        for value, trial in zip(line.values, line.trials, strict=True):
            if numeric and value is None:  # it has no place on the axis
                label = plots.literal(f"{line.label}=None", 36)
                colour = plots.colour(position)
                axes.axhline(trial.loss.mean, color=colour, linewidth=0.8, label=label)
                continue
            drawn.append((value, trial.loss))
            if numeric and trial.chosen:
                _draw_star(axes, value, trial.loss.mean, position)
        series.append(Series(line.label, *zip(*drawn, strict=True)))
    log_x = options.log_x
    if log_x is None and len(lines) > 1:  # their scales differ
        log_x = all(value > 0 for each in series for value in each.values) if numeric else None
    draw_over_grid(axes, series, log_x)
    means = [trial.loss.mean for line in lines for trial in line.trials]
    wide = max(means) > _WIDE * min(means) > 0
    plots.scale_regret_axis(axes, wide if options.log_y is None else options.log_y)
    names = ", ".join(dict.fromkeys(line.parameter for line in lines))
    axes.set(xlabel=plots.literal(names), ylabel=f"mean {measure}")
    if numeric:
        _add_star_to_legend(axes)


def _draw_tail(
    axes: Axes, lines: Sequence[ParameterLine], measure: str, options: FigureOptions
) -> None:
    for position, line in enumerate(lines):
        pairs = list(zip(line.values, line.trials, strict=True))
        numeric = all(map(is_number, line.values))
        least = min(trial.loss.mean for trial in line.trials)
        near = [pair for pair in pairs if pair[1].loss.mean <= _NEAR * least]
        pairs = near if len(near) > 2 and numeric else pairs
        if numeric:
            pairs.sort(key=lambda pair: pair[0])
        x, y = zip(*((trial.loss, trial.tail) for _, trial in pairs), strict=True)
        style: Any = plots.style(position) if numeric else {"linestyle": "none"}
        style.update(color=plots.colour(position), marker=plots.marker(position), markevery=None)
        axes.errorbar(
            [each.mean for each in x],
            [each.mean for each in y],
            [margin_of(each) for each in y],
            [margin_of(each) for each in x],
            label=plots.literal(line.label, 36),
            ecolor=(plots.colour(position), 0.2),
            **style,
        )
        for at, (value, trial) in enumerate(pairs):
            place = trial.loss.mean, trial.tail.mean
            if trial.chosen:
                _draw_star(axes, *place, position)
            if at in (0, len(pairs) - 1) or not numeric:
                text = plots.literal(value_text(value))
                axes.annotate(text, place, (5, 4), textcoords="offset points", fontsize="small")
    axes.set(xlabel=f"mean {measure}", ylabel=f"mean {measure} of the worst 5% of runs")
    axes.set(
        xscale="log" if options.log_x else "linear", yscale="log" if options.log_y else "linear"
    )
    _add_star_to_legend(axes)


def _draw_star(axes: Axes, x: Any, y: float, position: int) -> None:
    axes.scatter([x], [y], 150, plots.colour(position), marker="*", edgecolors="k", zorder=3)


def _add_star_to_legend(axes: Axes) -> None:
    axes.scatter([], [], 100, "w", marker="*", edgecolors="k", label="chosen")
