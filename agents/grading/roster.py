"""Reads the class list that Canvas or Moodle exports, and writes the marks for it to import."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from agents.grading.assignment import Assignment
from agents.grading.faults import MB, printable
from agents.grading.marking import Mark
from agents.grading.submissions.sites import CANVAS, MOODLE, Student
from agents.results.table import to_csv

MAX_BYTES = 20 * MB
_POINTS_POSSIBLE = "Points Possible"
_MODIFIED = "Last modified (grade)"
_NAMES = ("Student", "Full name", "FirstName", "LastName", "First name", "Last name", "Surname")
_LOGINS = ("SIS User ID", "SIS Login ID", "ID number", "Username", "Email address")
_CANVAS_STUDENT = (  # in the order that its import expects
    *("Student", "LastName", "FirstName", "ID", "SIS User ID", "SIS Login ID"),
    *("Integration ID", "Root Account", "Section"),
)

Row = dict[str, str]


class Roster(NamedTuple):
    """A site's list of students.

    Attributes:
        id_column: The column of the ids that the site's download has in its names, if there is one.
        kept: The columns by which the site knows a student when it imports a file.
        maximum: Canvas's row of each column's points.
    """

    site: str
    rows: list[Row]
    id_column: str | None
    kept: list[str]
    maximum: Row

    @property
    def file(self) -> str:
        return f"{self.site}.csv"


class Import(NamedTuple):
    """A file for the site, sentences about it, and why each mark that it lacks was left out."""

    text: str
    notes: list[str]
    left_out: list[tuple[Mark, str]]


def read_roster(path: Path) -> Roster:
    """Read Canvas's gradebook, Moodle's grading worksheet or Moodle's gradebook."""
    if not path.is_file():
        raise ValueError(f"there is no roster {path}")
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is past the limit of {MAX_BYTES // MB} MB")
    try:
        text = path.read_text("utf-8-sig")
        tables = (csv.reader(io.StringIO(text), delimiter=each) for each in ",;\t")
        header, lines = max(((next(each, []), each) for each in tables), key=lambda x: len(x[0]))
        header = [_plain(name) for name in header]
        rows = [dict(zip(header, map(str.strip, line), strict=False)) for line in lines]
    except (UnicodeDecodeError, csv.Error):
        raise ValueError(
            f"{path} is not a CSV file in UTF-8; give it as the site exports it"
        ) from None
    rows = [dict.fromkeys(header, "") | row for row in rows]
    if {"ID", "Section"} <= set(header) and {"Student", "LastName"} & set(header):
        maxima = (row for row in rows if _POINTS_POSSIBLE in map(_plain, row.values()))
        maximum = next(maxima, dict.fromkeys(header, ""))
        kept = [name for name in _CANVAS_STUDENT if name in header]
        return Roster(CANVAS, [row for row in rows if _id_in(row["ID"])], "ID", kept, maximum)
    if {"Identifier", "Grade", _MODIFIED} <= set(header):
        kept = [name for name in ("Identifier", "Full name", _MODIFIED) if name in header]
        students = [row for row in rows if _id_in(row["Identifier"])]
        return Roster(MOODLE, students, "Identifier", kept, {})
    if {"First name", "Email address"} <= set(header):
        kept = [name for name in header if name in (*_NAMES, *_LOGINS)]
        return Roster(MOODLE, [row for row in rows if row["Email address"]], None, kept, {})
    raise ValueError(
        f"{path} has the columns of neither Canvas's gradebook (Student, ID, Section), Moodle's "
        f"grading worksheet (Identifier, Grade, {_MODIFIED}) nor Moodle's gradebook (First name, "
        "Email address); export it again, with the site's language set to English"
    )


def site_import(roster: Roster, assignment: Assignment, marks: Sequence[Mark]) -> Import:
    """Return the marks that are sure, as the site imports them.

    A student without one gets no row, since a blank cell would erase a grade that the site has.
    """
    matched, left_out = _matched(roster, marks)
    column, written = marks_column(roster, assignment.title)
    out_of = float(written.replace(",", ".")) if written else assignment.points

    def number(value: float) -> str:
        return f"{round(value, 2):.12g}".replace(".", "," if "," in written else ".")

    records = []
    if roster.site == CANVAS:
        label = {roster.kept[0]: _POINTS_POSSIBLE, column: number(out_of)}
        records.append(dict.fromkeys(roster.kept, "") | label)
    for at, mark in sorted(matched.items()):
        row = {name: "" if (cell := roster.rows[at][name]) == "-" else cell for name in roster.kept}
        records.append(row | {column: number(mark.points * out_of / assignment.points)})
    notes = [
        f"{roster.file} has marks for {len(matched):,} of the roster's {len(roster.rows):,} "
        f"students, in the {'' if written else 'new '}column {printable(column)!r}."
    ]
    if out_of != assignment.points:
        notes.append(f"They are scaled from {assignment.points:g} points to the site's {out_of:g}.")
    return Import(to_csv(records or [dict.fromkeys([*roster.kept, column], "")]), notes, left_out)


def marks_column(roster: Roster, title: str) -> tuple[str, str]:
    """Return the column for the marks, and its points as the roster writes them, if it does."""
    columns = dict(roster.maximum)
    pattern = rf"{re.escape(_plain(title))} \(\d+\)"
    if roster.id_column == "Identifier":
        columns = {"Grade": roster.rows[0].get("Maximum Grade", "") if roster.rows else ""}
        title = pattern = "Grade"
    for name, points in columns.items():
        if re.fullmatch(pattern, name, re.IGNORECASE):
            if not re.fullmatch(r"(?=.*[1-9])\d+([.,]\d+)?", points):
                raise ValueError(f"the roster's column {name!r} has no maximum of points")
            return name, points
    return title, ""


def _matched(
    roster: Roster, marks: Sequence[Mark]
) -> tuple[dict[int, Mark], list[tuple[Mark, str]]]:
    """Return the mark for each row that has exactly one, and the other marks with the reason."""
    keys = [_keys_of(row) for row in roster.rows]
    found = [(mark, _rows_of(mark.submission.student, roster, keys)) for mark in marks]
    claims = Counter(at for _, rows in found for at in rows)
    matched: dict[int, Mark] = {}
    left_out = []
    for mark, rows in found:
        if mark.doubts:
            left_out.append((mark, "its status is unclear"))
        elif not rows:
            left_out.append((mark, "no single student on the roster has its id or its name"))
        elif any(claims[at] > 1 for at in rows):
            left_out.append((mark, "another submission is the same student's"))
        else:
            matched |= dict.fromkeys(rows, mark)
    return matched, left_out


def _rows_of(student: Student, roster: Roster, keys: list[tuple[set[str], set[str]]]) -> list[int]:
    """Return the row of a student, or the rows of a Moodle group. Namesakes get none."""
    rows = list(enumerate(roster.rows))
    name = _letters(student.name)
    if student.site == roster.site and roster.id_column:
        own = [at for at, row in rows if _id_in(row[roster.id_column]) == student.id]
        if student.site == CANVAS:
            return own
        # A group's id may be some student's too, so the name must agree.
        own = [at for at in own if not keys[at][1] or any(map(name.endswith, keys[at][1]))]
        return own or [at for at, row in rows if _letters(row.get("Group", "")) == name != ""]
    # Only these two sites' ids are the institution's own.
    id = student.id if student.site in ("blackboard", "gradescope") else ""
    logins = {each.casefold() for each in (id, student.email, student.name) if each}
    own = [at for at, _ in rows if logins & keys[at][0]]
    own = own or [at for at, _ in rows if name in keys[at][1]]
    return own if len(own) == 1 else []


def _keys_of(row: Row) -> tuple[set[str], set[str]]:
    """Return a row's logins, and the letters of its name with the family name first or last."""
    logins = {row[name].casefold() for name in _LOGINS if row.get(name)}
    parts = [part for name in _NAMES for part in row.get(name, "").split(",")]
    return logins, {_letters("".join(parts)), _letters("".join(parts[::-1]))} - {""}


def _id_in(cell: str) -> str:
    """Return the number in a cell such as "Participant 731", or "" if it has none."""
    found = re.search(r"\d+", cell)
    return found[0] if found else ""


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).split())


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, _plain(name).casefold()))
