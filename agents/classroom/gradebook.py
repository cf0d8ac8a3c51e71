"""The class's marks, as CSV and as a table for the terminal."""

from collections.abc import Sequence
from typing import Any

from agents.classroom.assignment import Assignment
from agents.classroom.marking import Mark
from agents.classroom.submissions import Skipped
from agents.results.table import Table, to_csv

PAGES = "feedback"


def gradebook(assignment: Assignment, marks: Sequence[Mark], skipped: Sequence[Skipped]) -> str:
    rest = [{"submission": name, "status": "skipped", "reason": why} for name, why in skipped]
    return to_csv([*(_record(assignment, mark) for mark in marks), *rest])


def _record(assignment: Assignment, mark: Mark) -> dict[str, Any]:
    record = {
        "student": mark.submission.student,
        "submission": mark.name,
        "points": _rounded(mark.points),
        "out_of": _rounded(assignment.points),
        "status": mark.status,
    }
    for problem, attempt in zip(assignment.problems, mark.attempts, strict=True):
        result = attempt.result
        record[f"{problem.label}: points"] = _rounded(attempt.points)
        record[f"{problem.label}: regret"] = result and result.mean
        record[f"{problem.label}: stderr"] = result and result.stderr
    return record | {
        "close_calls": sum(each.close for attempt in mark.attempts for each in attempt.verdicts),
        "reason": " | ".join(dict.fromkeys(fault.message for fault in mark.faults)),
        "advice": _advice(mark),
        "feedback": f"{PAGES}/{mark.submission.page}",
    }


def _rounded(points: float) -> float:
    return int(points) if points == int(points) else round(points, 6)


def _advice(mark: Mark) -> str:
    return ", ".join(fault.kind for fault in mark.advice)


def summary(assignment: Assignment, marks: Sequence[Mark], skipped: Sequence[Skipped]) -> Table:
    regrets = [f"regret: {problem.label}" for problem in assignment.problems]
    rows = [
        [
            mark.name,
            f"{mark.points:g}/{assignment.points:g}",
            *(str(each.result.estimate) if each.result else "" for each in mark.attempts),
            mark.status,
            _advice(mark),
        ]
        for mark in marks
    ]
    notes = [f"Skipped {name}: {reason}." for name, reason in skipped]
    header = ["submission", "points", *regrets, "status", "advice"]
    return Table(assignment.title, header, rows, notes)
