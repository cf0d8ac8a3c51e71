"""Loads a user's own code, and marks its errors: the only ones whose traceback is shown."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from traceback import walk_tb
from types import ModuleType
from typing import Any

from bandit_gym.core import checks as check
from bandit_gym.core.user_modules import run_module

_NOTE = "This error was raised by your own code."
_REFERENCE = re.compile(r".+\.py(:\w+)?")


def blame(error: BaseException) -> None:
    """Mark an error as raised by the user's code, so that its traceback is shown."""
    if any(
        frame.f_code.co_filename == "<dynamic-code>" for frame, _ in walk_tb(error.__traceback__)
    ):
        error.add_note("Run with one worker to see your source lines.")
    error.add_note(_NOTE)  # notes survive the trip from a worker process


def is_blamed(error: BaseException) -> bool:
    return _NOTE in getattr(error, "__notes__", ())


@contextmanager
def users_code() -> Iterator[None]:
    """Blame the user's code for any error that is raised meanwhile."""
    try:
        yield
    except Exception as error:
        blame(error)
        raise


def run_file(path: Path) -> ModuleType:
    """Run the file, and return it as a module. It may import the modules beside it."""
    with users_code():
        return run_module(path)


def split_file(source: str) -> tuple[str, str | None]:
    """Split `file.py:name` into the file and the name, if there is one."""
    stem, _, name = source.rpartition(".py")
    return f"{stem}.py", name.removeprefix(":") or None


def is_reference(value: Any) -> bool:
    """Return whether `value` is text that points into a Python file."""
    return isinstance(value, str) and bool(_REFERENCE.fullmatch(value))


def dereference(argument: str, value: Any) -> Any:
    """Return what `file.py:name` stands for. Any other value stands for itself."""
    if not is_reference(value):
        return value
    file, name = split_file(value)
    if not Path(file).is_file():
        raise ValueError(f"{argument}={value}: there is no file {file}")
    found = vars(run_file(Path(file)))
    if name is None or name not in found:
        names = (
            key for key, each in found.items() if key[0] != "_" and type(each) is not ModuleType
        )
        fault = f"has no {name!r}" if name else f"needs a name, as in {file}:name"
        raise ValueError(f"{argument}={value}: {file} {fault}. {check.nearest(name, names)}")
    return found[name]


def is_frozen_distribution(value: Any) -> bool:
    return hasattr(value, "dist") and hasattr(value, "rvs")


def name_of(value: Any) -> str | None:
    """Return a name for a function or a frozen SciPy distribution, whose repr is an address."""
    if is_frozen_distribution(value):
        given = [*map(str, value.args), *(f"{key}={each}" for key, each in value.kwds.items())]
        return f"{value.dist.name}({', '.join(given)})"
    if isinstance(value, partial):
        return name_of(value.func)
    return getattr(value, "__name__", type(value).__name__) if callable(value) else None
