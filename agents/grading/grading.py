"""Grades a class, and writes the gradebook and each student's feedback page."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from agents.engine.workers import check_workers, in_parallel
from agents.files.writing import OutputFolder
from agents.grading.assignment import Assignment, read_assignment
from agents.grading.exercises import Exercise, ExerciseSet
from agents.grading.faults import Fault, Kind
from agents.grading.feedback import page
from agents.grading.grade_cache import GradeCache
from agents.grading.marking import Mark, mark
from agents.grading.roster import marks_column, read_roster, site_import
from agents.grading.submissions.gathering import (
    Skipped,
    Submission,
    class_folder,
    find_submissions,
)
from agents.grading.submissions.sites import NO_SITE, SITES
from agents.grading.submissions.uploads import is_code
from agents.policies.base import warn_caller
from agents.progress import progress_bar
from agents.results.records import REGRET, in_words
from agents.results.table import Table, to_csv
from bandit_gym.core import checks as check

GRADEBOOK = "gradebook.csv"
MARKER = ".bandit-gym-grades"
PAGES = "feedback"


def grade_class(
    path: Path,
    source: Path,
    out: Path,
    workers: int,
    *,
    site: str | None = None,
    roster_file: Path | None = None,
) -> str:
    """Grade the submissions in `source`, write the results in `out`, and return a summary."""
    assignment = read_assignment(path)
    workers = check_workers(workers)
    site = assignment.site if site is None else check.choice("site", site.lower(), SITES)
    if assignment.seed is None:
        raise ValueError(
            f"{path} has no seed, as a handout has none; grade with the teacher's own file, "
            "or add a seed"
        )
    exercise_set = ExerciseSet(assignment, assignment.seed)
    if out.resolve().is_relative_to(source.resolve()):
        raise ValueError(f"{out} is inside the folder of submissions; give another --out")
    if roster := roster_file and read_roster(roster_file):
        marks_column(roster, assignment.title)  # which raises for a column that takes no points
    with class_folder(source) as folder:
        submissions, skipped = find_submissions(folder, site)
        output = OutputFolder(out, MARKER)
        pages = [f"{PAGES}/{each.page}" for each in submissions]
        output.check([GRADEBOOK, *pages, *([roster.file] if roster else [])])
        for warning in exercise_set.one_arm_warnings():
            warn_caller(warning)
        exercises = exercise_set.play_baselines()
        cache = GradeCache(out, assignment, exercises)
        output.begin()
        marks = _marks(submissions, assignment, exercises, cache, workers)
    files = {
        name: page(assignment, exercises, each).encode()
        for name, each in zip(pages, marks, strict=True)
    }
    files[GRADEBOOK] = gradebook(assignment, marks, skipped).encode("utf-8-sig")  # for Excel
    saved = [f"Saved {out / GRADEBOOK}, and a page for each submission in {out / PAGES}"]
    to_look_at = [
        (each, fault.message) for each in marks for fault in _to_look_at(each, assignment)
    ]
    if roster:
        text, notes, left_out = site_import(roster, assignment, marks)
        files[roster.file] = text.encode()
        saved += [f"Saved {out / roster.file}, for the site to import.", *notes]
        to_look_at += [(each, f"It is not in {roster.file}: {why}.") for each, why in left_out]
    output.replace(files)
    cache.keep_only(each for each in marks if _is_settled(each))
    parts = [str(summary(assignment, marks, skipped)), "\n".join(saved), _listed(to_look_at)]
    return "\n\n".join(filter(None, parts))


def _to_look_at(mark: Mark, assignment: Assignment) -> list[Fault]:
    """Return a mark's doubts and, if it lost points, what was left out and might have won them."""
    left_out = [each for each in mark.advice if each.kind in (Kind.UNPLAYED, Kind.SLOW_CELL)]
    return mark.doubts + (left_out if mark.points < assignment.points else [])


def _is_settled(mark: Mark) -> bool:
    """Return whether playing again would change nothing. A fault may be the machine's."""
    return not mark.faults and all(each.kind is not Kind.SLOW_CELL for each in mark.advice)


def _listed(to_look_at: list[tuple[Mark, str]]) -> str:
    """Return the rows that need the teacher's eye, each with its reasons."""
    reasons: dict[Submission, list[str]] = {}
    for each, reason in to_look_at:
        reasons.setdefault(each.submission, []).append(reason)
    lines = [f"- {each.name}: {' '.join(why)}" for each, why in reasons.items()]
    rows = "this row" if len(lines) == 1 else f"these {len(lines):,} rows"
    return "\n".join([f"Look at {rows} before you give out the marks:", *lines]) if lines else ""


def _marks(
    submissions: Sequence[Submission],
    assignment: Assignment,
    exercises: Sequence[Exercise],
    cache: GradeCache,
    workers: int,
) -> list[Mark]:
    """Return each submission's mark, playing only those that are not in the cache."""
    marks = {each: found for each in submissions if (found := cache.find(each))}
    calls = [(each, assignment, exercises) for each in submissions if each not in marks]
    if marks:
        print(
            f"Going on from {len(marks):,} of {len(submissions):,} grades, kept from before; "
            f"{len(calls):,} to play.",
            file=sys.stderr,
        )
    if calls:
        options = {"return_as": "generator_unordered", "batch_size": 1}
        with progress_bar("Grading", len(calls), shown=True) as advance:
            for done in in_parallel(mark, calls, min(workers, len(calls)), **options):
                cache.keep(done)
                marks[done.submission] = done
                advance(1)
    return [marks[each] for each in submissions]


def gradebook(assignment: Assignment, marks: Sequence[Mark], skipped: Sequence[Skipped]) -> str:
    """Return the class's marks as CSV."""
    rest = [{"submission": name, "status": "skipped", "reason": why} for name, why in skipped]
    with_ids = any(mark.submission.student.site != NO_SITE for mark in marks)
    return to_csv([*(_record(assignment, mark, with_ids) for mark in marks), *rest])


def _record(assignment: Assignment, mark: Mark, with_ids: bool) -> dict[str, Any]:
    uploads = [each.shown for each in mark.submission.uploads]
    record: dict[str, Any] = {
        "student": mark.submission.student.name,
        **({"id": mark.submission.student.id} if with_ids else {}),
        "submission": " | ".join(mark.counted or uploads),
        "points": _rounded(mark.points),
        "out_of": _rounded(assignment.points),
        "status": mark.status,
    }
    for problem, attempt in zip(assignment.problems, mark.attempts, strict=True):
        record[f"{problem.label}: points"] = _rounded(attempt.points)
        for measure in problem.measures:
            own = attempt.estimate(measure)
            error = "stderr" if measure == REGRET else f"{measure} stderr"
            record[f"{problem.label}: {measure}"] = own and own.mean
            record[f"{problem.label}: {error}"] = own and own.stderr
    return record | {
        "close_calls": sum(each.close for attempt in mark.attempts for each in attempt.thresholds),
        "reason": " | ".join(dict.fromkeys(fault.message for fault in mark.reasons)),
        "advice": _advice(mark),
        "feedback": f"{PAGES}/{mark.submission.page}",
        **({"uploads": " | ".join(uploads)} if with_ids else {}),
    }


def _rounded(points: float) -> float:
    return int(points) if points == int(points) else round(points, 6)


def _advice(mark: Mark) -> str:
    return ", ".join(dict.fromkeys(fault.kind for fault in mark.advice))


def summary(assignment: Assignment, marks: Sequence[Mark], skipped: Sequence[Skipped]) -> Table:
    """Return the class's marks as a table for the terminal."""
    columns = [
        (at, measure, f"{in_words(measure)}: {problem.label}")
        for at, problem in enumerate(assignment.problems)
        for measure in dict.fromkeys(each.measure for each in problem.thresholds)
    ]
    rows = [
        [
            mark.submission.name,
            f"{mark.points:g}/{assignment.points:g}",
            *(str(mark.attempts[at].estimate(measure) or "") for at, measure, _ in columns),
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
        if mark.counted and sum(is_code(each.path) for each in mark.submission.uploads) > 1
    ]
    header = ["submission", "points", *(name for *_, name in columns), "status", "advice"]
    return Table(assignment.title, header, rows, notes)
