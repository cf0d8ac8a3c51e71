"""Holds several agents' scores on a suite, and gives them as tables, rows and a figure."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

from agents.files.writing import PathLike
from agents.results import plots
from agents.results.figure_options import FigureKeywords, checked_options
from agents.results.remarks import remark_cells
from agents.results.result import LabelledResult, Result
from agents.results.score import (
    CLASSICAL,
    TUNED_UCB_LABEL,
    Heading,
    Played,
    Ratio,
    Reference,
    Score,
    ratio_over,
    selected,
)
from agents.results.scorecard_plot import scorecard_figure
from agents.results.scorecard_tables import listed, ratio_table, score_table
from agents.results.statistics import estimate_of
from agents.results.table import ByAgent, Table
from bandit_gym.core import checks as check

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Outcomes = Mapping[str, Result | str]  # by problem: a result, or the reason for a refusal


class Scorecard(ByAgent[Score]):
    """Each agent's `Score` by name, as `benchmark` returns them. Printing it ranks the agents.

    `to_frame()` has a row for each agent on each problem, with the agent's scores.

    Attributes:
        version: The version of our suite, or `None` for a user's. Scores compare within one.
        reference: For each problem by name, its `group` and `env`, and the reference's `agent` and
            `result`.
    """

    def __init__(
        self,
        outcomes: Mapping[str, Outcomes],
        reference: Mapping[str, Reference],
        heading: Heading,
        *,
        fitted: Collection[str],
        reference_fitted: bool,
        play_classical: Callable[[], Outcomes],
        show_classical: bool,
    ) -> None:
        self.reference = dict(reference)
        self.version = heading.version
        self._title, self._heading = heading.title, heading
        self._play_classical = play_classical
        self._groups: dict[str, list[str]] = {}
        for problem, each in reference.items():
            self._groups.setdefault(each.group, []).append(problem)
        results = {problem: each.result for problem, each in reference.items()}
        self._reference = Played(results, reference_fitted)
        self._by_agent = {
            name: Score(own, self._reference, self._groups, fitted=name in fitted)
            for name, own in outcomes.items()
        }
        self._shown_classical = self._classical if show_classical else None

    @cached_property
    def _classical(self) -> Score:
        return Score(self._play_classical(), self._reference, self._groups, fitted=True)

    @property
    def best_classical(self) -> dict[str, Result]:
        """Each problem's best `Result` without a network. Its `preparation` names the policy.

        Unless the card shows them, the runs are played when this is first read. Where the choice
        of policy is not frozen with the suite it is made then too, which can take minutes.
        """
        return self._classical.results

    def ratio(
        self, first: str, second: str | None = None, *, problems: str | Sequence[str] | None = None
    ) -> Ratio:
        """Return the first agent's score over the second's, with runs paired by instance.

        Args:
            first, second: An agent's name, or `"best classical"`. The second is the reference by
                default.
            problems: The names of the problems or groups to count, if not all.
        """
        groups = {problem: each.group for problem, each in self.reference.items()}
        names = list(groups) if problems is None else selected(groups, problems)
        other = self._reference if second is None else self._played_all(second, names)
        return ratio_over(self._played_all(first, names), other, names)

    def _played_all(self, name: str, problems: Sequence[str]) -> Played:
        score = self._classical if name == CLASSICAL and name not in self._by_agent else self[name]
        if refused := [problem for problem in problems if problem in score.refused]:
            raise ValueError(f"{name} has no score, as it refused {listed(refused)}")
        return score._played

    def plot(self, path: PathLike | None = None, **keywords: Unpack[FigureKeywords]) -> Figure:
        """Draw every ratio as a coloured cell. Without a `path`, pyplot can show it.

        Where the card shows the best classical policy, a panel above has the room that it leaves.
        The keywords are `agents`, `size` and `title`.
        """
        options = checked_options(keywords)
        check.absent("to a scorecard", log_x=options.log_x, log_y=options.log_y)
        scores = {name: self[name] for name in options.pick(self._ranking())}
        figure = scorecard_figure(
            scores,
            self._shown_classical,
            self._groups,
            self._heading,
            options,
            on_screen=path is None,
        )
        return plots.save(figure, path)

    def _ranking(self) -> list[str]:
        """Return the names from the least score up, and then those with a partial score."""
        scores = {
            name: math.inf if each.score is None or math.isnan(each.score) else each.score
            for name, each in self.items()
        }
        return sorted(scores, key=scores.__getitem__)

    def _table(self) -> Table:
        scores = {name: self[name] for name in self._ranking()}
        return score_table(
            scores, self._shown_classical, self._over_the_leader(), self.reference, self._heading
        )

    def _over_the_leader(self) -> dict[str, Ratio]:
        """Return the paired ratio to the leader of each other agent that has a whole score."""
        whole = [name for name in self._ranking() if not self[name].refused]
        return {name: self.ratio(name, whole[0]) for name in whole[1:]}

    def _tables(self) -> list[Table]:
        return [problem_table(self, self._ranking()), self._table()]

    def _entries(self) -> Iterator[LabelledResult]:
        for name, score in self.items():
            for problem, result in score.results.items():
                yield name, result, {"problem": problem}

    def _rows(self) -> list[dict[str, Any]]:
        return [
            {"agent": summary["agent"], **self._row(summary["agent"], problem), **summary}
            for summary in score_rows(self)
            for problem in self.reference
        ]

    def _row(self, name: str, problem: str) -> dict[str, Any]:
        score = self[name]
        reference = self.reference[problem]
        result = score.results.get(problem)
        runs = len((result or reference.result).regrets)
        rival = reference.result.estimate
        if runs < len(reference.result.regrets):
            rival = estimate_of(reference.result.regrets[:runs])
        prefix = "tuned_ucb" if self._heading.reference == TUNED_UCB_LABEL else "reference"
        return {
            "problem": problem,
            "group": reference.group,
            "runs": runs,
            "mean": result and result.mean,
            "stderr": result and result.stderr,
            "used_prior": result and result.used_prior,
            prefix: reference.agent,
            f"{prefix}_mean": rival.mean,
            f"{prefix}_stderr": rival.stderr,
            **_cells("ratio", score.ratios.get(problem)),
            **_cells("tail_ratio", score.tail_ratios.get(problem)),
            **self._classical_cells(score, problem),
            "refused": score.refused.get(problem),
            **(remark_cells(result) if result else {}),
        }

    def _classical_cells(self, score: Score, problem: str) -> dict[str, Any]:
        if (best := self._shown_classical) is None or problem not in best.results:
            return {}
        result = best.results[problem]
        over = (
            ratio_over(score._played, best._played, [problem]) if problem in score.results else None
        )
        return {
            "best_classical": result.preparation and result.preparation.outcome,
            "best_classical_mean": result.mean,
            **_cells("best_classical_ratio", best.ratios[problem]),
            **_cells("over_best_classical", over),
        }


def problem_table(card: Scorecard, names: Sequence[str]) -> Table:
    """Return the table of these agents' ratios on each problem."""
    scores = {name: card[name] for name in names}
    return ratio_table(scores, card._shown_classical, card.reference, card._heading)


def score_rows(card: Scorecard) -> list[dict[str, Any]]:
    """Return a row for each agent, in the order of their ranks."""
    rows = []
    behind = card._over_the_leader()
    for rank, name in enumerate(card._ranking(), 1):
        score = card[name]
        row = {"agent": name, "rank": None if score.refused else rank}
        row |= _cells("score", score._whole) | _cells("tail_score", score.tail)
        row |= _cells("over_leader", behind.get(name)) | {"ever_used_prior": score.used_prior}
        for group, ratio in score.groups.items():
            taken = group in ("tail", "partial")  # a user's group may have any name
            row |= _cells(f"{group}{'_group' * taken}_score", ratio)
        worst = score.ratios.get(score.worst or "")
        rows.append(
            row
            | {"worst_problem": score.worst, "worst_ratio": worst and worst.value}
            | {"partial": bool(score.refused), "problems_played": len(score.results)}
            | _cells("partial_score", score.partial)
        )
    return rows


def _cells(name: str, ratio: Ratio | None) -> dict[str, Any]:
    values: Sequence[float | None] = ratio or [None] * 3
    return dict(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))
