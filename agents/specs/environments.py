"""Environment arguments in an experiment or assignment file that point to other files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bandit_gym.core.user_code import is_reference, split_file

_REFERRING = ("prior", "instances", "arms")


def code_files(arguments: Mapping[str, Any], folder: Path) -> list[Path]:
    return [folder / split_file(text)[0] for text in _references(arguments).values()]


def data_files(arguments: Mapping[str, Any], folder: Path) -> list[Path]:
    """A file is looked for in `folder` and, failing that, in the working folder."""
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
