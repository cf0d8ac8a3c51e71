"""Grades a class, from the assignment file to the gradebook."""

import sys
from collections.abc import Sequence
from pathlib import Path

from agents.engine.workers import check_workers, in_parallel
from agents.files.writing import OutputFolder
from agents.grading.assignment import Assignment, read_assignment
from agents.grading.exercises import Exercise, ExerciseSheet
from agents.grading.feedback import page
from agents.grading.gradebook import PAGES, gradebook, summary
from agents.grading.keeping import KeptMarks, course_key
from agents.grading.marking import Mark, mark
from agents.grading.submissions import Submission, class_folder, find_submissions
from agents.policies.base import warn_caller
from agents.progress import progress_bar
from agents.results.table import Table

GRADEBOOK, MARKER = "gradebook.csv", ".bandit-gym-grades"


def grade_class(path: Path, source: Path, out: Path, workers: int) -> Table:
    assignment, workers = read_assignment(path), check_workers(workers)
    if assignment.seed is None:
        raise ValueError(
            f"{path} has no seed, as a handout has none; grade with the teacher's own file, "
            "or add a seed"
        )
    sheet = ExerciseSheet(assignment, assignment.seed)
    if out.resolve().is_relative_to(source.resolve()):
        raise ValueError(f"{out} is inside the folder of submissions; give another --out")
    with class_folder(source) as folder:
        return _grade(assignment, sheet, folder, out, workers)


def _grade(
    assignment: Assignment, sheet: ExerciseSheet, folder: Path, out: Path, workers: int
) -> Table:
    submissions, skipped = find_submissions(folder)
    output = OutputFolder(out, MARKER)
    output.check([GRADEBOOK, *(f"{PAGES}/{each.page}" for each in submissions)])
    for warning in sheet.giveaways():
        warn_caller(warning)

    exercises = sheet.play_baselines()
    kept = KeptMarks(out, course_key(assignment, exercises), exercises)
    output.begin()
    marks = _marks(submissions, assignment, exercises, kept, workers)

    files = {
        f"{PAGES}/{each.submission.page}": page(assignment.title, exercises, each).encode()
        for each in marks
    }
    files[GRADEBOOK] = gradebook(assignment, marks, skipped).encode("utf-8-sig")  # for Excel
    output.replace(files)
    kept.keep_only(each for each in marks if not each.faults)  # a fault may be the machine's
    return summary(assignment, marks, skipped)


def _marks(
    submissions: Sequence[Submission],
    assignment: Assignment,
    exercises: Sequence[Exercise],
    kept: KeptMarks,
    workers: int,
) -> list[Mark]:
    marks = {each: found for each in submissions if (found := kept.find(each))}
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
                kept.keep(done)
                marks[done.submission] = done
                advance(1)
    return [marks[each] for each in submissions]
