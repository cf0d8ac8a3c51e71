"""Shows one student their mark: as a page, as a table for the terminal, and as values for JSON."""

from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from agents.grading.assignment import Assignment
from agents.grading.exercises import Exercise
from agents.grading.faults import Kind
from agents.grading.marking import Mark
from agents.results.records import REGRET, in_words
from agents.results.result import Result
from agents.results.table import Table

_WIDTH, _HEIGHT = 600, 200  # of a chart
_COLOURS = ("#d55e00", "#009e73", "#cc79a7", "#e69f00", "#666666")
_TEMPLATES = Environment(
    loader=PackageLoader("agents.grading"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def points_table(assignment: Assignment, mark: Mark, seed: int) -> Table:
    """Return a row for each threshold, for a student who tries an assignment."""
    rows = [
        [
            problem.label,
            in_words(judged.threshold.measure),
            str(judged.own or ""),
            judged.threshold.target,
            judged.needed,
            judged.outcome,
            f"{judged.points:g} of {judged.threshold.points:g}",
        ]
        for problem, attempt in zip(assignment.problems, mark.attempts, strict=True)
        for judged in attempt.thresholds
    ]
    title = f"{assignment.title}: {mark.points:g} of {assignment.points:g} points on seed {seed}"
    header = ["problem", "measure", "your mean", "target", "needs", "result", "points"]
    note = "Grading uses another seed, so a narrow result may turn. Try a few seeds."
    return Table(title, header, rows, [note])


def problem_records(assignment: Assignment, mark: Mark) -> list[dict[str, Any]]:
    """Return each problem's points and thresholds, for another autograder."""
    return [
        {
            "name": problem.label,
            "points": attempt.points,
            "out_of": problem.points,
            "thresholds": [
                {
                    "target": each.threshold.target,
                    "measure": each.threshold.measure,
                    "mean": each.own and each.own.mean,
                    "stderr": each.own and each.own.stderr,
                    "bound": each.bound,
                    "met": each.met,
                    "close": each.close,
                    "points": each.points,
                    "out_of": each.threshold.points,
                }
                for each in attempt.thresholds
            ],
        }
        for problem, attempt in zip(assignment.problems, mark.attempts, strict=True)
    ]


def page(assignment: Assignment, exercises: Sequence[Exercise], mark: Mark) -> str:
    """Return one student's feedback as HTML. It holds no seed, and nothing of other students."""
    parts = [
        (exercise, attempt, attempt.play.result and _chart(exercise, attempt.play.result))
        for exercise, attempt in zip(exercises, mark.attempts, strict=True)
    ]
    cells = [each for each in mark.advice if each.kind in (Kind.FAILED_CELL, Kind.SLOW_CELL)]
    return _TEMPLATES.get_template("feedback.html").render(
        assignment=assignment,
        mark=mark,
        parts=parts,
        doubts=[each for each in mark.doubts if each not in mark.faults],
        cells=cells,
        advice=[each for each in mark.advice if each not in cells],
        measures={each for problem in assignment.problems for each in problem.measures},
        in_words=in_words,
        width=_WIDTH,
        height=_HEIGHT,
    )


def _chart(exercise: Exercise, own: Result) -> dict[str, Any]:
    """Return the regret curves to draw. A far worse baseline runs off the top of the chart."""
    thresholds = [each for each in exercise.entry.thresholds if each.measure == REGRET]
    labels = {each.baseline: each.label for each in thresholds if each.baseline}
    levels = [each.level for each in thresholds if each.level is not None]
    means = [*(exercise.baselines[spec].mean for spec in labels), *levels]
    top = min(max([own.mean, *means]), 2.5 * max(own.mean, min(means, default=0))) or 1.0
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
