"""Sorts what a class handed in into students' submissions, by course sites' names if any."""

import hashlib
import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from agents.grading.faults import MB, printable
from agents.grading.uploads import (
    ArchiveError,
    Upload,
    defines_act,
    is_clutter,
    is_code,
    is_zip,
    names_in,
    unpack,
)

_CANVAS = r"(?P<student>.+?)(?:_late)?_(?P<id>\d+)_(?P<order>\d+)_(?P<file>.+)"
_MOODLE = r"(?P<student>.+)_(?P<id>\d+)_assignsubmission_file_?(?P<file>.*)"
_BLACKBOARD = r".+?_(?P<id>[^_]+)_attempt_(?P<order>\d{4}(?:-\d\d){5})(?:_|(?=\.))(?P<file>.+)"
_REPEAT = re.compile(r"(?:-\d+| ?\(\d+\))+(?=\.\w+$)")  # from the site, or from a browser
MAX_SUBMISSIONS = 5000
MAX_CLASS_FILES = 50_000
MAX_CLASS_BYTES = 2000 * MB


class SiteName(NamedTuple):
    """The parts of a name that a course site gave to an upload.

    A later upload has a larger `order`. `file` is the name that the student gave it.
    """

    student: str
    id: str
    order: tuple[int, ...]
    file: str


def site_name(path: Path) -> SiteName | None:
    """Return the parts of a course site's file name, or `None` for any other name.

    >>> site_name(Path("lovelaceada_LATE_12345_678_my_agent-1.py"))
    SiteName(student='lovelaceada', id='12345', order=(678, 1), file='my_agent.py')
    """
    for pattern in (_MOODLE, _BLACKBOARD, _CANVAS):
        if match := re.fullmatch(pattern, path.name, re.IGNORECASE):
            parts = match.groupdict()
            numbers = [parts.get("order", ""), *_REPEAT.findall(parts["file"])]
            order = tuple(map(int, re.findall(r"\d+", " ".join(numbers))))
            file = _REPEAT.sub("", parts["file"])
            student = parts.get("student", parts["id"])
            return SiteName(student, parts["id"], order, path.name if file[:1] == "." else file)
    return None


class Submission(NamedTuple):
    """One student's uploads, earliest first. `id` is the student's at the course site."""

    uploads: tuple[Upload, ...]
    student: str
    page: str = ""
    id: str | None = None

    @property
    def name(self) -> str:
        if self.id is None:
            return self.uploads[0].shown
        return self.id if self.id == self.student else f"{self.student} ({self.id})"


class Skipped(NamedTuple):
    name: str
    reason: str


@contextmanager
def class_folder(source: Path) -> Iterator[Path]:
    """Yield the folder of submissions, which for a course site's zip is a temporary one."""
    if not is_zip(source):
        if not source.is_dir():
            raise ValueError(f"there is no folder of submissions {source}, and no such zip")
        yield source
        return
    with TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        (folder := Path(temporary, source.name)).mkdir()
        try:
            unpack(source, folder, MAX_CLASS_FILES, MAX_CLASS_BYTES)
        except ArchiveError as error:
            raise ValueError(f"{source} {error}") from None
        match list(folder.iterdir()):
            case [only] if only.is_dir() and not site_name(only):
                yield only
            case _:
                yield folder


def find_submissions(folder: Path) -> tuple[list[Submission], list[Skipped]]:
    """Return the folder's submissions, and its other entries with the reason to skip each."""
    paths = sorted(folder.absolute().iterdir())
    found = _from_a_site([path for path in paths if _is_usable(path)])
    taken = {upload.path for each in found for upload in each.uploads}
    reasons = {path: _why_skipped(path) for path in paths if path not in taken}
    found += [single_upload(path) for path, reason in reasons.items() if not reason]
    skipped = [Skipped(printable(path.name), why) for path, why in reasons.items() if why]
    if not found:
        first = "".join(f"; {name} is {why}" for name, why in skipped if name.endswith(".zip"))
        raise ValueError(f"{folder.name} holds no .py file, notebook or student's folder{first}")
    if len(found) > MAX_SUBMISSIONS:
        raise ValueError(
            f"{folder.name} holds {len(found):,} submissions, past the limit of {MAX_SUBMISSIONS:,}"
        )
    return _with_pages(sorted(found, key=lambda each: each.uploads[0].path)), skipped


def single_upload(path: Path) -> Submission:
    student = printable(path.name if path.is_dir() else path.stem)
    return Submission((Upload(path, path.name),), student)


def _from_a_site(paths: list[Path]) -> list[Submission]:
    """Return the uploads that a course site has named, gathered by student."""
    by_student = defaultdict(list)
    for path in paths:
        if name := site_name(path):
            by_student[name.student, name.id].append((name.order, Upload(path, name.file)))
    found = []
    for (student, number), uploads in by_student.items():
        uploads.sort()
        # Two agents with one upload's number are two people's, as in hw_1_2_ada.py, hw_1_2_bo.py.
        orders = [order for order, each in uploads if order and defines_act(each.path)]
        if len(set(orders)) == len(orders):
            in_order = tuple(each for _, each in uploads)
            found.append(Submission(in_order, printable(student), id=printable(number)))
    paths = [upload.path for each in found for upload in each.uploads]
    return found if any(is_code(path) or is_zip(path) or path.is_dir() for path in paths) else []


def _with_pages(found: list[Submission]) -> list[Submission]:
    """Return the submissions, each with a distinct file name for its feedback page."""
    pages = [_safe(each.student) + (f"-{_safe(each.id)}" if each.id else "") for each in found]
    taken = Counter(pages)
    submissions = []
    for each, page in zip(found, pages, strict=True):
        if taken[page] > 1 or not page:  # a hash, as a count would shift when late work comes in
            page += f"_{hashlib.sha256(os.fsencode(each.uploads[0].path.name)).hexdigest()[:10]}"
        submissions.append(each._replace(page=f"{page}.html"))
    return submissions


def _safe(name: str) -> str:
    """Return a name for any file system or link. It has no underscore, which marks a hash.

    >>> _safe("../Group Ü_7 (late)")
    'group-ü-7-late'
    """
    return "-".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).lower()))[:55]


def _is_usable(path: Path) -> bool:
    return not (is_clutter(path.name) or path.is_symlink()) and (path.is_dir() or path.is_file())


def _why_skipped(path: Path) -> str | None:
    if is_clutter(path.name):
        return "a hidden or system file"
    if path.is_symlink():
        return "a link; put a copy in its place"
    if path.is_dir() or (path.is_file() and path.suffix.lower() == ".py"):
        return None
    if not (is_zip(path) or (path.is_file() and is_code(path))):
        return "not a .py file, a notebook, a zip or a folder"
    for twin in (path.with_suffix(""), path.with_suffix(".py"), path.with_suffix(".zip")):
        if twin != path and (twin.is_dir() or (twin.suffix and twin.is_file())):
            return f"another form of {printable(twin.name)}, which is graded"
    if is_zip(path) and len(_students_in(path)) > 1:
        return "a whole class's download; give it in place of the folder"
    return None


def _students_in(archive: Path) -> set[str]:
    names = (site_name(Path(name.partition("/")[0])) for name in names_in(archive))
    return {name.id for name in names if name}
