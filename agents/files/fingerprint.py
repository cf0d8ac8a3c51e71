"""Identifies stored work, by digests of values, of a user's code and of the running software."""

import ast
import hashlib
import json
import platform
import sys
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np

from bandit_gym.core.user_modules import OURS, is_library, sources_of

PACKAGE = "bandit-gym-suite"
_LIBRARIES = (PACKAGE, "gymnasium", "numba", "numpy", "scipy")


def digest(*parts: object) -> str:
    """Return 32 hexadecimal digits that identify the parts.

    A part is anything that JSON can hold, with bytes and arrays at any depth. The order of a dict's
    keys does not count. Any other value, such as a date or a path, counts by its `repr`.
    """
    text = json.dumps(parts, sort_keys=True, default=_as_json)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _as_json(value: object) -> object:
    if isinstance(value, bytes):
        return {"bytes": hashlib.sha256(value).hexdigest()}
    if isinstance(value, np.ndarray):
        content = value.tolist() if value.dtype.hasobject else value.tobytes()
        return {"array": content, "dtype": value.dtype.str, "shape": value.shape}
    return value.item() if isinstance(value, np.generic) else {"repr": repr(value)}


def file_digest(path: Path) -> str:
    """Return the SHA-256 of a file's content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def source_digest(path: Path) -> str:
    """Return a digest of a Python file and of the files beside it that it imports.

    Comments, docstrings, layout and the folder's location do not count.
    """
    return sources_digest(whole := path.resolve(), sources_of(whole))


def sources_digest(path: Path, sources: Mapping[Path, bytes]) -> str:
    """Return the `source_digest` of a file, from the sources as they were when it was loaded."""
    return digest(
        {
            file.relative_to(path.parent).as_posix(): _without_comments(source)
            for file, source in sources.items()
        }
    )


def _without_comments(source: bytes) -> str | bytes:
    try:
        tree = ast.parse(source)
        for node in ast.walk(tree):
            if isinstance(body := getattr(node, "body", None), list):
                body[:] = [statement for statement in body if not _does_nothing(statement)]
        return ast.unparse(tree)
    except (SyntaxError, ValueError, RecursionError):
        return source


def _does_nothing(statement: ast.stmt) -> bool:
    is_constant = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_constant or isinstance(statement, ast.Pass)


@cache
def versions() -> dict[str, str]:
    """Return the versions of Python, of this package and of the libraries that runs depend on."""
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}


def software_digest() -> str:
    """Return a digest of this package, of what is installed, and of every other loaded module.

    So it changes when a module that is not installed is imported, as well as when one is edited.
    """
    files = {
        Path(file)
        for name, module in list(sys.modules.items())
        if (top := name.partition(".")[0]) not in OURS - {"__main__"} and not _is_installed(top)
        if isinstance(file := getattr(module, "__dict__", {}).get("__file__"), str)
    }
    others = sorted(file_digest(file) for file in files if file.is_file())
    return digest(versions(), package_digest(), installed(), others)


def installed() -> list[str]:
    """Return the name and version of each installed distribution."""
    return sorted({each.name for entry in sys.path for each in Path(entry).glob("*.dist-info")})


_is_installed = cache(is_library)


@cache
def package_digest() -> str:
    """Return a digest of this package's own code and shipped weights."""
    folders = (Path(sys.modules[name].__path__[0]) for name in ("agents", "bandit_gym"))
    files = sorted(file for folder in folders for file in folder.rglob("*"))
    return digest([file_digest(file) for file in files if file.suffix in (".py", ".npz")])
