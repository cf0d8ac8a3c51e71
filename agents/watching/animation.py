"""Draws the frames of a watched run, as text or as a GIF."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from agents.files.writing import atomic
from agents.results import plots
from agents.results.table import Table
from agents.watching.single_run import Frame
from bandit_gym.core.types import Floats, Ints

_BAR = 20  # characters


def _number(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.3f}"


def _heading(frame: Frame) -> str:
    arms = np.count_nonzero(frame.batch)
    move = f"splits {frame.batch.sum():,} pulls" if arms > 1 else f"plays arm {frame.arm}"
    return f"step {frame.step:,}: {move}, regret {frame.regret:.1f}"


def _unseen(frame: Frame) -> dict[str, Ints]:
    """Return the pulls that the estimates leave out, of each kind that the problem has."""
    waiting = {"waiting": frame.waiting} if frame.problem.delay else {}
    return waiting | ({"this batch": frame.batch} if frame.problem.split else {})


def as_table(frame: Frame, title: str) -> Table:
    rows = [
        [
            f"{'>' if frame.batch[arm] else ' '} {arm}",
            *(_number(values[arm]) for values in (frame.means, frame.estimates, frame.indices)),
            *(f"{counts[arm]:,}" for counts in (frame.pulls, *_unseen(frame).values())),
            ("█" * round(_BAR * pulls / max(frame.pulls.max(), 1))).ljust(_BAR),
        ]
        for arm, pulls in enumerate(frame.pulls)
    ]
    header = ["  arm", "true mean", "estimate", "index", "pulls", *_unseen(frame), ""]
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
    bars = right.bar(arms, sum(_unseen(frames[-1]).values(), frames[-1].pulls + 1))
    colours = {"waiting": "0.7", "this batch": red}
    tops = [right.bar(arms, 0, color=colours[name], label=name) for name in _unseen(frames[0])]
    left.set(ylabel="estimate", ylim=_limits([x for f in frames for x in (f.means, f.estimates)]))
    low, high = _limits([frame.indices for frame in frames])
    middle.set(ylabel="the agent's index", ylim=(low, high))
    right.set(ylabel="pulls")
    for axes in (left, middle, right):
        axes.set(xlabel="arm", xlim=(-0.6, len(arms) - 0.4))
        axes.locator_params(axis="x", integer=True)
    figure.legend(loc="outside lower center", ncols=5, frameon=False)
    heading, pictures = figure.suptitle(" "), []
    for frame in frames:
        heading.set_text(plots.literal(f"{title}, {_heading(frame)}", 200))
        shown = frame.indices.clip(low, high - 0.03 * (high - low))  # an untried arm's is infinite
        means.set_ydata(frame.means)
        estimates.set_ydata(frame.estimates)
        indices.set_ydata(shown)
        chosen.set_data(arms[frame.batch > 0], shown[frame.batch > 0])
        for arm, bar in enumerate(bars):
            is_marked = frame.batch[arm] and not frame.problem.split
            bar.set(height=(level := frame.pulls[arm]), color=red if is_marked else blue)
            for top, counts in zip(tops, _unseen(frame).values(), strict=True):
                top[arm].set(y=level, height=counts[arm])
                level += counts[arm]
        canvas.draw()
        figure.set_layout_engine("none")  # laid out once, so that the panels hold still
        pictures.append(Image.fromarray(np.array(canvas.buffer_rgba())).convert("RGB"))
    durations = [1000 / rate] * (len(pictures) - 1) + [2000]
    with atomic(path) as file:
        pictures[0].save(
            file, "GIF", save_all=True, append_images=pictures[1:], duration=durations, loop=0
        )
