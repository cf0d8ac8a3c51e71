"""Draws the frames of a watched run, as text or as a GIF."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from agents.files.writing import atomic
from agents.results import plots
from agents.results.table import Table
from agents.watching.single_run import Frame
from bandit_gym.core.types import Floats

_BAR = 20  # characters


def _number(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.3f}"


def _heading(frame: Frame) -> str:
    return f"step {frame.step:,}: plays arm {frame.arm}, regret {frame.regret:.1f}"


def as_table(frame: Frame, title: str) -> Table:
    rows = [
        [
            f"{'>' if arm == frame.arm else ' '} {arm}",
            *(_number(values[arm]) for values in (frame.means, frame.estimates, frame.indices)),
            f"{pulls:,}",
            ("█" * round(_BAR * pulls / max(frame.pulls.max(), 1))).ljust(_BAR),
        ]
        for arm, pulls in enumerate(frame.pulls)
    ]
    header = ["  arm", "true mean", "estimate", "index", "pulls", ""]
    return Table(f"{title}, {_heading(frame)}", header, rows)


def _limits(values: Sequence[Floats]) -> tuple[float, float]:
    finite = np.concatenate(values)
    finite = finite[np.isfinite(finite)]
    low, high = np.quantile(finite, [0.002, 0.998]) if finite.size else (0.0, 1.0)
    margin = 0.1 * (high - low) or 0.5
    return low - margin, high + margin


def save_gif(frames: Sequence[Frame], title: str, path: Path, rate: float) -> None:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from PIL import Image

    figure, (left, middle, right) = plots.new_figure(1, 3, width=3.3)
    canvas, arms = FigureCanvasAgg(figure), np.arange(len(frames[0].pulls))
    blue, red = plots.COLOURS[:2]
    (means,) = left.plot(arms, frames[0].means, "k_", markersize=14, label="true mean")
    (estimates,) = left.plot(arms, frames[0].means, "o", color=blue, label="sample mean")
    (indices,) = middle.plot(arms, frames[0].means, "^", color=blue)
    (chosen,) = middle.plot([0], [0], "^", color=red, markersize=11, label="played")
    bars = right.bar(arms, frames[-1].pulls + 1)
    left.set(ylabel="estimate", ylim=_limits([x for f in frames for x in (f.means, f.estimates)]))
    low, high = _limits([frame.indices for frame in frames])
    middle.set(ylabel="the agent's index", ylim=(low, high))
    right.set(ylabel="pulls")
    for axes in (left, middle, right):
        axes.set(xlabel="arm", xlim=(-0.6, len(arms) - 0.4))
        axes.locator_params(axis="x", integer=True)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    heading, pictures = figure.suptitle(" "), []
    for frame in frames:
        heading.set_text(plots.literal(f"{title}, {_heading(frame)}", 200))
        shown = frame.indices.clip(low, high - 0.03 * (high - low))  # an untried arm's is infinite
        means.set_ydata(frame.means)
        estimates.set_ydata(frame.estimates)
        indices.set_ydata(shown)
        chosen.set_data([frame.arm], [shown[frame.arm]])
        for arm, bar in enumerate(bars):
            bar.set(height=frame.pulls[arm], color=red if arm == frame.arm else blue)
        canvas.draw()
        figure.set_layout_engine("none")  # laid out once, so that the panels hold still
        pictures.append(Image.fromarray(np.array(canvas.buffer_rgba())).convert("RGB"))
    durations = [1000 / rate] * (len(pictures) - 1) + [2000]
    with atomic(path) as file:
        pictures[0].save(
            file, "GIF", save_all=True, append_images=pictures[1:], duration=durations, loop=0
        )
