"""Sorts a folder's entries into submissions and the rest, and copies one out to be run."""

import hashlib
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from agents.classroom.faults import MB, FaultError, Kind, printable

MAX_SUBMISSIONS = 5000
MAX_FILES = 1000
MAX_BYTES = 50 * MB
_CLUTTER = {"__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini", "venv"}


class Submission(NamedTuple):
    path: Path
    student: str
    page: str


class Skipped(NamedTuple):
    name: str
    reason: str


def find_submissions(folder: Path) -> tuple[list[Submission], list[Skipped]]:
    if not folder.is_dir():
        raise ValueError(f"there is no folder of submissions {folder}")
    reasons = {path: _why_skipped(path) for path in sorted(folder.absolute().iterdir())}
    students = {
        path: printable(path.name if path.is_dir() else path.stem)
        for path, reason in reasons.items()
        if not reason
    }
    if not students:
        raise ValueError(f"{folder} holds no .py file and no student's folder")
    if len(students) > MAX_SUBMISSIONS:
        raise ValueError(
            f"{folder} holds {len(students):,} submissions, past the limit of {MAX_SUBMISSIONS:,}"
        )
    taken = Counter(map(_safe, students.values()))
    submissions = []
    for path, student in students.items():
        page = _safe(student)
        if taken[page] > 1 or not page:  # a hash, as a count would shift when late work comes in
            page += f"_{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:10]}"
        submissions.append(Submission(path, student, f"{page}.html"))
    return submissions, [Skipped(printable(p.name), why) for p, why in reasons.items() if why]


def _safe(name: str) -> str:
    """Return a name for any file system or link. It has no underscore, which marks a hash.

    >>> _safe("../Group Ü_7 (late)")
    'group-ü-7-late'
    """
    return "-".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).lower()))[:55]


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name in _CLUTTER


def _why_skipped(path: Path) -> str | None:
    if _is_clutter(path.name):
        return "a hidden or system file"
    if path.is_symlink():
        return "a link; put a copy in its place"
    if path.is_dir() or (path.is_file() and path.suffix.lower() == ".py"):
        return None
    if path.suffix.lower() == ".zip":
        return "an archive; unpack it into a folder"
    return "not a .py file or a folder"


def contents(source: Path) -> dict[Path, bytes]:
    """Return the files that are played, by their paths within the submission."""
    root = source if source.is_dir() else source.parent
    try:
        files = list(islice(_walk(source), MAX_FILES + 1)) if source.is_dir() else [source]
        if len(files) > MAX_FILES or sum(file.stat().st_size for file in files) > MAX_BYTES:
            limit = f"{MAX_FILES:,} files or {MAX_BYTES // MB} MB"
            raise FaultError(Kind.NO_AGENT, f"The submission is past the limit of {limit}.")
        return {file.relative_to(root): file.read_bytes() for file in files}
    except PermissionError as error:
        name = printable(Path(error.filename).name)
        raise FaultError(Kind.NO_AGENT, f"{name} could not be read: {error.strerror}.") from None


def copy_out(source: Path, target: Path, agent_file: str | None) -> Path:
    """Return the agent's file in a copy, where no other student's file can shadow an import."""
    copies = {target / name: content for name, content in contents(source).items()}
    for copy, content in copies.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(content)
    return _agent_among(list(copies), agent_file)


def _walk(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if _is_clutter(path.name) or path.is_symlink():
            continue
        if path.is_dir():
            yield from _walk(path)
        elif path.is_file():
            yield path


def _agent_among(files: list[Path], wanted: str | None) -> Path:
    code = [file for file in files if file.suffix.lower() == ".py"]
    if not code:
        raise FaultError(Kind.NO_AGENT, f"The folder has no .py file. It holds: {_names(files)}.")
    named = [file for file in code if file.name.lower() == (wanted or "").lower()]
    likely = named or [file for file in code if re.search(rb"def\s+act\b", file.read_bytes())]
    if len(likely := likely or code) > 1:
        fix = f"Call exactly one {wanted}." if wanted else "Define act in exactly one file."
        raise FaultError(Kind.NO_AGENT, f"The agent could be in any of {_names(likely)}. {fix}")
    return likely[0]


def _names(files: list[Path]) -> str:
    return ", ".join(printable(file.name) for file in files[:10]) or "nothing"
