"""Pictures of an observation. They show only what the agent has seen."""

import numpy as np
from numpy.typing import NDArray

from bandit_gym.core.problem import Problem
from bandit_gym.core.types import Floats, Ints

RENDER_MODES = ["ansi", "rgb_array"]
_BAR = 30  # characters


def render(mode: str, observation: Floats, problem: Problem) -> str | NDArray[np.uint8]:
    pulls = np.rint(observation[: problem.n_arms] * problem.horizon).astype(np.int64)
    means = observation[problem.n_arms : -1]
    title = f"{pulls.sum():,} of {problem.horizon:,} pulls"
    return _text(title, pulls, means) if mode == "ansi" else _picture(title, pulls, means)


def _text(title: str, pulls: Ints, means: Floats) -> str:
    lines = [title, f"{'arm':>4} {'pulls':>10} {'sample mean':>12}"]
    most = max(pulls.max(), 1)
    for arm, (count, mean) in enumerate(zip(pulls, means, strict=True)):
        shown, bar = f"{mean:.4g}" if count else "-", "#" * round(_BAR * count / most)
        lines.append(f"{arm:>4} {count:>10,} {shown:>12}  {bar}".rstrip())
    return "\n".join(lines) + "\n"


def _picture(title: str, pulls: Ints, means: Floats) -> NDArray[np.uint8]:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 4.0), dpi=100)
    top, bottom = figure.subplots(2, sharex=True, gridspec_kw={"left": 0.14, "bottom": 0.13})
    arms = np.arange(len(pulls))
    top.bar(arms, pulls, color="#0072B2")
    top.set(title=title, ylabel="pulls", ylim=(0, 1.05 * max(pulls.max(), 1)))
    bottom.plot(arms[pulls > 0], means[pulls > 0], "o", color="#D55E00")
    bottom.set(xlabel="arm", ylabel="sample mean")
    top.locator_params(integer=True)
    bottom.grid(alpha=0.3)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3].copy()
