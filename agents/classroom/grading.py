"""Grades a folder of submissions, from the assignment file to the gradebook."""

from pathlib import Path

from joblib import Parallel, delayed

from agents.classroom.assignment import read_assignment
from agents.classroom.exercises import ExerciseSheet
from agents.classroom.feedback import page
from agents.classroom.gradebook import PAGES, gradebook, summary
from agents.classroom.marking import mark
from agents.classroom.submissions import find_submissions
from agents.progress.bars import progress_bar
from agents.engine.runner import check_workers
from agents.files.output_folder import OutputFolder
from agents.results.table import Table

GRADEBOOK, MARKER = "gradebook.csv", ".bandit-gym-grades"


def grade_folder(path: Path, folder: Path, out: Path, workers: int) -> Table:
    assignment = read_assignment(path)
    sheet = ExerciseSheet(assignment, path)
    submissions, skipped = find_submissions(folder)
    workers = min(check_workers(workers), len(submissions))
    if out.resolve().is_relative_to(folder.resolve()):
        raise ValueError(f"{out} is inside the folder of submissions; give another --out")
    output = OutputFolder(out, MARKER)
    output.check([GRADEBOOK, *(f"{PAGES}/{each.page}" for each in submissions)])

    exercises, marks = sheet.play_baselines(), []
    parallel = Parallel(workers, return_as="generator", batch_size=1, max_nbytes=None)
    with progress_bar("Grading", len(submissions), shown=True) as advance:
        for each in parallel(delayed(mark)(one, assignment, exercises) for one in submissions):
            marks.append(each)
            advance(1)

    files = {
        f"{PAGES}/{each.submission.page}": page(assignment.title, exercises, each).encode()
        for each in marks
    }
    files[GRADEBOOK] = gradebook(assignment, marks, skipped).encode("utf-8-sig")  # for Excel
    output.replace(files)
    return summary(assignment, marks, skipped)
