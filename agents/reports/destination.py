"""The report's folder. A list kept in it tells the report's files from anyone else's."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from agents.files.writing import atomic, check_writable

LIST, FIGURES = ".bandit-gym-report", "figures"
_OWN_NAME = re.compile(rf"({FIGURES}/)?[a-z0-9-]+\.(csv|html|md|pdf|tex)")


def slug(label: str) -> str:
    """Return a part of a file name that is safe everywhere. Different labels may share one.

    >>> slug("../Close arms (gap=3.5)")
    'close-arms-gap-3-5'
    """
    return "-".join(re.findall("[a-z0-9]+", label.lower()))[:48].rstrip("-")


def check_folder(folder: Path) -> set[str]:
    """Refuse a folder that can't take a report. Return the files of the report that it holds."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file; a report needs a folder")
    check_writable(folder / LIST)
    if not (folder / LIST).exists():
        if names := {path.name for path in folder.glob("*")} - {".DS_Store"}:
            raise ValueError(
                f"{folder} holds something else ({min(names)}); choose an empty or new folder"
            )
        return set()
    own = (folder / LIST).read_text("ascii", "replace").splitlines()
    if not all(map(_OWN_NAME.fullmatch, own)):
        raise ValueError(f"{folder / LIST} is damaged; choose an empty or new folder")
    if (folder / FIGURES).is_symlink():
        raise ValueError(f"{folder / FIGURES} is a link; remove it, or choose another folder")
    return set(own)


def replace(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write `files` in place of the earlier report's."""
    earlier = check_folder(folder)
    for name in sorted(files):
        if name not in earlier and os.path.lexists(folder / name):
            raise ValueError(f"{folder / name} is not from a report; move it, or write elsewhere")
        check_writable(folder / name)
    _record(folder, {*earlier, *files})  # first, so that a crash leaves no file unlisted
    for name, content in files.items():
        with atomic(folder / name) as file:
            file.write(content)
    for name in earlier - files.keys():
        (folder / name).unlink(missing_ok=True)
    _record(folder, files)


def _record(folder: Path, names: Iterable[str]) -> None:
    with atomic(folder / LIST) as file:
        file.write("".join(f"{name}\n" for name in sorted(names)).encode())
