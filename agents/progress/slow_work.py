"""Lines of progress for work that nobody asked for by name, and that is usually quick."""

import logging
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
