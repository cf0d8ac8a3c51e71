"""Several agents' results on the same instances."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

from agents.files.writing import PathLike
from agents.results import plots
from agents.results.comparison_plot import comparison_figure
from agents.results.estimate import Estimate, within_noise
from agents.results.floors import Floor, floor_cells, floor_of, with_floor
from agents.results.frames import Entry
from agents.results.look import FigureOptions, look_of
from agents.results.record_summary import record_cells, with_records
from agents.results.remarks import remark_cells, remarks
from agents.results.result import Result, ranked
from agents.results.table import Table, Tabular
from bandit_gym.core import checks as check
from bandit_gym.problems.setting import Setting

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Comparison(Tabular, Mapping[str, Result]):
    """What `compare` returns: each agent's `Result` by name. Printing it ranks the agents."""

    def __init__(
        self, results: Mapping[str, Result], title: str, seed: int, setting: Setting | None
    ) -> None:
        self._setting = setting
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
        """Return the first agent's regret minus the second's, paired by instance."""
        return self[first]._minus(self[second])

    def plot(self, path: PathLike | None = None, **options: Unpack[FigureOptions]) -> Figure:
        """Draw regret and the share of optimal pulls. Without a `path`, pyplot can show it.

        The options are `agents`, `size`, `title`, `log_x` and `log_y`. A figure under five inches
        wide shows the regret alone.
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
        ranking, rows = ranked(self), []
        for rank, name in enumerate(ranking, 1):
            result, behind = self[name], self.difference(name, ranking[0])
            rows.append(
                {
                    "agent": name,
                    "rank": rank,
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
        ranking, rows = ranked(self), []
        for rank, name in enumerate(ranking, 1):
            result, behind = self[name], self.difference(name, ranking[0])
            verdict = f"{behind}{' (within noise)' if within_noise(behind) else ''}"
            rows.append(
                [
                    str(rank),
                    name
                    if result.seed_means is None
                    else f"{name} ({len(result.seed_means)} seeds)",
                    format(result.estimate),
                    "-" if result.scaled_mean is None else f"{result.scaled_mean:.3f}",
                    f"{result.optimal_curve.mean[-1]:.1%}",
                    verdict if rank > 1 else "leader",
                ]
            )
        header = ["#", "agent", "regret", "scaled", "optimal", "behind the leader"]
        notes = ["± is a 95% interval. Differences are paired. Optimal is at the last step."]
        table = with_floor(
            Table(self._caption, header, rows, notes, leaders={(0, 1), (0, 2)} if rows[1:] else ()),
            self.floor,
            [self[name].mean for name in ranking],
        )
        table = with_records(table, [self[name] for name in ranking])
        bounds = [self[name].bound for name in ranking]
        if any(bounds):
            table = table.with_column(
                "bound (10)", [f"{bound:.0f}" if bound else "" for bound in bounds]
            )
        return replace(table, remarks=remarks({name: [self[name]] for name in ranking}))


def keeping(comparison: Comparison, names: Iterable[str]) -> Comparison:
    """Return the comparison of these agents alone, in this order."""
    results = {name: comparison[name] for name in names}
    kept = Comparison(results, comparison._title, comparison._seed, None)
    kept.floor = comparison.floor
    return kept
