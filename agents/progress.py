"""Progress reports: a bar on a terminal, and log lines for work that turns out to be long."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

QUIET_SECONDS = 1.5
_SECONDS_BETWEEN_LINES = 10
LONG = 15 * 60  # seconds
_SAMPLE_SECONDS = 60  # how long to time work before forecasting from its pace
_LOG = logging.getLogger(__name__)


@contextmanager
def slow_work(label: str, total: float, *, note: str = "") -> Iterator[Callable[[float], None]]:
    """Log the progress of work that is usually quick, if it takes more than a moment.

    Yield a function that takes the amount just done. The first line ends with `note`. Unlike a bar,
    the lines reach a log or a notebook.
    """
    start = monotonic()
    due = start + QUIET_SECONDS
    done = 0.0
    has_logged = False

    def advance(amount: float) -> None:
        nonlocal done, due, has_logged
        done += amount
        now = monotonic()
        if now >= due:
            percent = min(int(100 * done / total), 99)  # the total may be an estimate
            line = f"{label}: {percent}% after {now - start:.0f} s."
            _LOG.warning(line if has_logged else f"{line} {note}".rstrip())
            due = now + _SECONDS_BETWEEN_LINES
            has_logged = True

    yield advance
    if has_logged:
        _LOG.warning(f"{label}: done in {monotonic() - start:.0f} s.")


def duration(seconds: float) -> str:
    """Return a long time in words, to about two figures.

    >>> duration(1000), duration(9000), duration(1e6)
    ('17 minutes', '2.5 hours', '12 days')
    """
    for unit, length in (("days", 86_400), ("hours", 3600)):
        if seconds >= 2 * length:
            return f"{float(f'{seconds / length:.2g}'):,g} {unit}"
    return f"{seconds / 60:.0f} minutes"


def announce(label: str, least_seconds: float) -> None:
    """Log how long the work will take at least, if that is long."""
    if least_seconds >= LONG:
        _LOG.warning("%s will take %s or more.", label, duration(least_seconds))


class Forecast:
    """A callback that takes each amount done, and logs the time left if that is long.

    It logs again only if the time left has trebled.
    """

    def __init__(self, label: str, total: float) -> None:
        self._label = label
        self._left = total
        self._done = 0.0
        self._reported = 0.0  # the seconds left, as last reported
        self._start = time.monotonic()
        self._is_first = True

    def __call__(self, amount: float) -> None:
        self._left -= amount
        elapsed = time.monotonic() - self._start
        is_first, self._is_first = self._is_first, False
        if is_first and (not amount or elapsed < 2 * _SAMPLE_SECONDS):  # that was its start-up
            self._start = time.monotonic()
            return
        self._done += amount
        if elapsed < _SAMPLE_SECONDS or not self._done:
            return
        if (seconds := elapsed * self._left / self._done) >= max(LONG, 3 * self._reported):
            self._reported = seconds
            left = duration(seconds)
            _LOG.warning("%s will take another %s at its pace so far.", self._label, left)


@contextmanager
def progress_bar(label: str, total: float, *, shown: bool) -> Iterator[Callable[[float], None]]:
    """Show a bar if standard error is a terminal, and forecast long work in any case.

    Yield a function that takes the amount just done.
    """
    forecast = Forecast(label, total)
    if not (shown and sys.stderr.isatty()):
        yield forecast
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
    )
    console = Console(stderr=True)
    with progress.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=total)

        def advance(amount: float) -> None:
            bar.advance(task, amount)
            forecast(amount)

        yield advance
