"""Reads the names that course sites give to uploads."""

import re
from pathlib import Path
from typing import NamedTuple

_CANVAS = r"(?P<student>.+?)(?:_late)?_(?P<id>\d+)_(?P<order>\d+)_(?P<file>.+)"
_MOODLE = r"(?P<student>.+)_(?P<id>\d+)_assignsubmission_file_?(?P<file>.*)"
_BLACKBOARD = r".+?_(?P<id>[^_]+)_attempt_(?P<order>\d{4}(?:-\d\d){5})(?:_|(?=\.))(?P<file>.+)"
_REPEAT = re.compile(r"(?:-\d+| ?\(\d+\))+(?=\.\w+$)")  # from the site, or from a browser


class SiteName(NamedTuple):
    """A later upload has a larger `order`. `file` is the name that its student meant."""

    student: str
    id: str
    order: tuple[int, ...]
    file: str


def site_name(path: Path) -> SiteName | None:
    """Return `None` for any other name.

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
