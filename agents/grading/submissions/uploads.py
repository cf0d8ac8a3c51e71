"""Reads the files of one submission from its uploads, and copies them to a folder to run in."""

import re
import shutil
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from agents.grading.faults import MB, FaultError, Kind, printable
from agents.grading.submissions.archives import (
    ArchiveError,
    is_archive,
    is_clutter,
    names_in,
    unpack,
)
from agents.grading.worker.cells import NOTEBOOK

MAX_FILES = 1000
MAX_BYTES = 50 * MB
COPY_NUMBER = r"(?:-\d+| ?\(\d+\))"  # which Canvas or a browser adds to a name that is taken


class Upload(NamedTuple):
    """A file, a folder or an archive.

    Attributes:
        name: What its student called it.
        attempt: Which of the student's attempts it belongs to, counted from 0.
    """

    path: Path
    name: str
    attempt: int = 0

    @property
    def shown(self) -> str:
        return shown(self.path.name)


class File(NamedTuple):
    """A file of a submission.

    Attributes:
        upload: The place of its upload among the student's.
        is_packed: Whether it came in an archive.
        has_twin: Whether the same attempt has another file of this name, with other content.
    """

    content: bytes
    upload: int = 0
    attempt: int = 0
    is_packed: bool = False
    has_twin: bool = False


Files = dict[Path, File]  # by their paths within the submission


def shown(name: str) -> str:
    """Return a file's name as it should be printed. macOS stores ü as two characters."""
    return printable(unicodedata.normalize("NFC", name))


def is_code(path: Path) -> bool:
    return path.suffix.lower() in (".py", NOTEBOOK)


def without_copy_number(name: Path) -> Path:
    """Return the name that a file may have had before it was uploaded or downloaded again.

    >>> without_copy_number(Path("helpers (1)-2.py")).name
    'helpers.py'
    """
    return name.with_name(re.sub(rf"(?<=.){COPY_NUMBER}+(?=\.\w+$)", "", name.name))


def contents(uploads: Sequence[Upload]) -> Files:
    """Return the uploads' files.

    A later file replaces an earlier one of the same name. Within one attempt, a file that came by
    itself is kept over one from an archive.
    """
    files: Files = {}
    try:
        for number, upload in enumerate(uploads):
            for part in _read(upload.path, upload.name):
                for name, file in part.items():
                    new = file._replace(upload=number, attempt=upload.attempt)
                    files[name] = _kept(files.get(name), new)
                _check_size(len(files), sum(len(each.content) for each in files.values()))
    except PermissionError as error:
        name = Path(error.filename)
        message = f"{shown(name.name)} could not be read: {error.strerror}."
        raise FaultError(Kind.NO_AGENT, message) from None
    return files


def _kept(old: File | None, new: File) -> File:
    if old is None or old.attempt != new.attempt:
        return new
    kept = old if new.is_packed and not old.is_packed else new
    return kept._replace(has_twin=old.has_twin or old.content != new.content)


def _read(source: Path, name: str) -> Iterator[Files]:
    """Yield an upload's files, and then those of each archive of code that lies in its folder."""
    if is_archive(source):
        yield _unpacked(source, name)
    elif not source.is_dir():
        _check_size(1, source.stat().st_size)
        yield {Path(name): File(source.read_bytes())}
    else:
        paths = list(islice(_walk(source), MAX_FILES + 1))
        _check_size(len(paths), sum(path.stat().st_size for path in paths))
        yield {path.relative_to(source): File(path.read_bytes()) for path in paths}
        has_code = any(map(is_code, paths))
        for path in filter(is_archive, paths):
            if not has_code or (path.parent == source and any(map(is_code, names_in(path)))):
                yield _unpacked(path, path.name)


def _unpacked(archive: Path, name: str) -> Files:
    """Return an archive's files, without a folder that holds them all, unless that is a package."""
    with TemporaryDirectory() as temporary:
        try:
            unpack(archive, root := Path(temporary), MAX_FILES, MAX_BYTES)
        except ArchiveError as error:
            raise FaultError(Kind.NO_AGENT, f"{shown(name)} {error}.") from None
        match list(root.iterdir()):
            case [top] if top.is_dir() and top.name != "agents":
                root = root if (top / "__init__.py").exists() else top
        return {
            path.relative_to(root): File(path.read_bytes(), is_packed=True) for path in _walk(root)
        }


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
def working_copy(
    uploads: Sequence[Upload], users_folder: Path | None = None
) -> Iterator[tuple[Files, Path]]:
    """Yield the files and a folder that holds a copy, where no other student's can shadow them.

    The folder also gets the files in `users_folder`, which the agent may import or read.
    """
    with TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        files = contents(uploads)
        folder = Path(temporary)
        if users_folder is not None:
            _copy_files_beside(users_folder, folder, {name.name for name in files})
        _copy_out(files, folder)
        yield files, folder


def _copy_out(files: Files, target: Path) -> None:
    """Write the files. One that alone has a copy's number is also written without that number."""
    plain = {name: without_copy_number(name) for name in files}
    claims = Counter(plain.values())
    also = {plain[name]: file for name, file in files.items() if claims[plain[name]] == 1}
    also = {name: file for name, file in also.items() if not (target / name).exists()}
    for name, file in (also | files).items():
        try:
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            (target / name).write_bytes(file.content)
        except (FileExistsError, IsADirectoryError, NotADirectoryError):
            clash = f"{shown(name.parts[0])} is a file in one upload and a folder in another."
            raise FaultError(Kind.NO_AGENT, clash) from None


def _copy_files_beside(source: Path, target: Path, left_out: set[str]) -> None:
    """Copy a user's files, smallest first, so that checking a notebook overwrites none of them.

    Subfolders, and the files that are past a submission's limits, are linked.
    """
    paths = [each for each in source.iterdir() if each.exists() and each != target]
    size = 0
    for count, path in enumerate(sorted(paths, key=lambda each: each.stat().st_size)):
        if path.name in left_out or is_clutter(path.name):
            continue
        copy = target / path.name
        size += path.stat().st_size
        if path.is_file() and count < MAX_FILES and size <= MAX_BYTES:
            with suppress(PermissionError):
                shutil.copyfile(path, copy)
        else:
            copy.symlink_to(path)
