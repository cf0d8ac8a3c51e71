"""`Advice`, which `advise` returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from agents.advice.picture import advice_figure
from agents.advice.wording import table_of, verdict_text
from agents.files.writing import PathLike
from agents.results import plots
from agents.results.table import JSON_VERSION

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TEXTS = ("arm", "excluded", "pulls", "next_pulls")


@dataclass(frozen=True, kw_only=True, repr=False)
class Advice:
    """The next batch, and whether the experiment can stop. What is unknown is `None`.

    The attributes are the keys of `bandit-gym advise --json`.

    Attributes:
        next_arm: The arm for the next batch, or the one with most of a split.
        agent, chosen_by_agent: Who was asked, and whether the data let it answer.
        winner: The best arm, or `None` to go on.
        leader: The arm with the best mean so far.
        arms: A dictionary for each arm, in the order of their first rows: `arm`, `pulls`, `mean`,
            the 95% interval `low` and `high`, the agent's `index`, `next_pulls`, `chance_best`,
            `expected_loss`, the verdict's range `behind_low` and `behind_high`, and `excluded`.
        periods: How many periods the arms were compared within.
        withheld: Whether a warning must be settled before any verdict.
        warnings: Those of the `notes` which say that the figures may mislead.
    """

    format_version: int = JSON_VERSION
    next_arm: str
    agent: str
    chosen_by_agent: bool
    winner: str | None
    leader: str | None
    withheld: bool
    confidence: float
    minimize: bool
    split: int | None
    min_share: float | None
    seed: int
    family: str
    variance: float | None
    variance_source: str | None
    rows: int
    skipped_rows: int
    periods: int | None
    arms: list[dict[str, Any]]
    notes: list[str]
    warnings: list[str]

    def to_frame(self) -> Any:
        """Return `arms` as a pandas data frame."""
        import pandas as pd

        frame = pd.DataFrame(self.arms)
        return frame.astype({key: float for key in frame if key not in _TEXTS})

    def plot(self, path: PathLike | None = None) -> Figure:
        """Draw the means, the verdict's ranges, the chances and the split."""
        figure = advice_figure(self, verdict_text(self), on_screen=path is None)
        return plots.save(figure, path)

    def __repr__(self) -> str:
        return str(table_of(self))

    def _repr_html_(self) -> str:
        return table_of(self).html().replace("<caption>", '<caption style="white-space: pre-line">')
