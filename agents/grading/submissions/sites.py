"""Reads whose upload a file is from the name, or the list, that a course site gave it."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from agents.grading.faults import MB

NO_SITE = "none"
CANVAS = "canvas"
MOODLE = "moodle"
GRADESCOPE_LIST = "submission_metadata.yml"
_MAX_LIST_BYTES = 200 * MB

_CANVAS = re.compile(
    r"(?:(?:late_)?(?P<anonymous>anon)_(?P<code>[a-z0-9]{5})|(?P<name>.+?)(?:_late)?_(?P<id>\d+))"
    r"_(?:(?P<number>\d+)_(?P<file>.+)|(?P<entry>(?:text|link)\.html))",
    re.IGNORECASE,
)
_MOODLE = re.compile(r"(?P<name>.+?)(?:_(?P<id>\d*))?_assignsubmission_[a-z]+_?(?P<file>.*)")
_BLACKBOARD = re.compile(
    r"(?P<who>.+?_.+?)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:_(?P<file>.+)|(?P<receipt>\.txt))?"
)
_RECEIPT_NAME = re.compile(r"[^:]*: (?P<name>.+) \((?P<id>[^()]+)\)\s*")
_BRIGHTSPACE = re.compile(
    r"(?P<id>\d+)-\d+ - (?P<name>.+?) - (?P<time>(?:(?! - ).)*\d{4}.*?)(?: - (?P<file>.+))?"
)
_BRIGHTSPACE_TIMES = [
    f"{day} %Y {time}"
    for day in ("%b %d", "%B %d", "%d %b", "%d %B")
    for time in ("%I%M %p", "%H%M")
]


class Student(NamedTuple):
    """A student, or a group, as a course site knows them."""

    name: str
    id: str = ""
    site: str = NO_SITE
    email: str = ""


class SiteUpload(NamedTuple):
    """One entry of a site's download.

    Attributes:
        file: The name that the student gave it.
        time: Text that sorts a student's attempts, or `None` if their order can't be read.
        number: Canvas's id of the file.
    """

    path: Path
    student: Student
    file: str
    time: str | None = ""
    number: int = 0


def _matches(pattern: re.Pattern[str], paths: Iterable[Path]) -> list[tuple[Path, re.Match[str]]]:
    return [(path, found) for path in paths if (found := pattern.fullmatch(path.name))]


def _canvas(paths: list[Path]) -> Iterator[SiteUpload]:
    """Yield the uploads with names such as `lovelaceada_LATE_12345_678_agent.py`."""
    for path, found in _matches(_CANVAS, paths):
        student = Student(found["name"] or found["anonymous"], found["id"] or found["code"], CANVAS)
        file = found["file"] or found["entry"]
        yield SiteUpload(path, student, file, number=int(found["number"] or 0))


def _moodle(paths: list[Path]) -> Iterator[SiteUpload]:
    """Yield the uploads with names such as `Ada Lovelace_731_assignsubmission_file`."""
    for path, found in _matches(_MOODLE, paths):
        student = Student(found["name"], found["id"] or "", MOODLE)
        yield SiteUpload(path, student, found["file"] or path.name)


def _blackboard(paths: list[Path]) -> Iterator[SiteUpload]:
    """Yield the uploads with names such as `Lab 1_ada7_attempt_2026-01-09-10-00-00_agent.py`.

    The title and the user name may both hold underscores. The attempt's receipt tells them apart,
    and without one the title is what all the names start with.
    """
    uploads = _matches(_BLACKBOARD, paths)
    words = {found["who"]: found["who"].split("_") for _, found in uploads}
    columns = zip(*(each[:-1] for each in words.values()), strict=False)
    shared = takewhile(lambda column: len(column) > 1 and len(set(column)) == 1, columns)
    title = max(len(list(shared)), 1)  # its number of words
    users = {who: "_".join(each[title:]) for who, each in words.items()}
    students = {who: Student(user, user, "blackboard") for who, user in users.items()}
    for path, found in uploads:
        if found["receipt"] and path.is_file():
            with path.open(encoding="utf-8-sig", errors="replace") as receipt:
                if named := _RECEIPT_NAME.fullmatch(receipt.readline(1000)):
                    students[found["who"]] = Student(named["name"], named["id"], "blackboard")
    for path, found in uploads:
        yield SiteUpload(
            path, students[found["who"]], found["file"] or "receipt.txt", found["time"]
        )


def _brightspace(paths: list[Path]) -> Iterator[SiteUpload]:
    """Yield the uploads with names such as `133-805 - Ada Lovelace - Jan 9, 2026 957 PM`."""
    for path, found in _matches(_BRIGHTSPACE, paths):
        student = Student(found["name"], found["id"], "brightspace")
        yield SiteUpload(path, student, found["file"] or path.name, _sortable(found["time"]))


def _sortable(time: str) -> str | None:
    """Return Brightspace's time in ISO form. Its hour is padded, or 110 would be read as 11:00.

    >>> _sortable("Sep 20, 2024 110 PM"), _sortable("20 sept. 2024 1310")
    ('2024-09-20T13:10:00', None)
    """
    padded = re.sub(r"\b(?=\d{3}\b)", "0", time.replace(",", ""))
    for form in _BRIGHTSPACE_TIMES:
        with suppress(ValueError):
            return datetime.strptime(padded, form).isoformat()
    return None


def _gradescope(paths: list[Path]) -> Iterator[SiteUpload]:
    """Yield the uploads that the export's list names, once for each member of a group."""
    by_name = {path.name: path for path in paths}
    if (listing := by_name.get(GRADESCOPE_LIST)) is None:
        return
    import yaml

    if listing.stat().st_size > _MAX_LIST_BYTES:
        raise ValueError(f"{listing.name} is past the limit of {_MAX_LIST_BYTES // MB} MB")
    content = re.sub(rb"(?m)^\.\.\.\s*$", b"", listing.read_bytes())  # a stray end of the document
    try:
        for name, entry in yaml.load(content, yaml.CBaseLoader).items():
            for each in entry[":submitters"] if name in by_name else ():
                email = each.get(":email", "")
                student = Student(each[":name"], each.get(":sid") or email, "gradescope", email)
                yield SiteUpload(by_name[name], student, name, entry.get(":created_at", ""))
    except (yaml.YAMLError, AttributeError, KeyError, TypeError):
        raise ValueError(f"{listing.name} is not as Gradescope writes it; export again") from None


# Canvas comes last, as its names are the least distinctive.
_READERS: dict[str, Callable[[list[Path]], Iterator[SiteUpload]]] = {
    "gradescope": _gradescope,
    MOODLE: _moodle,
    "blackboard": _blackboard,
    "brightspace": _brightspace,
    CANVAS: _canvas,
}
SITES = (*sorted(_READERS), NO_SITE)
SITES_OWN_FILES = {"gradescope": GRADESCOPE_LIST, "brightspace": "index.html"}


def uploads_by_student(paths: list[Path], site: str | None) -> dict[Student, list[SiteUpload]]:
    """Return the entries that have this site's names or, with no site given, any site's."""
    found: dict[Student, list[SiteUpload]] = defaultdict(list)
    for name, reader in _READERS.items():
        if site in (None, name):
            taken = {each.path for uploads in found.values() for each in uploads}
            for upload in reader([path for path in paths if path not in taken]):
                found[upload.student].append(upload)
    return dict(found)


def students_named_in(names: Iterable[Path]) -> set[Student]:
    """Return the students that these names stand for, without opening any file."""
    tops = {Path(os.devnull, name.parts[0]) for name in names} - {Path(os.devnull, GRADESCOPE_LIST)}
    return set(uploads_by_student(list(tops), None))
