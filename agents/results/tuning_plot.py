"""Draws a tuning: regret over the parameter, or the mean against the tail."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from agents.results import plots
from agents.results.grid_plot import Series, draw_over_grid, is_number, shown
from agents.results.look import Look
from agents.results.trials import Trial

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_WIDE = 4  # the ratio of regrets past which a plain axis would flatten the minimum
_NEAR = 1.5  # times the least mean: the part of the trade-off that one might choose from


class Line(NamedTuple):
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


def tuning_figure(
    trials: Sequence[Trial],
    title: str,
    look: Look,
    over: str | None,
    tail: bool,
    *,
    on_screen: bool,
) -> Figure:
    figure, (axes,) = plots.new_figure(on_screen=on_screen, width=6)
    (_draw_tail if tail else _draw_regret)(axes, _lines(trials, over), look)
    return look.frame(figure, axes, f"{title}, 95% intervals")


def _lines(trials: Sequence[Trial], over: str | None) -> list[Line]:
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
            best[value] = min(trial, best.get(value, trial), key=lambda each: each.standing)
        kinds = sum(name == agent for name, _ in groups)
        lines.append(Line(agent if kinds == 1 else kind, parameter, list(best.values())))
    return lines


def _draw_regret(axes: Axes, lines: Sequence[Line], look: Look) -> None:
    numeric = all(is_number(value) or value is None for line in lines for value in line.values)
    numeric = numeric and all(any(map(is_number, line.values)) for line in lines)
    series = []
    for position, line in enumerate(lines):
        drawn = []
        for value, trial in zip(line.values, line.trials, strict=True):
            if numeric and value is None:  # it has no place on the axis
                label, colour = plots.literal(f"{line.label}=None", 36), plots.colour(position)
                axes.axhline(trial.regret.mean, color=colour, linewidth=0.8, label=label)
                continue
            drawn.append((value, trial.regret))
            if numeric and trial.chosen:
                _mark(axes, value, trial.regret.mean, position)
        series.append(Series(line.label, *zip(*drawn, strict=True)))
    log_x = look.log_x
    if log_x is None and len(lines) > 1:  # their scales differ
        log_x = all(value > 0 for each in series for value in each.values) if numeric else None
    draw_over_grid(axes, series, log_x)
    means = [trial.regret.mean for line in lines for trial in line.trials]
    wide = max(means) > _WIDE * min(means) > 0
    plots.scale_regret_axis(axes, wide if look.log_y is None else look.log_y)
    names = ", ".join(dict.fromkeys(line.parameter for line in lines))
    axes.set(xlabel=plots.literal(names), ylabel="mean regret")
    if numeric:
        _explain_mark(axes)


def _draw_tail(axes: Axes, lines: Sequence[Line], look: Look) -> None:
    for position, line in enumerate(lines):
        pairs = list(zip(line.values, line.trials, strict=True))
        numeric = all(map(is_number, line.values))
        least = min(trial.regret.mean for trial in line.trials)
        near = [pair for pair in pairs if pair[1].regret.mean <= _NEAR * least]
        pairs = near if len(near) > 2 and numeric else pairs
        if numeric:
            pairs.sort(key=lambda pair: pair[0])
        x, y = zip(*((trial.regret, trial.tail) for _, trial in pairs), strict=True)
        style: Any = plots.style(position) if numeric else {"linestyle": "none"}
        style.update(color=plots.colour(position), marker=plots.marker(position), markevery=None)
        axes.errorbar(
            [each.mean for each in x],
            [each.mean for each in y],
            [each.interval[1] - each.mean for each in y],
            [each.interval[1] - each.mean for each in x],
            label=plots.literal(line.label, 36),
            ecolor=(plots.colour(position), 0.2),
            **style,
        )
        for at, (value, trial) in enumerate(pairs):
            place = trial.regret.mean, trial.tail.mean
            if trial.chosen:
                _mark(axes, *place, position)
            if at in (0, len(pairs) - 1) or not numeric:
                text = plots.literal(shown(value))
                axes.annotate(text, place, (5, 4), textcoords="offset points", fontsize="small")
    axes.set(xlabel="mean regret", ylabel="mean regret of the worst 5% of runs")
    axes.set(xscale="log" if look.log_x else "linear", yscale="log" if look.log_y else "linear")
    _explain_mark(axes)


def _mark(axes: Axes, x: Any, y: float, position: int) -> None:
    axes.scatter([x], [y], 150, plots.colour(position), marker="*", edgecolors="k", zorder=3)


def _explain_mark(axes: Axes) -> None:
    axes.scatter([], [], 100, "w", marker="*", edgecolors="k", label="chosen")
