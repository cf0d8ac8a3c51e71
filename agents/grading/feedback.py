"""One student's page. It is given their mark and the baselines, and never the seed."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from agents.engine.environment import core
from agents.grading.exercises import Exercise
from agents.grading.marking import Attempt, Mark
from agents.results.result import Result

_WIDTH, _HEIGHT = 600, 200
_COLOURS = ("#d55e00", "#009e73", "#cc79a7", "#e69f00", "#666666")


def page(title: str, exercises: Sequence[Exercise], mark: Mark) -> str:
    return _template().render(
        title=title,
        mark=mark,
        out_of=sum(exercise.entry.points for exercise in exercises),
        parts=[_part(*pair) for pair in zip(exercises, mark.attempts, strict=True)],
        width=_WIDTH,
        height=_HEIGHT,
    )


@cache
def _template() -> Template:
    return Environment(
        loader=PackageLoader("agents.grading"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    ).get_template("feedback.html")


def _part(exercise: Exercise, attempt: Attempt) -> dict[str, Any]:
    return {
        "label": exercise.entry.label,
        "out_of": exercise.entry.points,
        "runs": exercise.runs,
        "problem": core(exercise.env).problem,
        "attempt": attempt,
        "chart": attempt.play.result and _chart(exercise, attempt.play.result),
    }


def _chart(exercise: Exercise, own: Result) -> dict[str, Any]:
    """A baseline far worse than the rest leaves the top of the chart, so as not to flatten it."""
    thresholds = exercise.entry.thresholds
    labels = {each.baseline: each.label for each in thresholds if each.baseline}
    levels = [each.regret for each in thresholds if each.regret is not None]
    means = [*(exercise.baselines[spec].mean for spec in labels), *levels]
    top = min(max(own.mean, *means), 2.5 * max(own.mean, min(means))) or 1.0
    top = float(f"{top * 1.1:.2g}")
    lines = [
        (label, _COLOURS[number % len(_COLOURS)], _points(exercise.baselines[spec], top))
        for number, (spec, label) in enumerate(labels.items())
    ]
    heights = [(level, _HEIGHT * (1 - level / top)) for level in levels if level <= top]
    return {"top": top, "baselines": lines, "levels": heights, "own": _points(own, top)}


def _points(result: Result, top: float) -> str:
    curve = result.regret_curve
    xs, ys = _WIDTH * curve.pulls / result.problem.horizon, _HEIGHT * (1 - curve.mean / top)
    return " ".join([f"0,{_HEIGHT}", *(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))])
