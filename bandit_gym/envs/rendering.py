"""Draws a run as text or pixels, and shows it in a notebook, a window or a terminal.

A picture shows only what the agent has seen.
"""

from __future__ import annotations

import io
import multiprocessing
import sys
import threading
import time
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bandit_gym.core import checks as check
from bandit_gym.core.arrays import Floats, Ints
from bandit_gym.core.problem import Problem

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RENDER_MODES = ["ansi", "rgb_array", "human"]
SIZE, DPI = (6.4, 4.0), 100
_BAR = 30  # characters


class View(NamedTuple):
    title: str
    pulls: Ints
    means: Floats


def view_of(observation: Floats, problem: Problem, prefix: str = "") -> View:
    pulls = np.rint(observation[: problem.n_arms] * problem.horizon).astype(np.int64)
    title = f"{prefix}{pulls.sum():,} of {problem.horizon:,} pulls"
    return View(title, pulls, observation[problem.n_arms : -1])


def render(mode: str, view: View) -> str | NDArray[np.uint8]:
    return as_text(view) if mode == "ansi" else _as_pixels(view)


def as_text(view: View) -> str:
    lines = [view.title, f"{'arm':>4} {'pulls':>10} {'sample mean':>12}"]
    most = max(view.pulls.max(), 1)
    for arm, (count, mean) in enumerate(zip(view.pulls, view.means, strict=True)):
        shown, bar = f"{mean:.4g}" if count else "-", "#" * round(_BAR * count / most)
        lines.append(f"{arm:>4} {count:>10,} {shown:>12}  {bar}".rstrip())
    return "\n".join(lines) + "\n"


class Chart:
    """A figure of each arm's pulls above its sample mean. Updating it beats redrawing."""

    def __init__(self, n_arms: int, figure: Figure | None = None) -> None:
        from matplotlib.figure import Figure

        self.figure = figure or Figure(figsize=SIZE, dpi=DPI)
        margins = {"left": 0.14, "bottom": 0.13}
        self._top, self._bottom = self.figure.subplots(2, sharex=True, gridspec_kw=margins)
        self._bars = self._top.bar(np.arange(n_arms), 0, color="#0072B2")
        (self._dots,) = self._bottom.plot([], [], "o", color="#D55E00")
        self._top.set(ylabel="pulls")
        self._bottom.set(xlabel="arm", ylabel="sample mean")
        self._top.locator_params(integer=True)
        self._bottom.grid(alpha=0.3)

    def update(self, view: View) -> None:
        for bar, count in zip(self._bars, view.pulls, strict=True):
            bar.set_height(count)
        self._top.set(title=view.title, ylim=(0, 1.05 * max(view.pulls.max(), 1)))
        tried = np.flatnonzero(view.pulls)
        self._dots.set_data(tried, view.means[tried])
        self._bottom.relim()
        self._bottom.autoscale_view(scalex=False)


def _as_pixels(view: View) -> NDArray[np.uint8]:
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    chart = Chart(len(view.pulls))
    chart.update(view)
    canvas = FigureCanvasAgg(chart.figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3].copy()


_GLANCE = 0.02  # seconds between a waiting window's looks at the mouse and the keyboard
_PRINTED = 10  # text shows a run's first ten steps, and then the end of each tenth


class _Text:
    """Prints a few steps of a run without waiting, so that it can't stall or flood a log."""

    def __init__(self, reason: str) -> None:
        print(f"No window can open ({reason}), so some steps are shown as text.\n")

    def wants(self, step: int, steps: int) -> bool:
        return step <= _PRINTED or step * _PRINTED // steps > (step - 1) * _PRINTED // steps

    def draw(self, view: View) -> None:
        print(as_text(view))

    def wait(self, until: float) -> None:
        pass

    def close(self) -> None:
        pass


class _Notebook:
    """One picture under each cell that plays, replaced at every step."""

    def __init__(self, shell: Any, n_arms: int) -> None:
        self.shell, self.chart = shell, Chart(n_arms)
        self.cell: int | None = None

    def wants(self, step: int, steps: int) -> bool:
        return True

    def draw(self, view: View) -> None:
        self.chart.update(view)
        self.chart.figure.savefig(picture := io.BytesIO(), format="png", dpi=DPI)
        forms = {"image/png": picture.getvalue(), "text/plain": as_text(view)}
        if self.cell == self.shell.execution_count:
            self.output.update(forms, raw=True)
        else:
            display = sys.modules["IPython.display"].display
            self.output: Any = display(forms, raw=True, display_id=True)
            self.cell = self.shell.execution_count

    def wait(self, until: float) -> None:
        time.sleep(max(0, until - time.monotonic()))

    def close(self) -> None:
        pass


class _Window:
    """A window that pyplot makes but doesn't keep, so that a user's own plots never land in it.

    Once a person has closed it, the run goes on at full speed.
    """

    def __init__(self, n_arms: int) -> None:
        if threading.current_thread() is not threading.main_thread():
            raise RuntimeError("this is not the main thread")
        import matplotlib.pyplot as plt

        self.manager: Any = plt.new_figure_manager(0, figsize=SIZE, dpi=DPI)
        self.canvas = self.manager.canvas
        if self.canvas.required_interactive_framework is None:
            raise RuntimeError(f"Matplotlib's backend is {plt.get_backend()}")
        self.chart, self.is_open = Chart(n_arms, self.canvas.figure), True
        self.canvas.mpl_connect("close_event", self._note_closing)
        self.manager.set_window_title("Bandit Gym")
        self.manager.show()

    def wants(self, step: int, steps: int) -> bool:
        return self.is_open

    def draw(self, view: View) -> None:
        if self.is_open:
            self.chart.update(view)
            self.canvas.draw_idle()
            self.canvas.flush_events()

    def wait(self, until: float) -> None:
        while self.is_open and (left := until - time.monotonic()) > 0:
            self.canvas.flush_events()
            time.sleep(min(left, _GLANCE))

    def close(self) -> None:
        if self.is_open:
            self.manager.destroy()
            self.canvas.flush_events()

    def _note_closing(self, _: Any) -> None:
        self.is_open = False


_Display = _Text | _Notebook | _Window


def _best_display(n_arms: int) -> _Display:
    if multiprocessing.parent_process():  # a fork that used its parent's display would crash both
        return _Text("this is a worker process")
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if hasattr(shell, "kernel"):
        return _Notebook(shell, n_arms)
    try:
        return _Window(n_arms)
    except Exception as error:  # each toolkit has its own for a missing display
        return _Text(str(error))


class Screen:
    """Where `render_mode="human"` draws. It opens at its first picture; a copy starts closed."""

    def __init__(self) -> None:
        self._display: _Display | None = None
        self._due = 0.0

    def __reduce__(self) -> tuple[Any, ...]:
        return Screen, ()

    def follow(self, view: View, step: int, steps: int, fps: Any) -> None:
        """Show a run after `step` of its `steps`, at most `fps` times a second."""
        interval, display = 1 / check.positive("render_fps", fps), self._open(view)
        if display.wants(step, steps):
            display.wait(self._due)
            self._due = time.monotonic() + interval
            display.draw(view)

    def show(self, view: View) -> None:
        """Show a picture at once, whatever the step."""
        self._open(view).draw(view)

    def close(self) -> None:
        display, self._display = self._display, None
        if display is not None:
            display.close()

    def _open(self, view: View) -> _Display:
        if self._display is None:
            self._display = _best_display(len(view.pulls))
        return self._display
