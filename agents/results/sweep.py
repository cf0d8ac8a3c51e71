"""Holds the comparisons over a grid of one environment argument, and finds the worst cases."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

import numpy as np

from agents.files.writing import PathLike
from agents.results import plots
from agents.results.comparison import Comparison, reached_horizon
from agents.results.figure_options import (
    DEFAULT_OPTIONS,
    FigureKeywords,
    FigureOptions,
    checked_options,
)
from agents.results.floors import Floor, with_floor, worst_case_floor
from agents.results.plots import Series, draw_over_grid, value_text
from agents.results.records import REGRET, in_words
from agents.results.remarks import ranking_notes, remarks
from agents.results.result import LabelledResult, Result, as_cell, recorded_mean, regret_of
from agents.results.statistics import Estimate, no_interval_notes
from agents.results.table import Table, Tabular
from agents.results.told import told_notes
from bandit_gym.core.user_code import name_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class WorstCase(NamedTuple):
    """The grid `value` where an agent did worst, and its (simple) `regret` there on fresh runs."""

    value: Any
    regret: Estimate


class Sweep(Tabular):
    """The comparisons at each value of one argument, as `sweep` returns them.

    Attributes:
        argument, values: The grid.
        comparisons: One `Comparison` for each value.
        rank_by: The measure of the curves and the worst cases.
        scaled: Whether they are of scaled regret.
        worst: Each agent's `WorstCase`, by name.
    """

    def __init__(
        self,
        title: str,
        argument: str,
        values: list[Any],
        comparisons: list[Comparison],
        scaled: bool,
    ) -> None:
        self._title = title
        self.argument = argument
        self.values = values
        self.comparisons = comparisons
        self.rank_by = comparisons[0].rank_by
        self.scaled = scaled and self.rank_by == REGRET
        self.worst: dict[str, WorstCase] = {}

    @cached_property
    def floor(self) -> Floor | None:
        """The minimax risk, for a sweep of regret over the gap between two close arms."""
        settings = [each._setting for each in self.comparisons if each._setting is not None]
        applies = self.rank_by == REGRET and all(map(reached_horizon, self.comparisons))
        return worst_case_floor(settings) if settings and applies else None

    def curve(self, name: str) -> list[Estimate]:
        """Return an agent's mean of `rank_by` at each value."""
        return [self._measured(comparison[name]) for comparison in self.comparisons]

    def plot(self, path: PathLike | None = None, **keywords: Unpack[FigureKeywords]) -> Figure:
        """Draw each agent's curve over the grid. Without a `path`, pyplot can show it.

        The keywords are `agents`, `size`, `title`, `log_x` and `log_y`.
        """
        return plots.save(
            sweep_figure(self, checked_options(keywords), on_screen=path is None), path
        )

    def _measured(self, result: Result) -> Estimate:
        if self.scaled:
            return regret_of(result, scaled=True)
        return recorded_mean(result, self.rank_by)

    @property
    def _caption(self) -> str:
        return self.comparisons[0]._caption.replace(self.comparisons[0]._title, self._title, 1)

    def _entries(self) -> Iterator[LabelledResult]:
        for value, comparison in zip(self.values, self.comparisons, strict=True):
            for name, result in comparison.items():
                yield name, result, {self.argument: as_cell(value)}

    def _rows(self) -> list[dict[str, Any]]:
        return [
            {
                self.argument: name_of(value) or value,
                **row,
                **self._worst_cells(row["agent"], value),
            }
            for value, comparison in zip(self.values, self.comparisons, strict=True)
            for row in comparison._rows()
        ]

    def _worst_cells(self, name: str, value: Any) -> dict[str, float | None]:
        """Return the cells of the worst case, which are empty but on the row of its value."""
        worst = self.worst[name]
        figures = (
            (worst.regret.mean, *worst.regret.interval) if worst.value is value else [None] * 3
        )
        row = dict(zip(("worst", "worst_low", "worst_high"), figures, strict=True))
        return row | {"worst_floor": None if self.floor is None else self.floor.value}

    def _table(self) -> Table:
        worst = {name: self.worst[name] for name in by_worst_case(self)}
        regrets = [each.regret for each in worst.values()]
        rows = [[name, format(each.regret), value_text(each.value)] for name, each in worst.items()]
        header = ["agent", f"worst {measure_of(self)}", f"at {self.argument}"]
        notes = ["± is a 95% interval. Each worst point was measured again on fresh runs."]
        notes += ranking_notes(self.rank_by)
        notes += no_interval_notes(regrets)
        results = {name: [each[name] for each in self.comparisons] for name in worst}
        notes += told_notes(results)
        table = Table(
            f"Worst case over {self.argument} on {self._caption}",
            header,
            rows,
            notes,
            remarks(results, over=self.argument),
            {(0, 0), (0, 1)} if rows[1:] else (),
            in_words(self.rank_by),
        )
        return with_floor(table, self.floor, [each.mean for each in regrets])


def by_worst_case(sweep: Sweep) -> list[str]:
    """Return the agents' names, from the least worst case up."""
    return sorted(sweep.worst, key=lambda name: sweep.worst[name].regret.mean)


def sweep_figure(
    sweep: Sweep, options: FigureOptions = DEFAULT_OPTIONS, *, on_screen: bool
) -> Figure:
    options.pick(sweep.comparisons[0])  # before pyplot has a figure to show
    figure, (axes,) = plots.new_figure(on_screen=on_screen, width=6)
    draw_sweep(sweep, axes, options)
    return options.finish(figure, axes, f"{sweep._caption}, 95% intervals")


def peaks(sweep: Sweep) -> dict[str, int]:
    """Return the position on the grid of each agent's largest mean."""
    means = {name: [each.mean for each in sweep.curve(name)] for name in sweep.comparisons[0]}
    return {name: curve.index(max(curve)) for name, curve in means.items()}


def confirm_peaks(sweep: Sweep, fresh: Sequence[Result]) -> None:
    """Set each agent's worst case from its result on fresh runs at its peak."""
    for (name, at), result in zip(peaks(sweep).items(), fresh, strict=True):
        sweep.worst[name] = WorstCase(sweep.values[at], sweep._measured(result))


def measure_of(sweep: Sweep) -> str:
    return "scaled regret" if sweep.scaled else in_words(sweep.rank_by)


def draw_sweep(sweep: Sweep, axes: Axes, options: FigureOptions = DEFAULT_OPTIONS) -> None:
    names = options.pick(sweep.comparisons[0])
    draw_over_grid(
        axes, [Series(name, sweep.values, sweep.curve(name)) for name in names], options.log_x
    )
    if sweep.floor is not None:
        plots.reference(
            axes, sweep.floor.value, plots.literal(f"{sweep.floor}, a floor on each peak", 24)
        )
    axes.set(xlabel=plots.literal(sweep.argument), ylabel=f"mean {measure_of(sweep)}")
    plots.scale_regret_axis(axes, options.log_y)


def grid_table(sweep: Sweep) -> Table:
    """Return a table with a row for each value of the grid, and a column for each agent."""
    curves = {name: sweep.curve(name) for name in sweep.comparisons[0]}
    columns = [map(value_text, sweep.values), *(map(format, curve) for curve in curves.values())]
    means = np.array([[each.mean for each in curve] for curve in curves.values()])
    table = Table(
        f"{sweep._caption}; {measure_of(sweep)}",
        [sweep.argument, *curves],
        list(zip(*columns, strict=True)),
        no_interval_notes(each for curve in curves.values() for each in curve),
        leaders=set(enumerate((1 + means.argmin(axis=0)).tolist())) if len(curves) > 1 else (),
        measure=in_words(sweep.rank_by),
    )
    for name in curves:
        choices = [comparison[name].preparation for comparison in sweep.comparisons]
        if any(each and each.method == "tuned" and each != choices[0] for each in choices):
            table = table.with_column(f"{name} as", [each.outcome for each in choices if each])
    return table
