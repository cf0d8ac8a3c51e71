"""Shows several agents' scores on the suite, in two tables and in rows."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

from agents.files.writing import PathLike
from agents.results import plots
from agents.results.figure_options import FigureKeywords, checked_options
from agents.results.remarks import name_with_seeds, preparation_remark, remark_cells
from agents.results.result import LabelledResult, Result, runs_by_seed
from agents.results.score import Ratio, Score, geometric_ratio, ratio_text
from agents.results.scorecard_plot import heat_map
from agents.results.table import ByAgent, Table
from agents.results.told import told_notes
from agents.rl.trained import OUTSIDE_TRAINING
from bandit_gym.core import checks as check

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_NAMED = 4  # problems, or reasons, in a remark
_NO_INTERVAL = "A ratio without brackets has no interval, as too few runs differ. Raise runs."
_NO_PRIOR = "The reference, tuned UCB, is not told the prior. It is frozen with the suite."


class Reference(NamedTuple):
    """Tuned UCB on one problem of the suite. It is not told the prior."""

    group: str
    env: str
    agent: str
    result: Result


class Scorecard(ByAgent[Score]):
    """Each agent's `Score` by name, as `benchmark` returns them. Printing it ranks the agents.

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
        self.reference = dict(reference)
        self.version = version
        self._title = title
        self._groups: dict[str, list[str]] = {}
        for problem, each in reference.items():
            self._groups.setdefault(each.group, []).append(problem)
        played = {problem: each.result for problem, each in reference.items()}
        self._by_agent = {
            name: Score(own, refused[name], played, self._groups) for name, own in results.items()
        }

    def ratio(self, first: str, second: str) -> Ratio:
        """Return the first agent's score over the second's, with runs paired by instance."""
        for name in (first, second):
            if refused := list(self[name].refused):
                raise ValueError(f"{name} has no score, as it refused {_listed(refused)}")
        pairs = zip(self[first].results.values(), self[second].results.values(), strict=True)
        return geometric_ratio([(runs_by_seed(own), runs_by_seed(other)) for own, other in pairs])

    def plot(self, path: PathLike | None = None, **keywords: Unpack[FigureKeywords]) -> Figure:
        """Draw every ratio as a coloured cell. Without a `path`, pyplot can show it.

        The keywords are `agents`, `size` and `title`.
        """
        options = checked_options(keywords)
        check.absent("to a scorecard", log_x=options.log_x, log_y=options.log_y)
        scores = {name: self[name] for name in options.pick(self._ranking())}
        figure = heat_map(scores, self._groups, self._title, options, on_screen=path is None)
        return plots.save(figure, path)

    def _ranking(self) -> list[str]:
        """Return the names from the least score up, and then those with a partial score."""
        scores = {
            name: math.inf if each.score is None else each.score for name, each in self.items()
        }
        return sorted(scores, key=scores.__getitem__)

    def _table(self) -> Table:
        scores = {name: self[name] for name in self._ranking()}
        table = _score_table(scores, list(self._groups), self._title)
        if not (behind := self._over_the_leader()):
            return table
        cells = ["leader", *(str(behind.get(name, "-")) for name in list(scores)[1:])]
        return table.with_column("over the leader", cells)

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
        return {
            "problem": problem,
            "group": reference.group,
            "runs": len(reference.result.regrets),
            "mean": result and result.mean,
            "stderr": result and result.stderr,
            "used_prior": result and result.used_prior,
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
    behind = card._over_the_leader()
    for rank, name in enumerate(card._ranking(), 1):
        score = card[name]
        row = {"agent": name, "rank": None if score.refused else rank}
        row |= _cells("score", score._whole) | _cells("tail_score", score.tail)
        row |= _cells("over_leader", behind.get(name)) | {"ever_used_prior": score.used_prior}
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


def _score_table(scores: Mapping[str, Score], groups: Sequence[str], title: str) -> Table:
    rows = []
    for rank, (name, score) in enumerate(scores.items(), 1):
        parts = (score.groups[group] for group in groups)
        worst = score.worst and f"{ratio_text(score.ratios[score.worst].value)} on {score.worst}"
        rows.append(
            [
                "-" if score.refused else str(rank),
                name_with_seeds(name, next(iter(score.results.values()), None)),
                str(score),
                *(ratio_text(part.value) if part else "-" for part in parts),
                worst or "-",
                str(score.tail or "-"),
            ]
        )
    notes = [
        "The score is the geometric mean of regret over tuned UCB's. Lower is better; 1 is a tie.",
        _NO_PRIOR,
        "Tail is the same for the worst 5% of runs. Brackets hold 95% intervals.",
    ]
    notes += _interval_notes(each for own in scores.values() for each in (own._whole, own.tail))
    if any(score.refused for score in scores.values()):
        notes.append("A partial score leaves out refused problems, and compares with no other.")
    played = {name: list(own.results.values()) for name, own in scores.items() if own.results}
    if played:
        notes += told_notes(played, over="problem")
    remarks = [remark for name, score in scores.items() for remark in _remarks(name, score)]
    return Table(title, ["#", "agent", "score", *groups, "worst", "tail"], rows, notes, remarks)


def problem_table(card: Scorecard, names: Sequence[str]) -> Table:
    """Return the table of these agents' ratios on each problem."""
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
    title = "Mean regret over tuned UCB's on each problem, with 95% intervals"
    notes = _interval_notes(each for name in names for each in card[name].ratios.values())
    return Table(title, header, rows, [_NO_PRIOR, *notes])


def _interval_notes(ratios: Iterable[Ratio | None]) -> list[str]:
    return [_NO_INTERVAL] if any(each and math.isnan(each.low) for each in ratios) else []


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
