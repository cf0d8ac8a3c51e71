"""Writes the command that repeats a training, and shows the learning curve of its recipe."""

import json
import shlex
from collections.abc import Mapping
from typing import Any

import numpy as np

from agents.engine.environment import Env
from agents.files.writing import PathLike
from agents.results import plots
from agents.results.statistics import with_margin
from agents.results.table import Table, plain
from agents.rl.features import GENERAL
from agents.training.mixture import Mixture
from bandit_gym.core.arrays import Floats
from bandit_gym.core.user_code import name_of


def command_for(
    problems: Env | Mixture,
    algo: str,
    objective: str,
    seed: int,
    changes: Mapping[str, Any],
    start: str | None,
) -> str:
    """Return the command line that repeats a training. A function stands in it as its name."""
    arguments: list[str] = []
    if not isinstance(problems, Mixture):
        name, arguments = _written(problems)
        names = [name]
    elif problems.listed:
        names = [
            f"{name}:{','.join(own)}".rstrip(":") for name, own in map(_written, problems.listed)
        ]
        changes = {"features": GENERAL, **changes} if len(names) == 1 else changes
    else:
        names = [problems.source]
    words = ["bandit-gym", "train", *names, "--algo", algo, "--seed", str(seed)]
    words += ["--objective", objective] * (objective != "regret")
    for flag, texts in (("-e", arguments), ("--set", _pairs(changes))):
        words += [word for text in texts for word in (flag, text)]
    return shlex.join(words + ([] if start is None else ["--start", start]))


def _written(env: Env) -> tuple[str, list[str]]:
    spec = env.unwrapped.spec
    return (spec.id, _pairs(spec.kwargs)) if spec else ("?", [])


def _pairs(values: Mapping[str, Any]) -> list[str]:
    return [f"{name}={_text(value)}" for name, value in values.items()]


def _text(value: Any) -> str:
    text = value if isinstance(value, str) else name_of(value)
    return text or json.dumps(plain(value), default=lambda each: name_of(each) or repr(each))


def _curve(recipe: Mapping[str, Any]) -> Floats:
    """Return the steps, means, lows and highs as rows. A missing interval is NaN."""
    keys = "steps", "mean", "low", "high"
    return np.array([[point[key] for point in recipe["curve"]] for key in keys], float)


def curve_table(recipe: Mapping[str, Any]) -> Table:
    """Return a table of a recipe's scores on the selection runs, as training went on."""
    best = recipe["best_step"]
    rows = [
        [f"{steps:,.0f}", with_margin(mean, high - mean), "kept" if steps == best else ""]
        for steps, mean, _, high in _curve(recipe).T
    ]
    rows += [[name, f"{score:.4g}", ""] for name, score in recipe["baselines"].items()]
    note = "These runs chose the checkpoint, so they flatter it. Score it with compare or sweep."
    title = f"{recipe['algo']} on {recipe['env']}, {recipe['cpu_seconds']:.0f} CPU-seconds"
    return Table(title, ["steps", recipe["measure"], ""], rows, [note])


def plot_curve(recipe: Mapping[str, Any], path: PathLike) -> None:
    """Save a figure of the scores in `curve_table`."""
    figure, (axes,) = plots.new_figure(width=6)
    curve, baselines = _curve(recipe), recipe["baselines"]
    plots.band(axes, list(curve), recipe["algo"], 0)
    for position, (name, score) in enumerate(baselines.items(), 1):
        axes.axhline(score, label=name, **plots.style(position))
    axes.set(xlabel="training steps", ylabel=f"{recipe['measure']} on selection runs")
    bottom = np.nanmin([*baselines.values(), *curve[1:].flat])
    top = np.nanmax([*baselines.values(), *curve[1:, min(2, curve.shape[1] - 1) :].flat])
    if top > bottom:  # the untrained network may be far above
        axes.set_ylim(bottom - 0.3 * (top - bottom), top + 0.3 * (top - bottom))
    axes.set_title(plots.literal(recipe["env"]))
    plots.side_legend(figure, axes)
    plots.save(figure, path)
