"""What a tuning tried, and what it chose."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

from agents.files.writing import PathLike
from agents.results import plots
from agents.results.comparison import Comparison
from agents.results.frames import Entry, as_cell
from agents.results.grid_plot import shown
from agents.results.look import FigureOptions, look_of
from agents.results.remarks import remark_cells
from agents.results.table import Table, Tabular
from agents.results.trials import Trial
from agents.results.tuning_plot import tuning_figure
from bandit_gym.core import checks as check

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SHOWN_ALONE, _SHOWN_OF_SEVERAL = 30, 5  # candidates of one agent


class Tuning(Tabular):
    """What `tune` returns. Printing it shows the candidates, and the chosen ones on fresh runs.

    Attributes:
        best: The chosen agent; of several, the one that did best in tuning.
        agents: The chosen agent for each name.
        comparison: The chosen agents' `Comparison` on fresh runs, with what tuning them cost.
    """

    def __init__(
        self, trials: Sequence[Trial], agents: Mapping[str, Any], best: str, fresh: Comparison
    ) -> None:
        self._trials, self._best, self._title = trials, best, fresh._title
        self.best, self.agents, self.comparison = agents[best], dict(agents), fresh

    def plot(
        self,
        path: PathLike | None = None,
        *,
        over: str | None = None,
        tail: bool = False,
        **options: Unpack[FigureOptions],
    ) -> Figure:
        """Draw each agent's regret over its parameter. Without a `path`, pyplot can show it.

        Args:
            over: Which of several parameters to draw, with the others at their best for each value.
            tail: Draw the mean regret against that of the worst 5% of runs.
            options: `agents`, `size`, `title`, `log_x` and `log_y`.
        """
        look = look_of(options)
        trials = [trial for name in look.pick(self.agents) for trial in self._of(name)]
        if over is not None:
            check.choice("parameter", over, dict.fromkeys(k for t in trials for k in t.values))
        tail = check.flag("tail", tail)
        figure = tuning_figure(trials, self._caption, look, over, tail, on_screen=path is None)
        return plots.save(figure, path)

    @property
    def _caption(self) -> str:
        return f"Tuning on {self._title}, seed {self.comparison._seed}"

    def _of(self, name: str) -> list[Trial]:
        return [trial for trial in self._trials if trial.agent == name]

    def _entries(self) -> Iterator[Entry]:
        return self.comparison._entries()

    def _rows(self) -> list[dict[str, Any]]:
        return [self._row(trial) for trial in self._trials]

    def _row(self, trial: Trial) -> dict[str, Any]:
        regret, fresh = trial.regret, self.comparison[trial.agent]
        row = {
            "runs": len(trial.regrets),
            "mean": regret.mean,
            "stderr": regret.stderr,
            "low": regret.interval[0],
            "high": regret.interval[1],
            "worst_5_percent_mean": trial.tail.mean,
            "chosen": trial.chosen,
            "best": trial.chosen and trial.agent == self._best,
        }
        if trial.chosen:
            low, high = fresh.interval
            row |= {"fresh_mean": fresh.mean, "fresh_low": low, "fresh_high": high}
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
        for own in map(self._of, self.agents):
            kept = sorted(range(len(own)), key=lambda at: own[at].standing)[:most]
            several = len({trial.kind for trial in own}) > 1
            rows += [_cells(own[at], several) for at in sorted(kept)]
        notes = ["± is a 95% interval. These runs made the choice, so they flatter it."]
        if len(rows) < len(self._trials):
            notes.append(f"These are the {len(rows)} of {len(self._trials):,} that got furthest.")
        header = ["agent", "candidate", "runs", "regret", "worst 5%", ""]
        return Table(self._caption, header, rows, notes)


def _cells(trial: Trial, with_kind: bool) -> list[str]:
    values = ", ".join(f"{name}={shown(value)}" for name, value in trial.values.items())
    return [
        trial.agent,
        f"{trial.kind}({values})" if with_kind else values,
        f"{len(trial.regrets):,}",
        format(trial.regret),
        format(trial.tail),
        "chosen" * trial.chosen,
    ]
