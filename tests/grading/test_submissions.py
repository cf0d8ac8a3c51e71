"""A class's work as a course site hands it over."""

import io
import tarfile
import unicodedata
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from coursework import write, zipped
from helpers import GREEDY_FILE, make, notebook
from hypothesis import given
from hypothesis import strategies as st

from agents import evaluate
from agents.grading.faults import FaultError, Kind
from agents.grading.submissions import archives, gathering, uploads
from agents.grading.submissions.agent_file import find_agent_file
from agents.grading.submissions.gathering import class_folder, find_submissions
from agents.specs import build_agent

ASSIGNMENT = """
version = 2
runs = 5
seed = 3
[[problems]]
name = "P"
id = "GaussianBandit-v0"
args = { n_arms = 3, horizon = 12 }
thresholds = [{ regret = 100, points = 1 }]
"""
HELPED = "from helpers import ONE\n" + GREEDY_FILE.replace("5.0", "5.0 * ONE")


def tarred(files):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return content.getvalue()


@pytest.mark.slow
def test_a_canvas_download_is_graded_as_it_comes(cli):
    files = {
        "ada_12345_679_agent.py": HELPED,
        "ada_12345_680_baseline.py": GREEDY_FILE.replace("5.0", "-50.0"),
        "ada_12345_1000_helpers-2.py": "ONE = 1",
        "bo_LATE_22_700_work.zip": zipped({"hw\\agent.py": HELPED, "hw\\helpers.py": "ONE = 1"}),
        "cy_33_701_Lab 1.ipynb": notebook("!pip install numpy", GREEDY_FILE, "plot_it()"),
        "di_44_702_essay.pdf": "",
        "ed_55_703_agent.zip": "no zip",
    }
    write(Path(), {"a.toml": ASSIGNMENT, "class.zip": zipped(files), "mine.py": GREEDY_FILE})
    status, out, _ = cli("grade a.toml class.zip --workers 1")
    book = pd.read_csv("grades/gradebook.csv", index_col="student")
    env = make("GaussianBandit-v0", n_arms=3, horizon=12)
    regret = evaluate(build_agent("mine.py", {}), env, runs=5, seed=3).mean
    assert (status, book["id"].tolist()) == (0, [12345, 22, 33, 44, 55])
    assert book["points"].tolist() == [1, 1, 1, 0, 0]
    assert book["P: regret"][:3].tolist() == pytest.approx([regret] * 3, rel=1e-12)
    assert book["submission"]["ada"] == "ada_12345_679_agent.py"
    assert "agent.zip could not be unpacked" in book["reason"]["ed"]
    assert "Of the 3 uploads of ada (12345), the agent is in ada_12345_679_agent.py" in out
    page = Path("grades", book["feedback"]["ada"]).read_text()
    assert "mark is for <strong>ada_12345_679_agent.py" in page
    assert "the agent in baseline.py did not" in page
    assert "Look at" not in out  # as Ada lost no points
    assert "Code cell 3 failed with NameError" in Path("grades", book["feedback"]["cy"]).read_text()
    assert "3 of 5 grades" in cli("grade a.toml class.zip --workers 1").err
    assert Path("grades", book["feedback"]["ada"]).read_text() == page


def chosen(folder, files, site=None):
    """Return each row's name, id, number of uploads, agent's file and doubts, and the skipped."""
    write(folder, files)
    found, skipped = find_submissions(folder, site)
    rows = []
    for each in found:
        try:
            name, _, findings = find_agent_file(uploads.contents(each.uploads))
        except FaultError as error:
            name, findings = None, [error.fault]
        kinds = dict.fromkeys(fault.kind for fault in (*each.doubts, *findings))
        rows.append((*each.student[:2], len(each.uploads), name and name.as_posix(), *kinds))
    return rows, dict(skipped)


WHO, WHICH = Kind.UNCLEAR_STUDENT, Kind.UNCLEAR_AGENT
LABS = ["lab_1_1001_ada.py", "lab_1_1002_bo.py"]
AT = "attempt_2026-01-09-10-00-00"
LATER = "attempt_2026-01-10-09-00-00"


@pytest.mark.parametrize(
    ("names", "site", "expected"),
    [
        (LABS, None, [("lab", "1", 2, None, WHO, WHICH)]),
        (LABS, "none", [(name[:-3], "", 1, name) for name in LABS]),
        (LABS, "canvas", [("lab", "1", 2, None, WHICH)]),
        (["lab_1_1001_agent.py", "lab_1_1002_agent.py"], None, [("lab", "1", 2, "agent.py", WHO)]),
        (["hw_2026_01_ada.ipynb", "hw_2026_01_bo.ipynb"], None,
         [(f"hw_2026_01_{name}", "", 1, f"hw_2026_01_{name}.ipynb") for name in ("ada", "bo")]),
        (["di_124_905_agent.py", "di_124_906_baseline.py"], None,
         [("di", "124", 2, "agent.py", Kind.UNPLAYED)]),
        (["di_1_9_agent.py", "di_1_10_agent-1.py"], "canvas",
         [("di", "1", 2, "agent-1.py", WHICH)]),
        (["di_1_9_a.py", "mine.py"], "canvas",
         [("di", "1", 1, "a.py"), ("mine", "", 1, "mine.py", WHO)]),
        (["de_la_cruz_late_7_8_a (1)-2.py"], None, [("de_la_cruz", "7", 1, "a (1)-2.py")]),
        (["LATE_anon_aB3xZ_9_a.py", "LATE_anon_aB3xZ_10_b.txt", "anon_12345_text.html"], None,
         [("anon", "aB3xZ", 2, "a.py"), ("anon", "12345", 1, None, Kind.NO_AGENT)]),
        (["Ada L_91_assignsubmission_file/a.py", "Bo_92_assignsubmission_file_b.py",
          "Ada L_91_assignsubmission_onlinetext/onlinetext.html",
          "Cy_93_assignsubmission_onlinetext_/onlinetext.html"], None,
         [("Ada L", "91", 2, "a.py"), ("Bo", "92", 1, "b.py"),
          ("Cy", "93", 1, None, Kind.NO_AGENT)]),
        ([f"Lab 1_ada_smith_{AT}_a.py", f"Lab 1_bo_smith_{AT}_a.py"], None,
         [("ada_smith", "ada_smith", 1, "a.py"), ("bo_smith", "bo_smith", 1, "a.py")]),
        ([f"hw_1_ada_{AT}_agent.py", f"hw_1_ada_{LATER}_new.py", f"hw_1_bo_{AT}_a.py"], None,
         [("ada", "ada", 2, "new.py"), ("bo", "bo", 1, "a.py")]),
        (["13-80 - Ada L - Sep 20, 2024 110 PM/old.py",
          "13-80 - Ada L - Sep 20, 2024 957 PM/new.py",
          "14-80 - Bo - Li - 3 May 2025 1205 PM - Lab - 1.py", "index.html"], None,
         [("Ada L", "13", 2, "new.py"), ("Bo - Li", "14", 1, "Lab - 1.py")]),
        (["13-80 - Ada - 2 mars 2024 1310/a.py", "13-80 - Ada - 1 avril 2024 1310/a.py"], None,
         [("Ada", "13", 2, "a.py", WHICH)]),
        (["ada/a.py", "ada/a.ipynb"], None, [("ada", "", 1, "a.py", WHICH)]),
    ],
    ids=range(16),
)  # fmt: skip
def test_whose_files_they_are_and_which_counts(tmp_path, names, site, expected):
    files = {name: notebook(GREEDY_FILE) if name.endswith("nb") else GREEDY_FILE for name in names}
    assert chosen(tmp_path, files, site) == (expected, {})


def test_blackboard_s_receipt_names_the_student_of_an_attempt_with_two_files(tmp_path):
    files = {
        f"Lab_1_ada_s_{AT}.txt": "Name: Ada Smith (ada_s)\r\nAssignment: Lab_1\r\n",
        f"Lab_1_ada_s_{AT}_ucb.py": "from base import Greedy as Base" + GREEDY_FILE,
        f"Lab_1_ada_s_{AT}_base.py": GREEDY_FILE,
    }
    assert chosen(tmp_path, files) == ([("Ada Smith", "ada_s", 3, "ucb.py")], {})


def test_gradescope_s_list_gives_each_member_of_a_group_a_row(tmp_path):
    listing = """---
submission_1:
  :submitters:
  - {":name": Ada, ":sid": 0123, ":email": ada@example.edu}
  - :name: Bo
    :sid:
    :email: bo@example.edu
  :created_at: !ruby/time 2026-01-09 05:26:26.899837000 Z
...
submission_3:
  :submitters: []
"""
    files = {f"export/submission_{number}/a.py": GREEDY_FILE for number in (1, 2)}
    write(tmp_path, {"c.zip": zipped(files | {"export/submission_metadata.yml": listing})})
    with class_folder(tmp_path / "c.zip") as folder:
        rows, skipped = chosen(folder, {})
    assert (rows[:2], skipped) == (
        [("Ada", "0123", 1, "a.py"), ("Bo", "bo@example.edu", 1, "a.py")],
        {},
    )
    assert rows[2] == ("submission_2", "", 1, "a.py", WHO)


def test_numbered_files_are_both_kept_and_each_can_be_named(tmp_path):
    write(tmp_path, {f"di_1_{n}_task-{n}.py": GREEDY_FILE for n in (1, 2)})
    (submission,), _ = find_submissions(tmp_path, "canvas")
    with uploads.working_copy(submission.uploads) as (files, folder):
        assert sorted(each.name for each in folder.iterdir()) == ["task-1.py", "task-2.py"]
    for name in ("task-1.py", "task-2.py"):
        assert find_agent_file(files, name) == (Path(name), True, [])
    with pytest.raises(FaultError, match=r"any of task-1\.py, task-2\.py"):
        find_agent_file(files)


BASELINE = "from agent import Greedy\n" + GREEDY_FILE.replace("Greedy", "Baseline")
STARTER = zipped({"handout/agent.py": "def act"})
BRIGHTSPACE = "1-2 - Ada - May 3, 2026 {} PM/"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a/agent.py": GREEDY_FILE, "a/compare.py": BASELINE}, ("agent.py", Kind.UNPLAYED)),
        ({"a/agent.py": GREEDY_FILE, "a/agent.ipynb": notebook("import agent")}, ("agent.py",)),
        ({"a/agent.py": GREEDY_FILE, "a/u.py": BASELINE.replace("e:", "e(Greedy):")}, ("u.py",)),
        ({"a/ucb.py": GREEDY_FILE, "a/main.py": "agent = ucb.Greedy(1)"}, ("ucb.py", WHICH)),
        ({"a/code.zip": zipped({"u.py": GREEDY_FILE}), "a/plots.ipynb": notebook()}, ("u.py",)),
        ({"a.zip": zipped({"lib/__init__.py": "", "lib/u.py": GREEDY_FILE})}, ("lib/u.py",)),
        ({"a_1_2_agent.py": GREEDY_FILE, "a_1_3_handout.zip": STARTER}, ("agent.py", WHICH)),
        ({BRIGHTSPACE.format(100) + "u.py": GREEDY_FILE, BRIGHTSPACE.format(200) + "u.rar": ""},
         ("u.py", WHICH)),
    ],
    ids=range(8),
)  # fmt: skip
def test_the_agent_s_file_among_others(tmp_path, files, expected):
    ((row,), _) = chosen(tmp_path, files)
    assert row[3:] == expected


def test_a_file_from_an_archive_does_not_replace_one_that_came_by_itself(tmp_path):
    write(tmp_path, {"a_1_2_agent.py": "mine", "a_1_3_handout.zip": STARTER})
    files = uploads.contents(find_submissions(tmp_path)[0][0].uploads)
    assert files[Path("agent.py")].content == b"mine"


def test_two_versions_of_a_helper_are_a_doubt(tmp_path):
    files = {"ada/agent.py": HELPED, "ada/helpers.py": "", "ada/helpers (1).py": ""}
    assert chosen(tmp_path, files)[0] == [("ada", "", 1, "agent.py", WHICH)]


@pytest.mark.parametrize("encoding", ["macOS", "cp437"])
def test_a_name_that_a_zip_does_not_mark_as_utf_8(tmp_path, encoding):
    name = unicodedata.normalize("NFD", "Müller").encode() if encoding == "macOS" else b"M\x81ller"
    content = zipped({"X" * len(name) + ".py": "", "bo.py": ""}).replace(b"X" * len(name), name)
    write(tmp_path, {"c.zip": content})
    with class_folder(tmp_path / "c.zip") as folder:
        assert [each.student.name for each in find_submissions(folder)[0]] == ["Müller", "bo"]


def test_tar_archives_of_a_student_and_of_a_class(tmp_path):
    write(tmp_path, {"c.tgz": tarred({"./in/ada.py": "", "./in/bo.py": ""})})
    with class_folder(tmp_path / "c.tgz") as folder:
        files = {"cy.tar.gz": tarred({"hw/a.py": GREEDY_FILE, "hw/._a.py": "def act"})}
        assert chosen(folder, files)[0][2] == ("cy", "", 1, "a.py")


@given(st.lists(st.from_regex(r"[ab](_[ab1]){0,2}", fullmatch=True), min_size=2, unique=True))
def test_blackboard_s_users_never_share_a_row(tmp_path_factory, users):
    write(folder := tmp_path_factory.mktemp("in"), {f"a_1_{user}_{AT}_a.py": "" for user in users})
    assert len({each.page for each in find_submissions(folder)[0]}) == len(users)


def test_namesakes_are_told_apart_by_their_ids(tmp_path):
    write(tmp_path, {"li_1_5_a.py": "", "li_2_6_a.py": ""})
    assert [each.page for each in find_submissions(tmp_path)[0]] == ["li-1.html", "li-2.html"]


def test_zips_and_notebooks_beside_other_forms_of_the_same_work(tmp_path):
    packed = zipped({"agent.py": GREEDY_FILE})
    files = {
        "ada/a.py": GREEDY_FILE,
        "ada/old.zip": zipped({"a.txt": ""}),
        "ada.zip": packed,
        "bo.py": "",
    }
    files |= {"bo.ipynb": "", "cy/work.zip": packed, "di.zip": packed, "notes_1_2_x.pdf": ""}
    files["all.zip"] = zipped({"a_1_2_x.py": "", "b_3_4_x.py": ""})
    agents, skipped = chosen(tmp_path, files)
    assert [each[3] for each in agents] == ["a.py", "bo.py", "agent.py", "agent.py"]
    assert list(skipped) == ["ada.zip", "all.zip", "bo.ipynb", "notes_1_2_x.pdf"]
    assert "whole class" in skipped["all.zip"]


def test_a_zip_of_the_folder_of_submissions(tmp_path):
    write(tmp_path, {"c.zip": zipped({"in/a.py": "", "in/b/x.py": "", "__MACOSX/in/._a.py": ""})})
    with class_folder(tmp_path / "c.zip") as folder:
        assert [each.student.name for each in find_submissions(folder)[0]] == ["a", "b"]
    assert not folder.exists()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (zipped({"../out.py": ""}), "leads out of its folder"),
        (zipped({"a\\..\\..\\out.py": ""}), "leads out of its folder"),
        (zipped({"/out.py": ""}), "leads out of its folder"),
        (zipped({"a.py": bytes(uploads.MAX_BYTES + 1)}), "past the limit of 1,000 files or 50 MB"),
        (zipped({f"{i}.py": "" for i in range(1001)}), "past the limit"),
        (zipped({"a.py": ""}, zipfile.ZIP_BZIP2), "zip it again with Deflate"),
        (zipped({"a": "", "a/b.py": ""}), "could not be unpacked"),
        (zipped({"a.py": "x = 1"}, zipfile.ZIP_STORED).replace(b"x = 1", b"x = 2"), "Bad CRC"),
    ],
    ids=range(8),
)
def test_a_bad_zip_is_its_students_fault(tmp_path, content, words):
    write(tmp_path, {"a.zip": content})
    with pytest.raises(FaultError, match=words):
        uploads.contents([uploads.Upload(tmp_path / "a.zip", "a.zip")])


def test_a_download_past_the_limit_is_refused(cli, monkeypatch):
    monkeypatch.setattr(gathering, "MAX_CLASS_FILES", 1)
    write(Path(), {"a.toml": ASSIGNMENT, "class.zip": zipped({"a.py": "", "b.py": ""})})
    status, _, err = cli("grade a.toml class.zip")
    assert (status, "class.zip is past the limit" in err, Path("grades").exists()) == (
        2,
        True,
        False,
    )


@pytest.mark.parametrize(("name", "pack"), [("a.zip", zipped), ("a.tar.gz", tarred)])
@given(st.lists(st.sampled_from(["..", "/", "\\", "a", ".", "C:"]), min_size=1, max_size=7))
def test_nothing_is_unpacked_outside_the_folder(tmp_path_factory, name, pack, parts):
    root = tmp_path_factory.mktemp("zip")
    write(root, {name: pack({"".join(parts) + "x.py": ""})})
    try:
        archives.unpack(root / name, target := root / "1/2/3", 9, 9)
    except archives.ArchiveError:
        target = root / "nothing"
    assert all(path.is_relative_to(target) for path in root.rglob("*x.py"))
