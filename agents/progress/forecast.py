"""Says that work will be long, before it starts or as soon as its pace shows it."""

import logging
import time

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
