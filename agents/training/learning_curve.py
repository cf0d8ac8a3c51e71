"""Shows a trained agent's recipe: its score on the selection runs as training went on."""

from collections.abc import Mapping
from typing import Any

from agents.files.writing import PathLike
from agents.results import plots
from agents.results.table import Table


def curve_table(recipe: Mapping[str, Any]) -> Table:
    rows = [
        [
            f"{point['steps']:,}",
            f"{point['mean']:.4g} ± {point['high'] - point['mean']:.2g}",
            "kept" * (point["steps"] == recipe["best_step"]),
        ]
        for point in recipe["curve"]
    ]
    rows += [[name, f"{score:.4g}", ""] for name, score in recipe["baselines"].items()]
    note = "These runs chose the checkpoint, so they flatter it. Score it with compare or sweep."
    title = f"{recipe['algo']} on {recipe['env']}, {recipe['cpu_seconds']:.0f} CPU-seconds"
    return Table(title, ["steps", recipe["measure"], ""], rows, [note])


def plot_curve(recipe: Mapping[str, Any], path: PathLike) -> None:
    figure, (axes,) = plots.new_figure(width=6)
    curve = [[point[key] for point in recipe["curve"]] for key in ("steps", "mean", "low", "high")]
    plots.band(axes, curve, recipe["algo"], 0)
    for position, (name, score) in enumerate(recipe["baselines"].items(), 1):
        axes.axhline(score, label=name, **plots.style(position))
    top = max([*recipe["baselines"].values(), *curve[3][-max(1, len(curve[3]) - 2) :]])
    axes.set(xlabel="training steps", ylabel=f"{recipe['measure']} on selection runs")
    bottom = min([*curve[2], *recipe["baselines"].values()])
    if top > bottom:  # the untrained network may be far above
        axes.set_ylim(bottom - 0.3 * (top - bottom), top + 0.3 * (top - bottom))
    axes.set_title(plots.literal(recipe["env"]))
    plots.side_legend(figure, axes)
    plots.save(figure, path)
