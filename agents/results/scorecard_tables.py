"""A scorecard's two tables: the scores, and the ratio on each problem."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from agents.results.remarks import preparation_remark
from agents.results.score import Score, shown_ratio
from agents.results.table import Table
from agents.rl.trained import OUTSIDE_TRAINING

if TYPE_CHECKING:
    from agents.results.scorecard import Scorecard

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
