"""Caches files that can be made again, so that no fault in the cache need stop any work."""

import logging
import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, TypeVar

from agents.files.writing import atomic

T = TypeVar("T")

_BLOCK = 4096  # the least that a file takes on disk
_UNFINISHED = r"\.[0-9a-f]{32}\.partial"  # what a process that is killed in `atomic` leaves
_SAID: set[tuple[str, Path]] = set()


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
