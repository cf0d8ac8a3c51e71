"""Reads the files of one submission, from folders and zips, and finds the agent's among them."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import NamedTuple

from agents.grading.faults import MB, FaultError, Kind, printable
from agents.grading.notebooks import NOTEBOOK

_CLUTTER = {"__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini", "venv"}
_BOUNDED = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # the others inflate without limit in memory
_FAILURES = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError, OSError)
MAX_FILES = 1000
MAX_BYTES = 50 * MB
_ACT = rb"def\s+act\b"
_ANY_AGENT = rb"def\s+(?:(?:act|allocate)(?:_many)?\b|index\(self, *arm)"


class ArchiveError(ValueError):
    """A zip can't be unpacked. The message is written to follow the zip's name."""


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
    """Unpack a zip within the limits, and never outside `target`.

    `zipfile` reads no more of a member than its stated size, and writes a link as a file.
    """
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
    """Return whether to unpack a member, or raise if the whole zip must be refused."""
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


class Upload(NamedTuple):
    """A file, a folder or a zip. `name` is what its student called it."""

    path: Path
    name: str

    @property
    def shown(self) -> str:
        return printable(self.path.name)


class File(NamedTuple):
    content: bytes
    upload: int  # its place among the uploads


Files = dict[Path, File]  # by their paths within the submission


def is_code(path: Path) -> bool:
    return path.suffix.lower() in (".py", NOTEBOOK)


def defines_act(path: Path) -> bool:
    with suppress(OSError):
        if path.suffix.lower() == ".py" and path.stat().st_size <= MAX_BYTES:
            return bool(re.search(_ACT, path.read_bytes()))
    return False


def contents(uploads: Sequence[Upload]) -> Files:
    """Return the uploads' files. A later one replaces an earlier one of the same name."""
    files: Files = {}
    try:
        for number, upload in enumerate(uploads):
            own = _read(upload.path, upload.name)
            files |= {name: File(content, number) for name, content in own.items()}
            _check_size(len(files), sum(len(each.content) for each in files.values()))
    except PermissionError as error:
        name = printable(Path(error.filename).name)
        raise FaultError(Kind.NO_AGENT, f"{name} could not be read: {error.strerror}.") from None
    return files


def _read(source: Path, name: str) -> dict[Path, bytes]:
    if is_zip(source):
        return _unzipped(source, name)
    if not source.is_dir():
        _check_size(1, source.stat().st_size)
        return {Path(name): source.read_bytes()}
    paths = list(islice(_walk(source), MAX_FILES + 1))
    _check_size(len(paths), sum(path.stat().st_size for path in paths))
    if len(zips := [*filter(is_zip, paths)]) == 1 and not any(map(is_code, paths)):
        return _unzipped(zips[0], zips[0].name)
    return {path.relative_to(source): path.read_bytes() for path in paths}


def _unzipped(archive: Path, name: str) -> dict[Path, bytes]:
    """Return a zip's files, without a folder that holds them all. An inner zip stays packed."""
    with TemporaryDirectory() as temporary:
        try:
            unpack(archive, root := Path(temporary), MAX_FILES, MAX_BYTES)
        except ArchiveError as error:
            raise FaultError(Kind.NO_AGENT, f"{printable(name)} {error}.") from None
        if len(top := list(root.iterdir())) == 1 and top[0].is_dir():
            root = top[0]
        return {path.relative_to(root): path.read_bytes() for path in _walk(root)}


def _check_size(files: int, size: int) -> None:
    if files > MAX_FILES or size > MAX_BYTES:
        limit = f"{MAX_FILES:,} files or {MAX_BYTES // MB} MB"
        raise FaultError(Kind.NO_AGENT, f"The submission is past the limit of {limit}.")


def _walk(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if is_clutter(path.name) or path.is_symlink():
            continue
        if path.is_dir():
            yield from _walk(path)
        elif path.is_file():
            yield path


@contextmanager
def working_copy(uploads: Sequence[Upload], *, in_place: bool) -> Iterator[tuple[Files, Path]]:
    """Yield the files and a folder that holds a copy, where no other student's can shadow them.

    With `in_place`, a lone script or notebook stays where it lies, with the modules beside it.
    """
    if in_place and is_code(lone := uploads[0].path) and lone.is_file():
        yield {Path(lone.name): File(b"", 0)}, lone.absolute().parent
        return
    with TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        _copy_out(files := contents(uploads), folder := Path(temporary))
        yield files, folder


def _copy_out(files: Files, target: Path) -> None:
    for name, file in files.items():
        try:
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            (target / name).write_bytes(file.content)
        except (FileExistsError, IsADirectoryError, NotADirectoryError):
            clash = f"{printable(name.parts[0])} is a file in one upload and a folder in another."
            raise FaultError(Kind.NO_AGENT, clash) from None


def find_agent_file(files: Files, wanted: str | None, kind: str | None, methods: set[str]) -> Path:
    """Return the file that most likely holds the agent, or raise if several are as likely.

    `wanted` and `kind` name the file and the class. `methods` are those that an adapter calls.
    """
    own = rf"def\s+(?:{'|'.join(methods)})\b".encode() if methods else _ANY_AGENT

    def rank(name: Path) -> tuple[int, ...]:
        content, upload = files[name]
        return (
            bool(wanted and name.stem.lower() == Path(wanted).stem.lower()),
            bool(kind and re.search(rf"class\s+{kind}\b".encode(), content)),
            bool(re.search(own, content)),
            upload,
            bool(re.search(_ACT, content)),
            name.suffix.lower() == ".py",
            b"class " in content,
        )

    if not (ranks := {name: rank(name) for name in files if is_code(name)}):
        held = _names(list(files))
        raise FaultError(Kind.NO_AGENT, f"There is no .py file and no notebook. It holds: {held}.")
    top = max(ranks.values())
    if len(likely := [name for name in ranks if ranks[name] == top]) > 1:
        fix = f"Call exactly one {wanted}." if wanted else "Keep the agent in exactly one file."
        raise FaultError(Kind.NO_AGENT, f"The agent could be in any of {_names(likely)}. {fix}")
    return likely[0]


def _names(files: list[Path]) -> str:
    return ", ".join(printable(file.name) for file in files[:10]) or "nothing"
