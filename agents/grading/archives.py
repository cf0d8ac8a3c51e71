"""Unpacks a zip, within limits and never outside its folder."""

import zipfile
import zlib
from pathlib import Path, PureWindowsPath

from agents.grading.faults import MB, printable

_CLUTTER = {"__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini", "venv"}
_BOUNDED = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # the others inflate without limit in memory
_FAILURES = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError, OSError)


class ArchiveError(ValueError):
    """Its text follows the archive's name."""


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name in _CLUTTER


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def names_in(archive: Path) -> list[str]:
    try:
        with zipfile.ZipFile(archive) as opened:
            return opened.namelist()
    except _FAILURES:
        return []


def unpack(archive: Path, target: Path, most_files: int, most_bytes: int) -> None:
    """`zipfile` reads no more of a member than its stated size, and writes a link as a file."""
    try:
        with zipfile.ZipFile(archive) as opened:
            members = [each for each in opened.infolist() if _is_wanted(each)]
            if len(members) > most_files or sum(each.file_size for each in members) > most_bytes:
                limit = f"{most_files:,} files or {most_bytes // MB:,} MB"
                raise ArchiveError(f"is past the limit of {limit}, once unpacked")
            opened.extractall(target, members)
    except _FAILURES as error:
        cause = getattr(error, "strerror", None) or error
        raise ArchiveError(f"could not be unpacked: {printable(str(cause))}") from None


def _is_wanted(member: zipfile.ZipInfo) -> bool:
    member.filename = member.filename.replace("\\", "/")  # as some Windows programs write them
    name = PureWindowsPath(member.filename)
    if name.root or ".." in name.parts:
        raise ArchiveError(f"holds a path that leads out of its folder: {printable(str(name))}")
    if not name.parts or member.is_dir() or any(map(is_clutter, name.parts)):
        return False
    if member.flag_bits & 1:
        raise ArchiveError("has a password; zip it again without one")
    if member.compress_type not in _BOUNDED:
        raise ArchiveError("is compressed in an unusual way; zip it again with Deflate")
    return True
