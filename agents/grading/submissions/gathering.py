"""Sorts what a class handed in into students' submissions, and says where the owner is unclear."""

import hashlib
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from agents.grading.faults import MB, Fault, Kind
from agents.grading.request import AGENT
from agents.grading.submissions.archives import (
    ArchiveError,
    is_archive,
    is_clutter,
    names_in,
    stem_of,
    unpack,
)
from agents.grading.submissions.sites import (
    CANVAS,
    GRADESCOPE_LIST,
    NO_SITE,
    SITES_OWN_FILES,
    SiteUpload,
    Student,
    students_named_in,
    uploads_by_student,
)
from agents.grading.submissions.uploads import Upload, is_code, shown, without_copy_number

MAX_SUBMISSIONS = 5000
MAX_CLASS_FILES = 50_000
MAX_CLASS_BYTES = 2000 * MB


class Submission(NamedTuple):
    """One student's uploads, earliest first, and any doubts on whose they are or which count."""

    uploads: tuple[Upload, ...]
    student: Student
    page: str = ""
    doubts: tuple[Fault, ...] = ()

    @property
    def name(self) -> str:
        name, id, site, _ = self.student
        if site == NO_SITE:
            return self.uploads[0].shown
        return name if id in ("", name) else f"{name} ({id})"


class Skipped(NamedTuple):
    name: str
    reason: str


@contextmanager
def class_folder(source: Path) -> Iterator[Path]:
    """Yield the folder of submissions, which for a course site's archive is a temporary one."""
    if not is_archive(source):
        if not source.is_dir():
            raise ValueError(f"there is no folder of submissions {source}, and no such archive")
        exports = list(source.glob(f"*/{GRADESCOPE_LIST}"))
        yield exports[0].parent if len(exports) == 1 else source
        return
    with TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        (folder := Path(temporary, source.name)).mkdir()
        try:
            unpack(source, folder, MAX_CLASS_FILES, MAX_CLASS_BYTES)
        except ArchiveError as error:
            raise ValueError(f"{source} {error}") from None
        match list(folder.iterdir()):
            case [only] if only.is_dir() and not students_named_in([Path(only.name)]):
                yield only
            case _:
                yield folder


def find_submissions(
    folder: Path, site: str | None = None
) -> tuple[list[Submission], list[Skipped]]:
    """Return the folder's submissions, and its other entries with the reason to skip each."""
    paths = sorted(folder.absolute().iterdir())
    found = _from_a_site([path for path in paths if _is_usable(path)], site)
    if not found and site not in (None, NO_SITE):
        raise ValueError(
            f"no file in {folder.name} is named as {str(site).capitalize()} names them; give "
            f"the site's own download, or --site {NO_SITE}"
        )
    taken = {upload.path.name for each in found for upload in each.uploads}
    taken.update(SITES_OWN_FILES.get(each.student.site, "") for each in found)
    reasons = {path: _why_skipped(path) for path in paths if path.name not in taken}
    doubts: tuple[Fault, ...] = ()
    if site not in (None, NO_SITE) or any(each.student.site == "gradescope" for each in found):
        doubts = (Fault(Kind.UNCLEAR_STUDENT, "The course site names no student for this work."),)
    found += [single_upload(path, doubts) for path, reason in reasons.items() if not reason]
    skipped = [Skipped(shown(path.name), why) for path, why in reasons.items() if why]
    if not found:
        first = "".join(
            f"; {shown(path.name)} is {reasons[path]}" for path in filter(is_archive, paths)
        )
        raise ValueError(f"{folder.name} holds no .py file, notebook or student's folder{first}")
    if len(found) > MAX_SUBMISSIONS:
        raise ValueError(
            f"{folder.name} holds {len(found):,} submissions, past the limit of {MAX_SUBMISSIONS:,}"
        )
    return _with_pages(sorted(found, key=lambda each: each.uploads[0].path)), skipped


def single_upload(path: Path, doubts: tuple[Fault, ...] = ()) -> Submission:
    student = Student(shown(path.name if path.is_dir() else stem_of(path)))
    return Submission((Upload(path, path.name),), student, doubts=doubts)


def _from_a_site(paths: list[Path], site: str | None) -> list[Submission]:
    """Return the uploads that a course site has named, gathered by student."""
    by_student = uploads_by_student(paths, site)
    unconfirmed = []
    if site is None:
        canvas = {each: by_student.pop(each) for each in list(by_student) if each.site == CANVAS}
        canvas = _possibly_from_canvas(canvas)
        by_student |= canvas
        unconfirmed = [] if _are_several_people(list(canvas)) else list(canvas)
    return [
        _submission(student, uploads, is_confirmed=student not in unconfirmed)
        for student, uploads in by_student.items()
    ]


def _possibly_from_canvas(
    by_student: dict[Student, list[SiteUpload]],
) -> dict[Student, list[SiteUpload]]:
    """Leave out the names that only look like Canvas's, such as hw_2026_01_ada.py and its like.

    Canvas gives no two of a student's files the same number.
    """
    possible = {}
    for student, uploads in by_student.items():
        numbers = [each.number for each in uploads if each.number]
        if len(set(numbers)) == len(numbers):
            possible[student] = uploads
    paths = [each.path for uploads in possible.values() for each in uploads]
    has_work = any(is_code(path) or is_archive(path) or path.is_dir() for path in paths)
    return possible if has_work else {}


def _are_several_people(students: list[Student]) -> bool:
    """Return whether the names and ids are those of a class, and not a title and its number."""
    names = {each.name.casefold() for each in students}
    return names == {"anon"} or (
        len(names) > 1 and len({each.id for each in students}) == len(students)
    )


def _submission(student: Student, found: list[SiteUpload], *, is_confirmed: bool) -> Submission:
    found = sorted(found, key=lambda each: (each.time or "", each.number, each.path))
    times = sorted({each.time or "" for each in found})
    uploads = tuple(Upload(each.path, each.file, times.index(each.time or "")) for each in found)
    names = [without_copy_number(Path(each.name)) for each in uploads]
    called_agent = [name for name in names if is_code(name) and name.stem == AGENT]
    doubts = []
    if not is_confirmed and len(uploads) > 1 and len(called_agent) != 1:
        seen = (
            f"{len(uploads)} uploads have names like Canvas's, and were taken for one student's. "
            f"If that is right, give --site {CANVAS}. If it is not, give --site {NO_SITE}."
        )
        doubts.append(Fault(Kind.UNCLEAR_STUDENT, seen))
    elif len(uploads) > 1 and any(each.time is None for each in found):
        seen = "The dates of the uploads could not be read, so an earlier one may have played."
        doubts.append(Fault(Kind.UNCLEAR_AGENT, seen))
    safe = student._replace(name=shown(student.name), id=shown(student.id))
    return Submission(uploads, safe, doubts=tuple(doubts))


def _with_pages(found: list[Submission]) -> list[Submission]:
    """Return the submissions, each with a distinct file name for its feedback page."""
    students = [each.student for each in found]
    pages = ["-".join(map(_safe, filter(None, [each.name, each.id]))) for each in students]
    taken = Counter(pages)
    submissions = []
    for each, page in zip(found, pages, strict=True):
        if taken[page] > 1 or not page:  # a hash, as a count would shift when late work comes in
            own = os.fsencode(each.uploads[0].path.name + each.student.email)
            page += f"_{hashlib.sha256(own).hexdigest()[:10]}"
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
    if not (is_archive(path) or (path.is_file() and is_code(path))):
        return "not a .py file, a notebook, an archive or a folder"
    for suffix in ("", ".py", ".zip"):
        twin = path.with_name(stem_of(path) + suffix)
        if twin != path and (twin.is_file() if suffix else twin.is_dir()):
            return f"another form of {shown(twin.name)}, which is graded"
    if is_archive(path) and _is_a_class_download(names_in(path)):
        return "a whole class's download; give it in place of the folder"
    return None


def _is_a_class_download(names: list[Path]) -> bool:
    return len(students_named_in(names)) > 1 or GRADESCOPE_LIST in (each.name for each in names)
