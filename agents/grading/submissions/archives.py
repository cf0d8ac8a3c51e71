"""Unpacks zip and tar archives, within limits and never outside the target folder."""

import shutil
import tarfile
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from lzma import LZMAError
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from agents.grading.faults import MB, printable

_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_CLUTTER = {"__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini", "venv"}
_BOUNDED = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # the others inflate without limit in memory
_FAILURES = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    LZMAError,
    EOFError,
    NotImplementedError,
    UnicodeError,
    OSError,
)
_ENCRYPTED = 0x1  # flags of a zip's member
_MARKED_UTF_8 = 0x800
_MAX_TAR_BYTES = 2000 * MB  # to pass over a tar's member, all of it must be decompressed


class ArchiveError(ValueError):
    """An archive can't be unpacked. The message is written to follow the archive's name."""


class _Member(NamedTuple):
    name: Path
    size: int
    open: Callable[[], Any]


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name in _CLUTTER


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(_SUFFIXES) and path.is_file()


def stem_of(path: Path) -> str:
    """Return a name without its suffix, which for a tar archive may have two parts."""
    return path.stem.removesuffix(".tar")


def names_in(archive: Path) -> list[Path]:
    with suppress(ArchiveError), _members(archive) as members:
        return [each.name for each in members]
    return []


def unpack(archive: Path, target: Path, most_files: int, most_bytes: int) -> None:
    """Unpack an archive's files. If it is past a limit, raise before any is written."""
    with _members(archive) as members:
        wanted = []
        size = 0
        for member in members:
            wanted.append(member)
            size += member.size
            if len(wanted) > most_files or size > most_bytes:
                limit = f"{most_files:,} files or {most_bytes // MB:,} MB"
                raise ArchiveError(f"is past the limit of {limit}, once unpacked")
        for member in wanted:
            (path := target / member.name).parent.mkdir(parents=True, exist_ok=True)
            with member.open() as source, path.open("wb") as file:
                shutil.copyfileobj(source, file)


@contextmanager
def _members(archive: Path) -> Iterator[Iterator[_Member]]:
    try:
        if archive.suffix.lower() == ".zip":
            with zipfile.ZipFile(archive) as zipped:
                yield _zip_members(zipped)
        else:
            with tarfile.open(archive, encoding="utf-8") as tar:
                yield _tar_members(tar)
    except _FAILURES as error:
        cause = str(getattr(error, "strerror", None) or error).partition(":\n")[0]
        raise ArchiveError(f"could not be unpacked: {printable(cause)}") from None


def _zip_members(archive: zipfile.ZipFile) -> Iterator[_Member]:
    for member in archive.infolist():
        written = member.filename
        if not member.flag_bits & _MARKED_UTF_8:
            with suppress(UnicodeError):  # macOS writes UTF-8, and does not mark it
                written = written.encode("cp437").decode()
        if (name := _wanted_name(written)) is None:
            continue
        if member.flag_bits & _ENCRYPTED:
            raise ArchiveError("has a password; zip it again without one")
        if member.compress_type not in _BOUNDED:
            raise ArchiveError("is compressed in an unusual way; zip it again with Deflate")
        yield _Member(name, member.file_size, partial(archive.open, member))


def _tar_members(archive: tarfile.TarFile) -> Iterator[_Member]:
    for member in archive:
        if member.offset_data + member.size > _MAX_TAR_BYTES:
            raise ArchiveError(f"is past the limit of {_MAX_TAR_BYTES // MB:,} MB, once unpacked")
        if member.isfile() and (name := _wanted_name(member.name)):
            yield _Member(name, member.size, partial(archive.extractfile, member))


def _wanted_name(written: str) -> Path | None:
    """Return a file's path, or `None` for a folder or clutter. Raise for one that leads out."""
    name = PureWindowsPath(unicodedata.normalize("NFC", written))  # either slash parts folders
    if name.root or ".." in name.parts:
        raise ArchiveError(f"holds a path that leads out of its folder: {printable(str(name))}")
    if not name.parts or written.endswith(("/", "\\")) or any(map(is_clutter, name.parts)):
        return None
    return Path(*name.parts)
