"""Says that work will be long, before it starts or as soon as its pace shows it."""

import logging
import time

LONG = 15 * 60  # seconds
_WATCHED = 60  # seconds of work from which its pace is taken


def duration(seconds: float) -> str:
    """
    >>> duration(1000), duration(9000), duration(1e6)
    ('17 minutes', '2.5 hours', '12 days')
    """
    for unit, length in (("days", 86_400), ("hours", 3600)):
        if seconds >= 2 * length:
            return f"{float(f'{seconds / length:.2g}'):,g} {unit}"
    return f"{seconds / 60:.0f} minutes"


class Forecast:
    """Call it with each amount done. `seconds` is what the whole is expected to take, or 0."""

    def __init__(self, label: str, total: float, seconds: float) -> None:
        self._label, self._left, self._said = label, total, 0.0
        self._start, self._done = time.monotonic(), -1.0
        self._say(seconds, "will take {} or more")

    def __call__(self, amount: float) -> None:
        self._left -= amount
        elapsed = time.monotonic() - self._start
        if self._done < 0 and elapsed < 2 * _WATCHED:  # the first holds the time to start up
            self._start, self._done = time.monotonic(), 0.0
            return
        self._done = max(self._done, 0) + amount
        if elapsed >= _WATCHED and self._done:
            self._say(elapsed * self._left / self._done, "will take another {} at its pace so far")

    def _say(self, seconds: float, words: str) -> None:
        if seconds >= max(LONG, 3 * self._said):
            self._said = seconds
            logging.getLogger(__name__).warning(
                "%s %s.", self._label, words.format(duration(seconds))
            )
