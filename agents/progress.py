"""Lines of progress for work that nobody asked for by name, and that is usually quick.

Says that work will be long, before it starts or as soon as its pace shows it.

A progress bar on standard error, shown only on a terminal. Long work says so anywhere.
"""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

QUIET_SECONDS = 1.5
_SECONDS_BETWEEN_LINES = 10


@contextmanager
def slow_work(label: str, total: float, *, note: str = "") -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the amount just done. The first line ends with `note`.

    These are notices and not a bar, so they reach a log or a notebook, and pass above any bar.
    """
    say, start = logging.getLogger(__name__).warning, monotonic()
    done, due, has_spoken = 0.0, start + QUIET_SECONDS, False

    def advance(amount: float) -> None:
        nonlocal done, due, has_spoken
        done, now = done + amount, monotonic()
        if now >= due:
            percent = min(int(100 * done / total), 99)  # the total may be an estimate
            line = f"{label}: {percent}% after {now - start:.0f} s."
            say(line if has_spoken else f"{line} {note}".rstrip())
            due, has_spoken = now + _SECONDS_BETWEEN_LINES, True

    yield advance
    if has_spoken:
        say(f"{label}: done in {monotonic() - start:.0f} s.")


LONG = 15 * 60  # seconds
_WATCHED = 60  # seconds of work from which its pace is taken
_LOG = logging.getLogger(__name__)


def duration(seconds: float) -> str:
    """
    >>> duration(1000), duration(9000), duration(1e6)
    ('17 minutes', '2.5 hours', '12 days')
    """
    for unit, length in (("days", 86_400), ("hours", 3600)):
        if seconds >= 2 * length:
            return f"{float(f'{seconds / length:.2g}'):,g} {unit}"
    return f"{seconds / 60:.0f} minutes"


def announce(label: str, least_seconds: float) -> None:
    if least_seconds >= LONG:
        _LOG.warning("%s will take %s or more.", label, duration(least_seconds))


class Forecast:
    """Call it with each amount done. It speaks again only if the time left has trebled."""

    def __init__(self, label: str, total: float) -> None:
        self._label, self._left, self._said = label, total, 0.0
        self._start, self._done, self._is_first = time.monotonic(), 0.0, True

    def __call__(self, amount: float) -> None:
        self._left -= amount
        elapsed, is_first, self._is_first = time.monotonic() - self._start, self._is_first, False
        if is_first and elapsed < 2 * _WATCHED:  # it may have been slow only to start up
            self._start = time.monotonic()
            return
        self._done += amount
        if elapsed < _WATCHED or not self._done:
            return
        if (seconds := elapsed * self._left / self._done) >= max(LONG, 3 * self._said):
            self._said, left = seconds, duration(seconds)
            _LOG.warning("%s will take another %s at its pace so far.", self._label, left)


@contextmanager
def progress_bar(label: str, total: float, *, shown: bool) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the amount just done."""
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
