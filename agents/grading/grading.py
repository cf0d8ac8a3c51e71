"""Grades a class, and writes the gradebook and each student's feedback page."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from agents.engine.workers import check_workers, in_parallel
from agents.files.writing import OutputFolder
from agents.grading.assignment import Assignment, Exercise, ExerciseSet, read_assignment
from agents.grading.grade_cache import GradeCache
from agents.grading.marking import Mark, mark
from agents.grading.submissions import Skipped, Submission, class_folder, find_submissions
from agents.policies.base import warn_caller
from agents.progress import progress_bar
from agents.results.result import Result
from agents.results.table import Table, to_csv

GRADEBOOK = "gradebook.csv"
MARKER = ".bandit-gym-grades"
PAGES = "feedback"
_WIDTH, _HEIGHT = 600, 200  # of a chart
_COLOURS = ("#d55e00", "#009e73", "#cc79a7", "#e69f00", "#666666")
_TEMPLATES = Environment(
    loader=PackageLoader("agents.grading"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def grade_class(path: Path, source: Path, out: Path, workers: int) -> Table:
    """Grade the submissions in `source`, write the results in `out`, and return a summary."""
    assignment = read_assignment(path)
    workers = check_workers(workers)
    if assignment.seed is None:
        raise ValueError(
            f"{path} has no seed, as a handout has none; grade with the teacher's own file, "
            "or add a seed"
        )
    exercise_set = ExerciseSet(assignment, assignment.seed)
    if out.resolve().is_relative_to(source.resolve()):
        raise ValueError(f"{out} is inside the folder of submissions; give another --out")
    with class_folder(source) as folder:
        submissions, skipped = find_submissions(folder)
        output = OutputFolder(out, MARKER)
        output.check([GRADEBOOK, *(f"{PAGES}/{each.page}" for each in submissions)])
        for warning in exercise_set.one_arm_warnings():
            warn_caller(warning)
        exercises = exercise_set.play_baselines()
        cache = GradeCache(out, assignment, exercises)
        output.begin()
        marks = _marks(submissions, assignment, exercises, cache, workers)
    files = {
        f"{PAGES}/{each.submission.page}": page(assignment, exercises, each).encode()
        for each in marks
    }
    files[GRADEBOOK] = gradebook(assignment, marks, skipped).encode("utf-8-sig")  # for Excel
    output.replace(files)
    cache.keep_only(each for each in marks if not each.faults)  # a fault may be the machine's
    return summary(assignment, marks, skipped)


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
        "close_calls": sum(each.close for attempt in mark.attempts for each in attempt.thresholds),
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
    """Return the class's marks as a table for the terminal."""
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


def page(assignment: Assignment, exercises: Sequence[Exercise], mark: Mark) -> str:
    """Return one student's feedback as HTML. It holds no seed, and nothing of other students."""
    parts = [
        (exercise, attempt, attempt.play.result and _chart(exercise, attempt.play.result))
        for exercise, attempt in zip(exercises, mark.attempts, strict=True)
    ]
    return _TEMPLATES.get_template("feedback.html").render(
        assignment=assignment, mark=mark, parts=parts, width=_WIDTH, height=_HEIGHT
    )


def _chart(exercise: Exercise, own: Result) -> dict[str, Any]:
    """Return the regret curves to draw. A far worse baseline runs off the top of the chart."""
    thresholds = exercise.entry.thresholds
    labels = {each.baseline: each.label for each in thresholds if each.baseline}
    levels = [each.regret for each in thresholds if each.regret is not None]
    means = [*(exercise.baselines[spec].mean for spec in labels), *levels]
    top = min(max(own.mean, *means), 2.5 * max(own.mean, min(means))) or 1.0
    top = float(f"{top * 1.1:.2g}")
    lines = [
        (label, _COLOURS[number % len(_COLOURS)], _polyline(exercise.baselines[spec], top))
        for number, (spec, label) in enumerate(labels.items())
    ]
    heights = [(level, _HEIGHT * (1 - level / top)) for level in levels if level <= top]
    return {"top": top, "baselines": lines, "levels": heights, "own": _polyline(own, top)}


def _polyline(result: Result, top: float) -> str:
    curve = result.regret_curve
    xs = _WIDTH * curve.pulls / result.problem.horizon
    ys = _HEIGHT * (1 - curve.mean / top)
    return " ".join([f"0,{_HEIGHT}", *(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))])
