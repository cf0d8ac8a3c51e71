"""Several agents' results on the same instances.

Draws a comparison's curves, and its ranking by simple regret.

Records as means over the runs, for a comparison's table and rows.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

from agents.files.writing import PathLike
from agents.results import plots
from agents.results.figure_options import PLAIN, FigureOptions, Look, look_of
from agents.results.floors import Floor, floor_cells, floor_of, with_floor
from agents.results.records import REGRET, in_words, is_per, ranking_cells
from agents.results.remarks import ranking_notes, reading_notes, remark_cells, remarks
from agents.results.result import Entry, Result, paired_difference, ranked, recorded_mean
from agents.results.statistics import Estimate, within_noise
from agents.results.table import Table, Tabular
from bandit_gym.core import checks as check
from bandit_gym.problems.setting import Setting

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Comparison(Tabular, Mapping[str, Result]):
    """What `compare` returns: each agent's `Result` by name. Printing it ranks the agents.

    Attributes:
        rank_by: The measure of its order, its differences and its plot.
    """

    def __init__(
        self,
        results: Mapping[str, Result],
        title: str,
        seed: int,
        setting: Setting | None,
        rank_by: str = REGRET,
    ) -> None:
        self._setting, self.rank_by = setting, rank_by
        self._results, self._title, self._seed = dict(results), title, seed

    def __getitem__(self, name: str) -> Result:
        if name not in self._results:
            raise KeyError(f"no agent is named {name!r}. {check.nearest(name, self._results)}")
        return self._results[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    @cached_property
    def floor(self) -> Floor | None:
        """The Bayes optimum where it is known, or with fixed means the Lai–Robbins rate."""
        return None if self._setting is None else floor_of(self._setting)

    def difference(self, first: str, second: str) -> Estimate:
        """Return the first agent's mean of `rank_by` minus the second's, paired by instance."""
        return paired_difference(self[first], self[second], self.rank_by)

    def plot(self, path: PathLike | None = None, **options: Unpack[FigureOptions]) -> Figure:
        """Draw regret and the share of optimal pulls. Without a `path`, pyplot can show it.

        Ranked by simple regret, it draws that and then regret. The options are `agents`, `size`,
        `title`, `log_x` and `log_y`. A figure under five inches wide shows the first panel alone.
        """
        drawn = keeping(self, (look := look_of(options)).pick(self))
        figure = comparison_figure(drawn, self._caption, look, on_screen=path is None)
        return plots.save(figure, path)

    @property
    def _caption(self) -> str:
        runs = len(next(iter(self.values())).regrets)
        return f"{self._title}: {runs:,} run{'s' * (runs > 1)}, seed {self._seed}"

    def _entries(self) -> Iterator[Entry]:
        return ((name, result, {}) for name, result in self.items())

    def _rows(self) -> list[dict[str, Any]]:
        order, rows = ranking(self), []
        for rank, name in enumerate(order, 1):
            result, behind = self[name], self.difference(name, order[0])
            rows.append(
                {
                    "agent": name,
                    "rank": rank,
                    **ranking_cells(self.rank_by),
                    "runs": len(result.regrets),
                    "seeds": 1 if result.seed_means is None else len(result.seed_means),
                    "mean": result.mean,
                    "stderr": result.stderr,
                    "low": result.interval[0],
                    "high": result.interval[1],
                    "scaled_mean": result.scaled_mean,
                    "final_optimal": float(result.optimal_curve.mean[-1]),
                    "behind_leader": behind.mean,
                    "behind_low": behind.interval[0],
                    "behind_high": behind.interval[1],
                    "within_noise": within_noise(behind),
                    **floor_cells(self.floor, result.mean),
                    "bound_10": result.bound,
                    **record_cells(result),
                    **remark_cells(result),
                }
            )
        return rows

    def _table(self) -> Table:
        order = ranking(self)
        results = [self[name] for name in order]
        names = [
            name if each.seed_means is None else f"{name} ({len(each.seed_means)} seeds)"
            for name, each in zip(order, results, strict=True)
        ]
        table = Table(
            self._caption + f", ranked by {in_words(self.rank_by)}" * (self.rank_by != REGRET),
            ["#", "agent"],
            [[str(rank), name] for rank, name in enumerate(names, 1)],
            reading_notes(results[0].problem),
            remarks({name: [self[name]] for name in order}),
            {(0, 1), (0, 2)} if order[1:] else (),
            in_words(self.rank_by),
        )
        for header, cells in self._columns(order).items():
            table = table.with_column(header, cells)
        if self.rank_by != REGRET:  # floors and bounds are of regret
            table = replace(table, notes=[*table.notes, *ranking_notes(self.rank_by, results)])
            return with_records(table, results, but=self.rank_by)
        table = with_floor(table, self.floor, [each.mean for each in results])
        table = with_records(table, results, but=self.rank_by)
        bounds = [f"{each.bound:.0f}" if each.bound else "" for each in results]
        return table.with_column("Liu–Zhao bound", bounds) if any(bounds) else table

    def _columns(self, order: Sequence[str]) -> dict[str, list[str]]:
        results = [self[name] for name in order]
        gaps = [self.difference(name, order[0]) for name in order[1:]]
        behind = [f"{gap}{' (within noise)' * within_noise(gap)}" for gap in gaps]
        verdicts = {"behind the leader": ["leader", *behind]}
        of_regret = {
            "regret": [format(each.estimate) for each in results],
            "scaled": [
                "-" if each.scaled_mean is None else f"{each.scaled_mean:.3f}" for each in results
            ],
            "optimal": [f"{each.optimal_curve.mean[-1]:.1%}" for each in results],
        }
        if self.rank_by == REGRET:
            return of_regret | verdicts
        means = [format(recorded_mean(each, self.rank_by)) for each in results]
        return {in_words(self.rank_by): means} | verdicts | of_regret


def ranking(comparison: Comparison) -> list[str]:
    """Return the names in the table's order."""
    return ranked(comparison, comparison.rank_by)


def keeping(comparison: Comparison, names: Iterable[str]) -> Comparison:
    """Return the comparison of these agents alone, in this order."""
    results = {name: comparison[name] for name in names}
    kept = Comparison(results, comparison._title, comparison._seed, None, comparison.rank_by)
    kept.floor = comparison.floor
    return kept


if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    pass

_TWO_PANELS = 5  # inches


def comparison_figure(
    comparison: Comparison, title: str, look: Look = PLAIN, *, on_screen: bool
) -> Figure:
    panels = 1 if look.size and look.size[0] < _TWO_PANELS else 2
    figure, axes = plots.new_figure(1, panels, on_screen=on_screen, width=4.6)
    by_regret = comparison.rank_by == REGRET
    drawings = (draw_regret, _draw_optimal) if by_regret else (draw_ranking, draw_regret)
    for draw, panel in zip(drawings, axes, strict=False):
        draw(comparison, panel, look)
    if by_regret:
        return look.frame(figure, axes[0], f"{title}, 95% bands")
    return look.frame(figure, axes[-1], f"{title}, 95% intervals")


def draw_ranking(comparison: Comparison, axes: Axes, look: Look) -> None:
    """Draw each agent's mean with its interval, the leader on top, in the colour of its curves."""
    order = ranked(comparison, comparison.rank_by)
    for position, (name, result) in enumerate(comparison.items()):
        estimate = recorded_mean(result, comparison.rank_by)
        margin = estimate.interval[1] - estimate.mean
        style: Any = {"color": plots.colour(position), "marker": plots.marker(position)}
        axes.errorbar(estimate.mean, order.index(name), xerr=margin, capsize=3, **style)
    axes.set_yticks(range(len(order)), [plots.literal(name, 22) for name in order])
    axes.set(xlabel=f"mean {in_words(comparison.rank_by)}", ylim=(len(order) - 0.5, -0.5))
    if look.log_x:
        axes.set_xscale("log")
    else:
        axes.set_xlim(0, None)
        axes.locator_params(axis="x", nbins=4)


def draw_regret(comparison: Comparison, axes: Axes, look: Look) -> None:
    for position, (name, result) in enumerate(comparison.items()):
        plots.band(axes, result.regret_curve, name, position)
    horizon = result.problem.horizon
    if comparison.floor is not None:  # it holds at the horizon, and says nothing of earlier steps
        label = plots.literal(format(comparison.floor), 24)
        axes.plot(
            horizon, comparison.floor.value, "k^", fillstyle="none", label=label, clip_on=False
        )
    for position, (name, result) in enumerate(comparison.items()):
        if result.bound is not None and result.bound < 3 * comparison[ranked(comparison)[-1]].mean:
            label = plots.literal(f"Liu–Zhao bound on {name}", 24)
            axes.plot(horizon, result.bound, "v", color=plots.colour(position), label=label)
    axes.set(xlabel="pulls", ylabel="mean regret", xscale="log" if look.log_x else "linear")
    plots.scale_regret_axis(axes, look.log_y)
    *others, last = ranked(comparison)
    if look.log_y is not None or len(others) < 2:
        return
    rest = max(comparison[others[-1]].mean, comparison.floor.value if comparison.floor else 0)
    if comparison[last].mean > 4 * rest > 0:
        axes.set_ylim(0, 1.3 * rest)  # or the others are squashed flat
        note = f"{last} leaves the top, and ends at {comparison[last].mean:.4g}"
        axes.set_title(plots.literal(note), fontsize="small")


def _draw_optimal(comparison: Comparison, axes: Axes, look: Look) -> None:
    for position, (name, result) in enumerate(comparison.items()):
        plots.band(axes, result.optimal_curve, name, position)
    axes.set(xlabel="pulls", ylabel="share of optimal pulls", ylim=(0, 1.02))
    axes.set_xscale("log" if look.log_x else "linear")


_SHOWN_ARMS = 10


def record_cells(result: Result) -> dict[str, float]:
    cells: dict[str, float] = {}
    for name, rows in result.records.items():
        if is_per("run", name):
            estimate = recorded_mean(result, name)
            low, high = estimate.interval
            cells |= {name: estimate.mean, f"{name}_low": low, f"{name}_high": high}
        elif is_per("arm", name):
            cells |= {f"{name}_{arm}": mean for arm, mean in enumerate(rows.mean(axis=0).tolist())}
    return cells


def with_records(table: Table, results: Sequence[Result], *, but: str) -> Table:
    for name in results[0].records:
        if is_per("run", name) and name != but:
            cells = [format(recorded_mean(each, name)) for each in results]
            table = table.with_column(name.replace("_", " "), cells)
        elif is_per("arm", name):
            table = table.with_column(f"{name} by arm", [_by_arm(each, name) for each in results])
    return table


def _by_arm(result: Result, name: str) -> str:
    means = result.records[name].mean(axis=0)
    form = ".1f" if name == "pulls" else ".3g"
    shown = [format(mean, form) for mean in means[:_SHOWN_ARMS]]
    return ", ".join(shown + ["..."] * (len(means) > _SHOWN_ARMS))
