"""A student's own try at the public part of an assignment."""

from pathlib import Path

from agents.grading.assignment import read_assignment
from agents.grading.exercises import ExerciseSheet
from agents.grading.marking import Mark, mark
from agents.grading.submissions import alone
from agents.results.table import Table


def try_out(file: Path, name: str | None, path: Path, seed: int) -> tuple[Table, Mark]:
    assignment = read_assignment(path, public_only=True)
    if name is not None:
        problems = [each.model_copy(update={"agent_class": name}) for each in assignment.problems]
        assignment = assignment.model_copy(update={"problems": problems})
    exercises = ExerciseSheet(assignment, seed).play_baselines()
    marked = mark(alone(file), assignment, exercises, in_place=True)
    rows = [
        [
            exercise.entry.label,
            str(attempt.play.result.estimate) if attempt.play.result else "",
            verdict.threshold.target,
            f"{verdict.most:.5g}",
            attempt.outcome(verdict),
            f"{verdict.threshold.points * verdict.met:g} of {verdict.threshold.points:g}",
        ]
        for exercise, attempt in zip(exercises, marked.attempts, strict=True)
        for verdict in attempt.verdicts
    ]
    played = dict.fromkeys(each.played for each in marked.attempts if each.play.agent)
    notes = [
        *(f"Played: {each}." for each in played),
        "Grading uses another seed, so a narrow result may turn. Try a few with --seed.",
    ]
    title = f"{assignment.title}: {marked.points:g} of {assignment.points:g} points on seed {seed}"
    header = ["problem", "your regret", "target", "at most", "result", "points"]
    return Table(title, header, rows, notes), marked
