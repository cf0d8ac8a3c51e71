"""Workbooks, outcomes in words, a column for each arm, and other forms of a user's rewards."""

import datetime
import zipfile

import gymnasium as gym
import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bandit_gym.data import Reading, read, workbooks

ROWS = [("A", 1, 1), ("B", 0, 1), ("A", 0, 1)]
CELLS = [["arm", "reward"], ["A", True], [], ["B", 0], [" A ", "no"]]


def rows_of(seen):
    return [*zip([seen.names[arm] for arm in seen.arms], seen.rewards, seen.pulls, strict=True)]


@pytest.fixture
def text(tmp_path):
    def text(content, **options):
        (tmp_path / "r.csv").write_bytes(content.encode())
        return read(tmp_path / "r.csv", Reading(**options))

    return text


@pytest.fixture
def book(tmp_path):
    def book(**sheets):
        made = openpyxl.Workbook()
        made.remove(made.active)
        for title, rows in sheets.items():
            page = made.create_sheet(title)
            for row in rows:
                page.append(row)
        made.save(tmp_path / "r.XLSX")
        return tmp_path / "r.XLSX"

    return book


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("arm,reward\nA,Yes\nB,no\nA,N\n", {}),
        ("arm,reward\nA,Bought\nB,left\nA,LEFT\n", {"success": "bought"}),
        ("sep=,\narm,reward\nA,1\nB,0\nA,0\n", {}),
        ('\ufeff"SEP=:"\r\narm:reward\r\nA:1\r\nB:0\r\nA:0\r\n', {}),
        ("sep=\t\narm\treward\nA\t1\nB\t0\nA\t0\n", {}),
        ("sep=;;\nTitle\narm;reward\nA;1\nB;0\nA;0\n", {"skip_rows": 2}),
        ("id;A;B\n1;1;0\n2;0;\n", {"arm_columns": "b, a"}),
        ("A,B\nyes,no\nno\n", {"arm_columns": ["A", "B"]}),
    ],
)
def test_forms_of_the_same_rewards(text, content, options):
    seen = text(content, **options)
    assert (rows_of(seen), seen.notes) == (ROWS, ())


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("A,B\n1,0\n", {}, "column of its own, list those with --arm-columns"),
        ("A,B\n1,0\n", {"arm_columns": "A,C"}, "no column 'C'"),
        ("A,B\n1,0\n", {"arm_columns": "A,a"}, "different headers"),
        ("A,B\n1,0\n2,x\n", {"arm_columns": "A,B"}, "row 3: the reward 'x'"),
        ("A,B\n1,0\n", {"arm_columns": "A,B", "period_column": "A"}, "both an arm and the period"),
        ("A,B\n1,0\n", {"arm_columns": "A,B", "reward_column": "A"}, "does not apply"),
        ("day,A,B\n1,1,2\n2,3,4\nTotal,4,6\n", {"arm_columns": "A,B"}, "row 4: 'Total' sums"),
        ("arm,pulls,reward\nA,5,.2\nB,5,.4\nTotal,10,.3\n", {"reward_is": "mean"}, "'Total' sums"),
        ("arm,reward\nA,won\nB,lost\n", {}, "counts as 1 with --success"),
        ("arm,reward\nA,won\nB,lost\nB,wno\n", {"success": "won"}, "row 4.*'lost' and 'wno'"),
        ("sep=;\narm;reward\nA;1\nB;x\n", {}, "row 4: the reward 'x'"),
        ("arm,reward\nA,1\n", {"reward_is": "mean"}, "needs each row's pulls"),
        ("arm,reward\nA,1\n", {"reward_is": "means"}, "Did you mean 'mean'"),
        ("arm,pulls,reward\nA,4,1\n", {"reward_is": "single"}, "row 2: 4 pulls contradict"),
        ("day,arm,reward\n,A,1\n", {"period_column": "day"}, "row 2: the period cell is empty"),
        ("day,reward\n1,1\n", {"period_column": "day"}, "no column 'arm'"),
        ("arm,reward\nA,1\n", {"sheet": "Data"}, "applies to an .xlsx workbook"),
        ("arm,pulls,reward\nA,4,1\nA,9,2\nA,5,2\n", {"cumulative": True}, "fall from 9 to 5"),
        ("t,arm,reward\n1.2.25,A,1\nx,B,1\n", {"period_column": "t", "period": "day"}, "row 3"),
        ("t,arm,reward\n1.2.25,A,1\n2.2.25,B,1", {"period_column": "t", "period": "month"}, "may"),
        ("arm,reward\nA,1\n", {"period": "day"}, "name it with --period-column"),
        ("arm,pulls,reward,sd\nA,4,1,-1\n", {"deviation_column": "sd"}, "row 2: the deviation"),
    ],
)
def test_a_form_that_needs_something_names_it(text, content, options, message):
    with pytest.raises(ValueError, match=message):
        text(content, **options)


@given(st.lists(st.lists(st.none() | st.integers(-9, 9), min_size=3, max_size=3), min_size=1))
def test_a_column_for_each_arm_reads_as_its_long_form(cells):
    wide = pd.DataFrame(cells, columns=[*"ABC"], dtype="Int64").assign(day=range(len(cells)))
    long = (
        wide.melt("day", var_name="arm", value_name="reward").dropna().sort_values(["day", "arm"])
    )
    seen = read(wide, Reading(arm_columns="A,B,C", period_column="day"))
    expected = read(long, Reading(period_column="day"))
    assert (seen.names, rows_of(seen)) == (("A", "B", "C"), rows_of(expected))
    assert seen.periods.tolist() == expected.periods.tolist()


def test_periods_are_read_only_when_named_and_span_files(tmp_path):
    paths = [tmp_path / "old.csv", tmp_path / "new.csv"]
    paths[0].write_text("period,reward\nMay,1\nJune,2\n")
    paths[1].write_text("period,reward\nJune,3\nJuly,4\n")
    assert read(paths, Reading()).periods is None
    assert read(paths, Reading(period_column="Period")).periods.tolist() == [0, 1, 1, 2]


@pytest.mark.parametrize(
    "twin", ["Control", "control.", "\uff43ontrol", "con\u200btrol", "contról"]
)
def test_near_twins_are_kept_apart_with_a_note(text, twin):
    seen = text(f"arm,reward\ncontrol,1\n{twin},2\nv1.5,3\nv15,4\n")
    assert len(seen.names) == 4
    assert seen.notes[0].startswith(f"The arms {['control', twin]} differ only in")


def test_workbooks(book):
    assert rows_of(read(book(Data=CELLS), Reading())) == ROWS
    titled = book(Data=[["Export"], [], *([None, *row] for row in CELLS)])
    with pytest.raises(ValueError, match="header is on row 3; give --skip-rows 2"):
        read(titled, Reading())
    assert rows_of(read(titled, Reading(skip_rows=2))) == ROWS
    day = datetime.date(2025, 3, 1)
    dated = book(Data=[["day", "arm", "reward"], [day, 7, 1.234], [day, "007", 987]])
    seen = read(dated, Reading(period_column="day"))
    assert (rows_of(seen), seen.periods.tolist()) == ([("7", 1.234, 1), ("007", 987, 1)], [0, 0])
    with pytest.raises(ValueError, match="row 6: the reward 'x'"):
        read(book(Data=[*CELLS, ["B", "x"]]), Reading())


def test_a_workbook_of_several_sheets(book):
    assert "--sheet" in read(book(Data=CELLS, More=CELLS), Reading()).notes[0]
    path = book(About=[["Read me"]], Data=CELLS, Blank=[])
    assert rows_of(read(path, Reading(sheet="data"))) == ROWS
    for sheet, message in ((None, "--sheet.*'Data'"), ("Dta", "mean 'Data'"), ("Blank", "empty")):
        with pytest.raises(ValueError, match=message):
            read(path, Reading(sheet=sheet))


@pytest.mark.parametrize(
    ("cell", "message"), [("#DIV/0!", "the error #DIV/0!"), ("=1/2", "no saved result")]
)
@pytest.mark.parametrize("header", [["A", "B"], ["arm", "reward"]])
def test_a_failed_formula_is_no_empty_cell(book, cell, message, header):
    options = {"arm_columns": "A,B"} if "A" in header else {}
    path = book(Data=[header, [1, 0], [None, cell]])
    with pytest.raises(ValueError, match=f"row 3: the cell under '{header[1]}'.*{message}"):
        read(path, Reading(**options))
    if cell.startswith("#"):
        assert read(path, Reading(skip_incomplete=True, **options)).skipped == 1


def test_a_merged_name_holds_for_its_rows(tmp_path):
    rows = pd.DataFrame({"arm": [*"AABB"], "day": [1, 2, 1, 2], "reward": [1, 9, 4, 4]})
    rows.set_index(["arm", "day"]).to_excel(tmp_path / "r.xlsx")
    assert rows_of(read(tmp_path / "r.xlsx", Reading())) == rows_of(read(rows, Reading()))


def test_the_size_that_a_sheet_declares_does_not_count(book, tmp_path):
    path = book(Data=CELLS)
    styled = openpyxl.load_workbook(path)
    styled.active["XFD20000"].number_format = "0.00"
    styled.save(path)
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "new.xlsx", "w") as new:
        assert b"A1:XFD20000" in old.read("xl/worksheets/sheet1.xml")
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"A1:XFD20000", b"A1:AMJ1048576"))
    assert rows_of(read(tmp_path / "new.xlsx", Reading())) == ROWS


def test_a_sheet_for_each_arm(book):
    path = book(About=[["Read me"]], A=[["reward"], [1], [0]], B=[["reward"], [0]])
    assert sorted(rows_of(read(path, Reading()))) == sorted(ROWS)
    assert read(path, Reading(sheet=["B", "A"])).names == ("B", "A")


@pytest.mark.parametrize(
    ("rows", "row"),
    [
        ("Red,10000,200 Blue,10000,320 Total:Ads,20000,520 Total:Account,50000,3000", 4),
        ("Red,10000,200 Blue,10000,320 Total:Account,50000,3000", 4),
        ("Gesamt,20000,520 Red,10000,200 Blue,10000,320", 2),
        ("Red,50,2 Blue,70,3 Red,60,4 Blue,10,3 Alle,190,12", 6),
    ],
)
def test_a_total_is_refused_by_its_row(text, rows, row):
    content = "\n".join(["arm,pulls,reward", *rows.split()])
    with pytest.raises(ValueError, match=f"row {row}: .* sums other rows"):
        text(content)
    assert len(text(content, dismiss="total").arms) == len(rows.split())


@pytest.mark.parametrize(
    "draw", [lambda rng: rng.choice([-1, 1], 20), lambda rng: rng.normal(size=4000).round(1)]
)
def test_rewards_that_cancel_are_no_totals(draw):
    for seed in range(30):
        rows = pd.DataFrame({"reward": draw(np.random.default_rng(seed))})
        assert len(read(rows.assign(arm=rows.index % 2), Reading()).arms) == len(rows)


@given(st.lists(st.tuples(st.integers(1, 99), st.integers(-9, 9)), min_size=2), st.booleans())
def test_totals_to_date_give_their_batches(batches, newest_first):
    rows = pd.DataFrame(batches, columns=["pulls", "reward"])
    rows["arm"] = rows.index % 2
    totals = rows.groupby("arm").cumsum().assign(arm=rows.arm)[:: -1 if newest_first else 1]
    seen, expected = read(totals, Reading(cumulative=True)), read(rows, Reading(dismiss="total"))
    assert sorted(rows_of(seen)) == sorted(rows_of(expected))


@pytest.mark.parametrize(
    "times",
    [
        ["2025-03-30 08:00", "2025-03-30 23:59", "2025-03-31 00:00", "2025-04-01 09:00"],
        [f"2025-{day}:00:00+02:00" for day in ("03-30T00", "03-30T23", "03-31T01", "04-01T09")],
        ["30.03.2025 08:00", "30.03.2025 23:59", "31.03.2025 00:00", "01.04.2025 09:00"],
        ["3/30/2025 8:00 AM", "3/30/2025 11:59 PM", "3/31/2025 1:00 AM", "4/1/2025 9:00 AM"],
        [1743321600, 1743379140, 1743379200, 1743498000],
    ],
)
def test_times_are_grouped(times):
    rows = pd.DataFrame({"t": times, "arm": [*"ABAB"], "reward": 1})
    found = [
        read(rows, Reading(period_column="t", period=each)) for each in ("day", "week", "month")
    ]
    assert [each.periods.tolist() for each in found] == [[0, 0, 1, 2], [0, 0, 1, 1], [0, 0, 0, 1]]


def test_a_number_with_an_exponent_has_no_thousands(text):
    assert rows_of(text("arm,pulls,reward\nA,1.155E+03,7\n")) == [("A", 7, 1155)]


def test_the_environment_takes_counts_of_successes():
    data = pd.DataFrame({"arm": [*"ABA"], "pulls": [900, 200, 100], "reward": [30, 10, 10]})
    env = gym.make("EmpiricalBandit-v0", data=data).unwrapped
    env.reset(seed=0)
    assert (env.problem.family, env.means.tolist()) == ("bernoulli", [0.04, 0.05])


def test_a_bad_or_huge_workbook_is_refused(book, monkeypatch):
    path = book(Data=CELLS)
    far = openpyxl.load_workbook(path)
    far.active["XFD100000"] = 1
    far.save(path)
    with pytest.raises(ValueError, match="over the limit of 100,000,000 cells"):
        read(path, Reading())
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("other.txt", "x" * 1000)
    with pytest.raises(ValueError, match=r"cannot be read as an \.xlsx workbook"):
        read(path, Reading())
    monkeypatch.setattr(workbooks, "MAX_BYTES", 999)
    with pytest.raises(ValueError, match="unpacks to over the limit"):
        read(path, Reading())


@pytest.mark.parametrize(
    ("rewards", "family", "means"),
    [
        ([10, 12, 35, 36], "empirical", [-11, -35.5]),
        (["no", "no", "no", "yes"], "bernoulli", [1, 0.5]),
    ],
)
def test_the_environment_can_minimize(rewards, family, means):
    data = pd.DataFrame({"drug": rewards[:2], "placebo": rewards[2:]})
    given = {"arm_columns": "drug,placebo", "minimize": True, "split": True, "batches": 2}
    env = gym.make("EmpiricalBandit-v0", data=data, **given).unwrapped
    env.reset(seed=0)
    assert (env.problem.family, env.means.tolist()) == (family, means)


def test_the_environment_warns_of_unnamed_pulls():
    data = pd.DataFrame({"arm": [*"AB"], "sent": [900, 200], "reward": [30, 10]})
    with pytest.warns(UserWarning, match="'sent' looks like the pulls"):
        gym.make("EmpiricalBandit-v0", data=data)
