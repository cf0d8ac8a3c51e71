"""Several agents' scores on the suite.

A scorecard's two tables: the scores, and the ratio on each problem.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

from agents.files.writing import PathLike
from agents.results import plots
from agents.results.figure_options import FigureOptions, look_of
from agents.results.remarks import preparation_remark, remark_cells
from agents.results.result import Entry, Result
from agents.results.score import Ratio, Score, shown_ratio
from agents.results.scorecard_plot import scorecard_figure
from agents.results.table import Table, Tabular
from agents.rl.trained import OUTSIDE_TRAINING
from bandit_gym.core import checks as check

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Reference(NamedTuple):
    """Tuned UCB on one problem of the suite."""

    group: str
    env: str
    agent: str
    result: Result


class Scorecard(Tabular, Mapping[str, Score]):
    """What `benchmark` returns: each agent's `Score` by name. Printing it ranks the agents.

    `to_frame()` has a row for each agent on each problem, with the agent's scores.

    Attributes:
        version: The suite's version. Scores compare within one.
        reference: For each problem by name, its `group` and `env`, and tuned UCB's `agent` and
            `result`.
    """

    def __init__(
        self,
        results: Mapping[str, Mapping[str, Result]],
        refused: Mapping[str, Mapping[str, str]],
        reference: Mapping[str, Reference],
        version: int,
        title: str,
    ) -> None:
        self.reference, self.version, self._title = dict(reference), version, title
        self._groups: dict[str, list[str]] = {}
        for problem, each in reference.items():
            self._groups.setdefault(each.group, []).append(problem)
        played = {problem: each.result for problem, each in reference.items()}
        self._scores = {
            name: Score(own, refused[name], played, self._groups) for name, own in results.items()
        }

    def __getitem__(self, name: str) -> Score:
        if name not in self._scores:
            raise KeyError(f"no agent is named {name!r}. {check.nearest(name, self._scores)}")
        return self._scores[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._scores)

    def __len__(self) -> int:
        return len(self._scores)

    def plot(self, path: PathLike | None = None, **options: Unpack[FigureOptions]) -> Figure:
        """Draw every ratio as a coloured cell. Without a `path`, pyplot can show it.

        The options are `agents`, `size` and `title`.
        """
        look = look_of(options)
        check.absent("to a scorecard", log_x=look.log_x, log_y=look.log_y)
        scores = {name: self[name] for name in look.pick(self._ranking())}
        figure = scorecard_figure(scores, self._groups, self._title, look, on_screen=path is None)
        return plots.save(figure, path)

    @property
    def _caption(self) -> str:
        return self._title

    def _ranking(self) -> list[str]:
        """The whole scores from the least up, and then the partial ones as they were given."""
        scores = {
            name: math.inf if each.score is None else each.score for name, each in self.items()
        }
        return sorted(scores, key=scores.__getitem__)

    def _table(self) -> Table:
        scores = {name: self[name] for name in self._ranking()}
        return score_table(scores, list(self._groups), self._title)

    def _tables(self) -> list[Table]:
        return [problem_table(self, self._ranking()), self._table()]

    def _entries(self) -> Iterator[Entry]:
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
        score, reference = self[name], self.reference[problem]
        result = score.results.get(problem)
        return {
            "problem": problem,
            "group": reference.group,
            "runs": len(reference.result.regrets),
            "mean": result and result.mean,
            "stderr": result and result.stderr,
            "tuned_ucb": reference.agent,
            "tuned_ucb_mean": reference.result.mean,
            "tuned_ucb_stderr": reference.result.stderr,
            **_cells("ratio", score.ratios.get(problem)),
            **_cells("tail_ratio", score.tail_ratios.get(problem)),
            "refused": score.refused.get(problem),
            **(remark_cells(result) if result else {}),
        }


def score_rows(card: Scorecard) -> list[dict[str, Any]]:
    """Return a row for each agent, in the order of their ranks."""
    rows = []
    for rank, name in enumerate(card._ranking(), 1):
        score = card[name]
        row = {"agent": name, "rank": None if score.refused else rank}
        row |= _cells("score", score._whole) | _cells("tail_score", score.tail)
        for group, ratio in score.groups.items():
            row |= _cells(f"{group}_score", ratio)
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


_MOST_NAMED = 4  # problems, or reasons


def score_table(scores: Mapping[str, Score], groups: Sequence[str], title: str) -> Table:
    rows = []
    for rank, (name, score) in enumerate(scores.items(), 1):
        seeds = next((each.seed_means for each in score.results.values()), None)
        parts = (score.groups[group] for group in groups)
        worst = score.worst and f"{shown_ratio(score.ratios[score.worst].value)} on {score.worst}"
        rows.append(
            [
                "-" if score.refused else str(rank),
                name if seeds is None else f"{name} ({len(seeds)} seeds)",
                str(score),
                *(shown_ratio(part.value) if part else "-" for part in parts),
                worst or "-",
                str(score.tail or "-"),
            ]
        )
    notes = [
        "The score is the geometric mean of regret over tuned UCB's. Lower is better; 1 is a tie.",
        "Tail is the same for the worst 5% of runs. Brackets hold 95% intervals.",
    ]
    if any(score.refused for score in scores.values()):
        notes.append("A partial score leaves out refused problems, and compares with no other.")
    remarks = [remark for name, score in scores.items() for remark in _remarks(name, score)]
    return Table(title, ["#", "agent", "score", *groups, "worst", "tail"], rows, notes, remarks)


def problem_table(card: Scorecard, names: Sequence[str]) -> Table:
    rows = [
        [
            group,
            problem,
            f"{len(result.regrets):,}",
            agent,
            format(result.estimate),
            *(str(card[name].ratios.get(problem, "refused")) for name in names),
        ]
        for problem, (group, _, agent, result) in card.reference.items()
    ]
    header = ["group", "problem", "runs", "tuned UCB", "its regret", *names]
    return Table("Mean regret over tuned UCB's on each problem, with 95% intervals", header, rows)


def _remarks(name: str, score: Score) -> Iterator[str]:
    if remark := preparation_remark(name, list(score.results.values()), "problem"):
        yield remark
    noted: dict[str, list[str]] = {}
    for problem, result in score.results.items():
        for note in result.notes:  # the frame has each problem's own details
            kind = OUTSIDE_TRAINING if note.startswith(OUTSIDE_TRAINING) else note
            noted.setdefault(kind, []).append(problem)
    for note, problems in list(noted.items())[:_MOST_NAMED]:
        yield f"{name}, on {_listed(problems)}: {note}."
    if score.refused:
        first, reason = next(iter(score.refused.items()))
        where = f" On {first}:" if len(score.refused) > 1 else ""
        yield f"{name} refused {_listed(list(score.refused))}.{where} {reason.rstrip('.')}."


def _listed(problems: Sequence[str]) -> str:
    return ", ".join(problems) if len(problems) <= _MOST_NAMED else f"{len(problems)} problems"
