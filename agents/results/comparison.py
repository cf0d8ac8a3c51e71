"""Several agents' results on the same instances."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from agents.files.writing import PathLike
from agents.results import plots
from agents.results.estimate import Estimate
from agents.results.floors import Floor, floor_of, floor_record, with_floor
from agents.results.result import Result
from agents.results.table import Table, Tabular
from bandit_gym.core import checks as check
from bandit_gym.problems.setting import Setting

if TYPE_CHECKING:
    from matplotlib.axes import Axes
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

    def plot(self, path: PathLike | None = None) -> Figure:
        """Draw regret and the share of optimal pulls. Without a `path`, pyplot can show it."""
        return plots.save(self._figure(self._caption, on_screen=path is None), path)

    def _figure(self, title: str, *, on_screen: bool) -> Figure:
        figure, (regret, optimal) = plots.new_figure(1, 2, on_screen=on_screen, width=4.6)
        self._draw_regret(regret)
        self._draw_optimal(optimal)
        figure.suptitle(plots.literal(f"{title}, 95% bands", 100))
        plots.side_legend(figure, regret)
        return figure

    def _draw_regret(self, axes: Axes) -> None:
        for position, (name, result) in enumerate(self.items()):
            plots.band(axes, result.regret_curve, name, position)
        horizon = result.problem.horizon
        if self.floor is not None:  # it holds at the horizon, and says nothing of earlier steps
            label = plots.literal(str(self.floor), 24)
            axes.plot(horizon, self.floor.value, "k^", fillstyle="none", label=label, clip_on=False)
        for position, (name, result) in enumerate(self.items()):
            if result.bound is not None and result.bound < 3 * self[self._ranking[-1]].mean:
                label, colour = (
                    plots.literal(f"bound (10) on {name}", 24),
                    plots.style(position)["color"],
                )
                axes.plot(horizon, result.bound, "v", color=colour, label=label)
        axes.set(xlabel="pulls", ylabel="mean regret", ylim=(0, None))
        *others, last = self._ranking
        if len(others) > 1 and self[last].mean > 4 * self[others[-1]].mean > 0:
            axes.set_ylim(0, 1.3 * self[others[-1]].mean)  # or the others are squashed flat
            note = f"{last} leaves the top, and ends at {self[last].mean:.4g}"
            axes.set_title(plots.literal(note), fontsize="small")

    def _draw_optimal(self, axes: Axes) -> None:
        for position, (name, result) in enumerate(self.items()):
            plots.band(axes, result.optimal_curve, name, position)
        axes.set(xlabel="pulls", ylabel="share of optimal pulls", ylim=(0, 1.02))

    @property
    def _ranking(self) -> list[str]:
        return sorted(self, key=lambda name: self[name].mean)

    @property
    def _caption(self) -> str:
        runs = len(next(iter(self.values())).regrets)
        return f"{self._title}: {runs:,} run{'s' * (runs > 1)}, seed {self._seed}"

    def _records(self) -> list[dict[str, Any]]:
        ranking, records = self._ranking, []
        for rank, name in enumerate(ranking, 1):
            result, behind = self[name], self.difference(name, ranking[0])
            records.append(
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
                    "within_noise": behind._within_noise,
                    **floor_record(self.floor, result.mean),
                    "bound_10": result.bound,
                }
            )
        return records

    def _table(self) -> Table:
        ranking, rows = self._ranking, []
        for rank, name in enumerate(ranking, 1):
            result, behind = self[name], self.difference(name, ranking[0])
            verdict = f"{behind}{' (within noise)' if behind._within_noise else ''}"
            rows.append(
                [
                    str(rank),
                    name
                    if result.seed_means is None
                    else f"{name} ({len(result.seed_means)} seeds)",
                    str(result._estimate),
                    "-" if result.scaled_mean is None else f"{result.scaled_mean:.3f}",
                    f"{result.optimal_curve.mean[-1]:.1%}",
                    verdict if rank > 1 else "leader",
                ]
            )
        header = ["#", "agent", "regret", "scaled", "optimal", "behind the leader"]
        notes = ["± is a 95% interval. Differences are paired. Optimal is at the last step."]
        table = with_floor(
            Table(self._caption, header, rows, notes),
            self.floor,
            [self[name].mean for name in ranking],
        )
        bounds = [self[name].bound for name in ranking]
        if any(bounds):
            return table.with_column(
                "bound (10)", [f"{bound:.0f}" if bound else "" for bound in bounds]
            )
        return table
