"""What every reproduction takes and returns."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from agents.results.result import Result
from agents.results.statistics import Curve
from agents.results.table import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

GAPS = np.linspace(0, 10, 21).tolist()
PEAK_GAP = 3.5  # where regret on two close arms is worst, and where PPO trains most
NOT_PUBLISHED = "-"
LEGEND = "± is a 95% interval. A dash means that no value was published."


class Effort(NamedTuple):
    runs: int | None = None
    seed: int = 0
    workers: int = 1
    progress: bool = False

    def options(self, default_runs: int) -> dict[str, Any]:
        """Return the keywords for `compare` and `sweep`."""
        return self._asdict() | {"runs": default_runs if self.runs is None else self.runs}


class Reproduction(NamedTuple):
    tables: list[Table]
    figure: Figure


def at_step(curve: Curve, step: int, spec: str) -> str:
    """Return a curve's mean ± half its band, each formatted by `spec`."""
    at = curve.pulls.tolist().index(step)
    mean, margin = format(curve.mean[at], spec), (curve.high[at] - curve.low[at]) / 2
    return mean if np.isnan(margin) else f"{mean} ± {margin:{spec}}"  # one run has no interval


def final_share(result: Result) -> str:
    return at_step(result.optimal_curve, result.problem.horizon, ".1%")
