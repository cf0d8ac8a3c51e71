"""Environment arguments in an experiment or assignment file that point into Python files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bandit_gym.core.user_code import is_reference, split_file

_REFERRING = ("prior", "instances", "arms")


def code_files(arguments: Mapping[str, Any], folder: Path) -> list[Path]:
    return [folder / split_file(text)[0] for text in _references(arguments).values()]


def located(arguments: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Return the arguments with their Python files found in `folder`, from any working folder."""
    found = {key: str(folder.absolute() / text) for key, text in _references(arguments).items()}
    return {**arguments, **found}


def _references(arguments: Mapping[str, Any]) -> dict[str, str]:
    return {key: arguments[key] for key in _REFERRING if is_reference(arguments.get(key))}
