"""The file of marks that Canvas or Moodle imports, from the roster that it exports."""

from pathlib import Path
from types import SimpleNamespace

import pytest
from coursework import write

from agents.grading.faults import Fault, Kind
from agents.grading.roster import read_roster, site_import
from agents.grading.submissions.gathering import Submission
from agents.grading.submissions.sites import Student

CANVAS = """﻿Student,ID,SIS User ID,SIS Login ID,Section,Quiz (7),Lab 1 (8),Current Score
,,,,,Manual Posting,,
    Points Possible,,,,,5.00,20.00,(read only)
"Müller, Ada",11,S1,ada7,A,4.00,,80.00
"Li, Bo",12,S2,bo1,A,,,
"Li, Bo",13,S3,bo2,A,,17.00,
=Cy,14,S4,cy,A,,,
"Student, Test",99,,f00,A,,,
"""
WORKSHEET = """Identifier,"Full name",Group,Status,Grade,"Maximum Grade","Last modified (grade)","Feedback comments"
"Participant 731","Ada Müller",Red,Submitted,,100.00,-,"Well done"
"Participant 55","Bo Li",Blue,Submitted,,100.00,"Monday, 5 January 2026, 9:00 AM",
"Participant 56","Cy Oh",Red,Submitted,,100.00,-,
"""  # noqa: E501
MOODLE_GRADEBOOK = """"First name","Last name","ID number","Email address","Course total (Real)"
Ada,Müller,S1,ada@example.edu,-
Bo,Li,,bo@example.edu,-
"""


def mark(points, *student, doubt=None):
    doubts = [Fault(doubt, "")] if doubt else []
    return SimpleNamespace(
        submission=Submission((), Student(*student)), points=points, doubts=doubts, faults=[]
    )


def imported(tmp_path, roster, marks, title="Lab 1"):
    write(tmp_path, {"roster.csv": roster})
    assignment = SimpleNamespace(title=title, points=8)
    text, notes, left_out = site_import(read_roster(tmp_path / "roster.csv"), assignment, marks)
    return text.splitlines(), " ".join(notes), [each.points for each, _ in left_out]


def test_canvas_gets_its_own_column_and_no_blank_that_would_erase_a_grade(tmp_path):
    marks = [
        mark(6, "müllerada", "11", "canvas"),
        mark(0, "libo", "12", "canvas"),
        mark(8, "cy", "14", "canvas"),
        mark(1, "libo", "77", "canvas"),
        mark(2, "libo", "13", "canvas", doubt=Kind.UNCLEAR_STUDENT),
    ]
    lines, notes, left_out = imported(tmp_path, CANVAS, marks)
    assert lines == [
        "Student,ID,SIS User ID,SIS Login ID,Section,Lab 1 (8)",
        "Points Possible,,,,,20",
        '"Müller, Ada",11,S1,ada7,A,15',
        '"Li, Bo",12,S2,bo1,A,0',
        "'=Cy,14,S4,cy,A,20",
    ]
    assert ("scaled from 8 points to the site's 20" in notes, left_out) == (True, [1, 2])


def test_other_work_is_matched_by_login_or_by_name_but_namesakes_are_not(tmp_path):
    marks = [
        mark(1, "ada_müller"),
        mark(2, "Bo Li"),
        mark(3, "Bo Li", "S3", "gradescope"),
        mark(4, "cy"),
        mark(5, "Cy", "cy", "blackboard"),
    ]
    lines, notes, left_out = imported(tmp_path, CANVAS, marks, "Lab 2")
    assert [line[-7:] for line in lines[2:]] == ["da7,A,1", "bo2,A,3"]
    assert ("new column 'Lab 2'" in notes, left_out) == (True, [2, 4, 5])


def test_a_roster_with_semicolons_and_decimal_commas(tmp_path):
    roster = "Student;ID;Section;Lab 1 (8)\r\nPoints Possible;;;10,00\r\nLi, Bo;12;A;\r\n"
    lines, _, _ = imported(tmp_path, roster, [mark(6, "libo", "12", "canvas")])
    assert lines[2] == '"Li, Bo",12,A,"7,5"'


def test_a_roster_that_a_spreadsheet_has_rearranged(tmp_path):
    roster = "Lab\N{NO-BREAK SPACE}1 (8),Section,ID,Student\n8,,,Points Possible\n,A,12.0,Bo\n"
    lines, _, _ = imported(tmp_path, roster, [mark(6, "libo", "12", "canvas")])
    assert lines[::2] == ["Student,ID,Section,Lab 1 (8)", "Bo,12.0,A,6"]


def test_moodle_s_worksheet_keeps_its_dates_and_leaves_feedback_alone(tmp_path):
    lines, _, left_out = imported(
        tmp_path, WORKSHEET, [mark(2, "Bo Li", "55", "moodle"), mark(4, "Di", "731", "moodle")]
    )
    assert lines == [
        "Identifier,Full name,Last modified (grade),Grade",
        'Participant 55,Bo Li,"Monday, 5 January 2026, 9:00 AM",25',
    ]
    assert left_out == [4]


def test_a_moodle_group_s_mark_goes_to_its_members_and_not_to_the_student_with_its_id(tmp_path):
    lines, _, _ = imported(tmp_path, WORKSHEET, [mark(8, "Red", "55", "moodle")])
    assert lines[1:] == ["Participant 731,Ada Müller,,100", "Participant 56,Cy Oh,,100"]


def test_moodle_s_gradebook_is_matched_by_name(tmp_path):
    lines, _, _ = imported(tmp_path, MOODLE_GRADEBOOK, [mark(3, "Bo Li", "55", "moodle")])
    assert lines == [
        "First name,Last name,ID number,Email address,Lab 1",
        "Bo,Li,,bo@example.edu,3",
    ]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("name,mark\nAda,1\n", "has the columns of neither"),
        ("", "has the columns of neither"),
        (CANVAS[1:].encode("cp1252"), "not a CSV file in UTF-8"),
        (WORKSHEET.replace("100.00", ""), "has no maximum of points"),
    ],
    ids=range(4),
)
def test_a_bad_roster(tmp_path, content, words):
    with pytest.raises(ValueError, match=words):
        imported(Path(tmp_path), content, [])
