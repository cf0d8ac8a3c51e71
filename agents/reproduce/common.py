"""What the reproductions share: their options, their output and a few constants."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from agents.results.table import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

GAPS = np.linspace(0, 10, 21).tolist()
PEAK_GAP = 3.5  # where regret on two close arms is worst, and where PPO trains most
NOT_PUBLISHED = "-"
LEGEND = "± is a 95% interval. A dash means that no value was published."


class Effort(NamedTuple):
    """The options of a simulation. With `runs` of None, each part uses its own number."""

    runs: int | None = None
    seed: int = 0
    workers: int = 1
    progress: bool = False

    def options(self, default_runs: int) -> dict[str, Any]:
        """Return the keywords for `compare` and `sweep`."""
        return self._asdict() | {"runs": default_runs if self.runs is None else self.runs}


class Output(NamedTuple):
    """The tables and the figure that a reproduction makes."""

    tables: list[Table]
    figure: Figure
