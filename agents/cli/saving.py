"""Saves what took long to make, even if its place can no longer be written."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import gettempdir
from uuid import uuid4


def save(target: Path, write: Callable[[Path], object]) -> None:
    """If `target` can't be written, the error names a copy in the temporary folder."""
    try:
        write(target)
    except (OSError, ValueError) as error:
        spare = Path(gettempdir(), f"bandit-gym-{uuid4().hex[:12]}", target.name)
        with suppress(OSError, ValueError):
            write(spare)
            error.add_note(f"(Saved {spare} in place of {target}.)")
        raise
