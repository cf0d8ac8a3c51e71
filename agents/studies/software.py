"""The software that plays: its versions for the record, and a fingerprint of all of its code."""

import platform
import sys
from functools import cache
from importlib.metadata import version
from pathlib import Path

from agents.studies.identity import file_key, key_of
from bandit_gym.core.user_modules import OURS, is_library

PACKAGE = "bandit-gym-suite"
_LIBRARIES = (PACKAGE, "gymnasium", "numba", "numpy", "scipy")


@cache
def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}


def fingerprint() -> str:
    """It covers this package, what is installed, and the modules loaded from anywhere else."""
    installed = {each.name for entry in sys.path for each in Path(entry).glob("*.dist-info")}
    files = {
        Path(file)
        for name, module in list(sys.modules.items())
        if (top := name.partition(".")[0]) not in OURS - {"__main__"} and not _is_installed(top)
        if isinstance(file := getattr(module, "__dict__", {}).get("__file__"), str)
    }
    others = sorted(file_key(file) for file in files if file.is_file())
    return key_of(versions(), _own_code(), sorted(installed), others)


_is_installed = cache(is_library)


@cache
def _own_code() -> list[str]:
    folders = (Path(sys.modules[name].__path__[0]) for name in ("agents", "bandit_gym"))
    files = sorted(file for folder in folders for file in folder.rglob("*"))
    return [file_key(file) for file in files if file.suffix in (".py", ".npz")]
