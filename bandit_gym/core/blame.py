"""Marks errors raised by a user's own code: the only ones whose traceback the command shows."""

from collections.abc import Iterator
from contextlib import contextmanager
from traceback import walk_tb

_NOTE = "This error was raised by the agent's own code."


def blame(error: BaseException) -> None:
    if any(
        frame.f_code.co_filename == "<dynamic-code>" for frame, _ in walk_tb(error.__traceback__)
    ):
        error.add_note("Run with one worker to see the agent's source lines.")
    error.add_note(_NOTE)  # notes survive the trip from a worker process


def is_blamed(error: BaseException) -> bool:
    return _NOTE in getattr(error, "__notes__", ())


@contextmanager
def users_code() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        blame(error)
        raise
