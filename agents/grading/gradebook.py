"""The class's marks, as CSV and as a table for the terminal."""

from collections.abc import Sequence
from typing import Any

from agents.grading.assignment import Assignment
from agents.grading.marking import Mark
from agents.grading.submissions import Skipped
from agents.results.table import Table, to_csv

PAGES = "feedback"


def gradebook(assignment: Assignment, marks: Sequence[Mark], skipped: Sequence[Skipped]) -> str:
    rest = [{"submission": name, "status": "skipped", "reason": why} for name, why in skipped]
    with_ids = any(mark.submission.id for mark in marks)
    return to_csv([*(_record(assignment, mark, with_ids) for mark in marks), *rest])


def _record(assignment: Assignment, mark: Mark, with_ids: bool) -> dict[str, Any]:
    uploads = [each.shown for each in mark.submission.uploads]
    record: dict[str, Any] = {
        "student": mark.submission.student,
        **({"id": mark.submission.id} if with_ids else {}),
        "submission": " | ".join(mark.counted or uploads),
        "points": _rounded(mark.points),
        "out_of": _rounded(assignment.points),
        "status": mark.status,
    }
    for problem, attempt in zip(assignment.problems, mark.attempts, strict=True):
        result = attempt.play.result
        record[f"{problem.label}: points"] = _rounded(attempt.points)
        record[f"{problem.label}: regret"] = result and result.mean
        record[f"{problem.label}: stderr"] = result and result.stderr
    return record | {
        "close_calls": sum(each.close for attempt in mark.attempts for each in attempt.verdicts),
        "reason": " | ".join(dict.fromkeys(fault.message for fault in mark.faults)),
        "advice": _advice(mark),
        "feedback": f"{PAGES}/{mark.submission.page}",
        **({"uploads": " | ".join(uploads)} if with_ids else {}),
    }


def _rounded(points: float) -> float:
    return int(points) if points == int(points) else round(points, 6)


def _advice(mark: Mark) -> str:
    return ", ".join(dict.fromkeys(fault.kind for fault in mark.advice))


def summary(assignment: Assignment, marks: Sequence[Mark], skipped: Sequence[Skipped]) -> Table:
    regrets = [f"regret: {problem.label}" for problem in assignment.problems]
    rows = [
        [
            mark.submission.name,
            f"{mark.points:g}/{assignment.points:g}",
            *(str(each.play.result.estimate) if each.play.result else "" for each in mark.attempts),
            mark.status,
            _advice(mark),
        ]
        for mark in marks
    ]
    notes = [f"Skipped {name}: {reason}." for name, reason in skipped]
    notes += [
        f"Of the {len(mark.submission.uploads)} uploads of {mark.submission.name}, "
        f"the agent is in {' and '.join(mark.counted)}."
        for mark in marks
        if mark.counted and len(mark.submission.uploads) > 1
    ]
    header = ["submission", "points", *regrets, "status", "advice"]
    return Table(assignment.title, header, rows, notes)
