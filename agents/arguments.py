"""Reads arguments written as text, such as `c=2` or `gap=0:10:0.5`, and finds their files."""

import ast
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

from agents.engine.api import MAX_POINTS
from bandit_gym.core import checks as check
from bandit_gym.core.user_code import is_reference, split_file

_NEXT_KEY = re.compile(r",(?=\s*[A-Za-z_]\w*\s*=)")
_QUOTED_DRIVE_PATH = re.compile(r"""(["'])[A-Za-z]:\\(?!\\).*?\1""")
_NAMES_A_FILE = re.compile(r"\.py:|:[\\/]")
_REFERRING = ("prior", "instances", "arms")  # the arguments that take file.py:name
_WORDS = {"true": True, "false": False, "none": None, "null": None}


def parse_value(text: str) -> Any:
    """Read a Python literal, a fraction, inf, true or false. Anything else is text.

    In a quoted path that starts with a drive letter, a backslash starts no escape.

    >>> [parse_value(text) for text in ("[1, 2]", "1/4", "inf", "true", "laplace")]
    [[1, 2], 0.25, inf, True, 'laplace']
    """
    text = text.strip()
    with suppress(ValueError, SyntaxError, TypeError):
        return ast.literal_eval(_QUOTED_DRIVE_PATH.sub(_escaped, text))
    with suppress(ValueError, ZeroDivisionError):
        return float(Fraction(text) if "/" in text else text)
    return _WORDS.get(text.lower(), text)


def _escaped(path: re.Match[str]) -> str:
    return path[0].replace("\\", "\\\\")


def parse_arguments(texts: Iterable[str]) -> dict[str, Any]:
    """Read texts of the form `key=value,key=value`."""
    arguments: dict[str, Any] = {}
    for pair in (pair for text in texts for pair in _NEXT_KEY.split(text)):
        key, equals, value = pair.partition("=")
        key = key.strip().replace("-", "_")
        if not equals or not key.isidentifier():
            raise ValueError(f"an argument must be written key=value; got {pair!r}")
        if key in arguments:
            raise ValueError(f"the argument {key} is given twice")
        arguments[key] = parse_value(value)
    return arguments


def parse_grid(text: str) -> tuple[str, list[Any]]:
    """Read `key=a,b,c`, or `key=first:last:step`.

    >>> parse_grid("gap=0:0.3:0.1"), parse_grid("family=gamma,laplace")
    (('gap', [0.0, 0.1, 0.2, 0.3]), ('family', ['gamma', 'laplace']))
    """
    arguments = parse_arguments([text])
    if len(arguments) > 1:
        raise ValueError(f"a sweep is over one argument; got {', '.join(arguments)}")
    ((key, value),) = arguments.items()
    if not isinstance(value, str):
        return key, check.items(key, value, low=1) if isinstance(value, list | tuple) else [value]
    if ":" not in value or _NAMES_A_FILE.search(value):
        return key, [parse_value(part) for part in value.split(",")]
    ends = [parse_value(part) for part in value.split(":")]
    if len(ends) != 3:
        raise ValueError(check.wrong(f"the range of {key}", value, "first:last:step"))
    first = check.number(f"the first {key}", ends[0])
    last = check.number(f"the last {key}", ends[1], low=first)
    count = int((last - first) / check.positive(f"the step of {key}", ends[2]) + 1e-9) + 1
    check.integer("the number of grid points", count, low=1, high=MAX_POINTS)
    return key, [round(ends[0] + i * ends[2], 12) for i in range(count)]


def code_files(arguments: Mapping[str, Any], folder: Path) -> list[Path]:
    """Return the Python files that an environment's arguments name."""
    return [folder / split_file(text)[0] for text in _references(arguments).values()]


def data_files(arguments: Mapping[str, Any], folder: Path) -> list[Path]:
    """Return the files that `data` names, from `folder` or else from the working folder."""
    if isinstance(data := arguments.get("data", {}), dict):
        return []
    paths = [Path(str(name)) for name in (data if isinstance(data, list) else [data])]
    return [
        each if each.exists() and not (folder / each).exists() else folder / each for each in paths
    ]


def located(arguments: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Return the arguments with their files found in `folder`, from any working folder."""
    found: dict[str, Any] = {
        key: str(folder.absolute() / text) for key, text in _references(arguments).items()
    }
    if data := data_files(arguments, folder):
        found["data"] = list(map(str, data))
    return {**arguments, **found}


def _references(arguments: Mapping[str, Any]) -> dict[str, str]:
    return {key: arguments[key] for key in _REFERRING if is_reference(arguments.get(key))}
