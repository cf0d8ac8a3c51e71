"""Writes files so that a crash loses nothing, and keeps commands from overwriting a user's files.

A folder that a command writes into must be new, empty, or marked as that command's. In it, only
files that the command wrote and nobody has changed are replaced or removed. All others stay, and
one that is in the way stops the work.

A cache folder holds only files that can be made again, so no fault in it stops any work.
"""

import hashlib
import logging
import os
import re
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, TypeVar

PathLike = str | os.PathLike[str]
T = TypeVar("T")

LOCK = ".lock"
_VERSION = "format 2"
_CLUTTER = {".DS_Store", LOCK}
# Format 1 had no first line, and a report's listed bare names in place of checksums.
_ENTRY = re.compile(r"[0-9a-f]{64}|(figures/)?[a-z0-9-]+\.[a-z]+")
_BLOCK = 4096  # the least that a file takes on disk
_UNFINISHED = r"\.[0-9a-f]{32}\.partial"  # what a process that is killed in `atomic` leaves
_SAID: set[tuple[str, Path]] = set()


@contextmanager
def atomic(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file for writing, so that a crash leaves either the old content or the new."""
    target = Path(path)
    check_writable(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: PathLike, content: bytes) -> None:
    with atomic(path) as file:
        file.write(content)


def check_writable(target: Path) -> None:
    """Raise an error that names the cause if no file can be written at `target`."""
    if target.is_dir():
        raise ValueError(f"cannot write {target}: it is a folder")
    folder = next(parent for parent in target.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise ValueError(f"cannot write {target}: {folder} is not a writable folder")


def claim(folder: Path, marker: str) -> None:
    """Raise if the folder holds anything, unless it also holds `marker`."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file, not a folder")
    names = {path.name for path in folder.glob("*")} - _CLUTTER
    if names and marker not in names:
        raise ValueError(
            f"{folder} holds something else ({min(names)}); choose an empty or new folder"
        )


class OutputFolder:
    """A folder whose files are written as a set. Its marker file lists a checksum of each."""

    def __init__(self, folder: Path, marker: str) -> None:
        self.folder, self.marker = folder, folder / marker

    def check(self, names: Collection[str] = ()) -> dict[str, str]:
        """Raise if these files can't be written. Return the checksums of our files, by name."""
        claim(self.folder, self.marker.name)
        check_writable(self.marker)
        own = self._own_files()
        for name in sorted(names):
            path = self.folder / name
            if name not in own and os.path.lexists(path):
                raise ValueError(
                    f"{path} was not written by this command, or has been changed since; "
                    "move it, or choose another folder"
                )
            if path.parent != self.folder and path.parent.is_symlink():
                raise ValueError(f"{path.parent} is a link; remove it, or choose another folder")
            check_writable(path)
        return own

    def begin(self) -> None:
        """Mark a folder that has passed `check`, so that it can hold work in progress."""
        if not self.marker.exists():
            self._mark([])

    def replace(self, files: Mapping[str, bytes]) -> None:
        """Write `files` in place of the earlier set."""
        earlier = self.check(files)
        checksums = [_checksum(name, [content]) for name, content in files.items()]
        self._mark([*earlier.values(), *checksums])  # first, so that a crash leaves none unlisted
        for name, content in files.items():
            write_atomically(self.folder / name, content)
        for name in earlier.keys() - files.keys():
            (self.folder / name).unlink(missing_ok=True)
        self._mark(checksums)

    def _own_files(self) -> dict[str, str]:
        if not self.marker.exists():
            return {}
        entries = set(self.marker.read_text("ascii", "replace").splitlines()) - {_VERSION}
        if not all(map(_ENTRY.fullmatch, entries)):
            raise ValueError(
                f"{self.marker} is damaged or from a later release; choose an empty or new folder"
            )
        own = {}
        for path in self.folder.rglob("*"):
            if path.is_file() and not path.is_symlink():
                name = path.relative_to(self.folder).as_posix()
                with path.open("rb") as lines:
                    checksum = _checksum(name, lines)
                if checksum in entries or name in entries:
                    own[name] = checksum
        return own

    def _mark(self, checksums: Iterable[str]) -> None:
        text = "".join(f"{line}\n" for line in (_VERSION, *sorted(checksums)))
        write_atomically(self.marker, text.encode())


def _checksum(name: str, parts: Iterable[bytes]) -> str:
    digest = hashlib.sha256(ascii(name).encode())
    for part in parts:
        digest.update(part)
    return digest.hexdigest()


@dataclass(frozen=True)
class CacheFolder:
    """A folder of cached files, from which the least recently used are deleted past a limit.

    Only files whose names match `pattern` are counted and deleted. `holds` names them for users.
    """

    holds: str
    path: Path
    pattern: str
    limit: int  # bytes
    variable: str  # the environment variable that moves it

    def load(self, name: str, read: Callable[[BinaryIO], T]) -> T | None:
        """Return what `read` makes of a file, or `None` if it is missing or `read` fails."""
        path = self.path / name
        try:
            file = path.open("rb")
        except OSError:
            return None
        try:
            with file:
                content = read(file)
        except Exception:  # damaged bytes can raise anything
            self._say_once("A file is damaged", "It is being made again.")
            return None
        with suppress(OSError):
            os.utime(path)  # so that it is trimmed last
        return content

    def save(self, name: str, write: Callable[[BinaryIO], object]) -> None:
        """Write a file whole or not at all, and make room for it."""
        try:
            with atomic(self.path / name) as file:
                write(file)
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or "it is not writable"
            advice = f"Each process makes its own. Set {self.variable} to use another folder."
            self._say_once("Nothing can be saved", f"The cause: {reason}. {advice}")
        self._trim(keep=name)

    def size(self) -> int:
        """Return the bytes that the cached files take on disk."""
        return sum(size for _, size, _ in self._files())

    def _trim(self, keep: str) -> None:
        files = self._files()
        excess = sum(size for _, size, _ in files) - self.limit
        for _, size, name in sorted(files):
            if excess > 0 and name != keep:
                with suppress(OSError):
                    (self.path / name).unlink(missing_ok=True)
                    excess -= size

    def _files(self) -> list[tuple[float, int, str]]:
        """Return the last use, the size and the name of each file."""
        ours = re.compile(f"{self.pattern}|{_UNFINISHED}")
        files = []
        with suppress(OSError):
            for name in filter(ours.fullmatch, os.listdir(self.path)):
                with suppress(OSError):  # another process may be trimming too
                    status = (self.path / name).stat()
                    files.append((status.st_mtime, max(status.st_size, _BLOCK), name))
        return files

    def _say_once(self, fault: str, sequel: str) -> None:
        if (fault, self.path) not in _SAID:
            _SAID.add((fault, self.path))
            logging.getLogger(__name__).warning(
                "%s in the cache of %s, %s. %s", fault, self.holds, self.path, sequel
            )
