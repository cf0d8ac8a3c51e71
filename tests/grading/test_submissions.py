"""A class's work as a course site hands it over."""

import io
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from helpers import GREEDY_FILE, make, notebook
from hypothesis import given
from hypothesis import strategies as st

from agents import evaluate
from agents.grading import submissions, uploads
from agents.grading.faults import FaultError
from agents.grading.submissions import find_submissions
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


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(content := io.BytesIO(), "w", compression) as archive:
        for name, each in files.items():
            archive.writestr(name, each)
    return content.getvalue()


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


@pytest.mark.slow
def test_a_canvas_download_is_graded_as_it_comes(cli):
    files = {
        "ada_12345_678_agent-1.py": "raise ValueError('superseded')\n" + GREEDY_FILE,
        "ada_12345_679_agent.py": HELPED,
        "ada_12345_1000_helpers-2.py": "ONE = 1",
        "ada_12345_999_helpers-1.py": "ONE = -9",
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
    assert "Of the 4 uploads of ada (12345), the agent is in ada_12345_679_agent.py" in out
    page = Path("grades", book["feedback"]["ada"]).read_text()
    assert "taken from <strong>ada_12345_679_agent.py" in page
    assert "3 of 5 grades" in cli("grade a.toml class.zip --workers 1").err
    assert Path("grades", book["feedback"]["ada"]).read_text() == page


def chosen(folder, files):
    """Return each student's id, and the upload and the file of their agent."""
    write(folder, files)
    found, skipped = find_submissions(folder)
    agents = {}
    for each in found:
        own = uploads.contents(each.uploads)
        name = uploads.find_agent_file(own, None, None, set())
        agents[each.student] = each.id, own[name].upload, name.as_posix()
    return agents, dict(skipped)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["a_1_9_old.py", "a_1_10_new.ipynb"], {"a": ("1", 1, "new.ipynb")}),
        (["de_la_cruz_late_7_8_my_agent (1)-2.py"], {"de_la_cruz": ("7", 0, "my_agent.py")}),
        (["Ada L_91_assignsubmission_file/a.py"], {"Ada L": ("91", 0, "a.py")}),
        (["Ada L_91_assignsubmission_file_a.py"], {"Ada L": ("91", 0, "a.py")}),
        (
            [f"Lab 1_ada7_attempt_2026-01-{end}.py" for end in ("09-10-00-00_b", "10-09-00-00_a")],
            {"ada7": ("ada7", 1, "a.py")},
        ),
        (
            ["hw_1_2_ada.py", "hw_1_2_bo.py"],
            {f"hw_1_2_{name}": (None, 0, f"hw_1_2_{name}.py") for name in ("ada", "bo")},
        ),
        (["ada/a.py", "ada/a.ipynb"], {"ada": (None, 0, "a.py")}),
    ],
)  # fmt: skip
def test_whose_files_they_are_and_which_counts(tmp_path, names, expected):
    assert chosen(tmp_path, dict.fromkeys(names, GREEDY_FILE)) == (expected, {})


def test_namesakes_are_told_apart_by_their_ids(tmp_path):
    write(tmp_path, {"li_1_5_a.py": "", "li_2_6_a.py": ""})
    assert [each.page for each in find_submissions(tmp_path)[0]] == ["li-1.html", "li-2.html"]


def test_zips_and_notebooks_beside_other_forms_of_the_same_work(tmp_path):
    packed = zipped({"agent.py": GREEDY_FILE})
    files = {"ada/a.py": GREEDY_FILE, "ada/old.zip": packed, "ada.zip": packed, "bo.py": ""}
    files |= {"bo.ipynb": "", "cy/work.zip": packed, "di.zip": packed, "notes_1_2_x.pdf": ""}
    files["all.zip"] = zipped({"a_1_2_x.py": "", "b_3_4_x.py": ""})
    agents, skipped = chosen(tmp_path, files)
    assert [each[2] for each in agents.values()] == ["a.py", "bo.py", "agent.py", "agent.py"]
    assert list(skipped) == ["ada.zip", "all.zip", "bo.ipynb", "notes_1_2_x.pdf"]
    assert "whole class" in skipped["all.zip"]


def test_a_zip_of_the_folder_of_submissions(tmp_path):
    write(tmp_path, {"c.zip": zipped({"in/a.py": "", "in/b/x.py": "", "__MACOSX/in/._a.py": ""})})
    with submissions.class_folder(tmp_path / "c.zip") as folder:
        assert [each.student for each in find_submissions(folder)[0]] == ["a", "b"]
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
    monkeypatch.setattr(submissions, "MAX_CLASS_FILES", 1)
    write(Path(), {"a.toml": ASSIGNMENT, "class.zip": zipped({"a.py": "", "b.py": ""})})
    status, _, err = cli("grade a.toml class.zip")
    assert (status, "class.zip is past the limit" in err, Path("grades").exists()) == (
        2,
        True,
        False,
    )


@given(st.lists(st.sampled_from(["..", "/", "\\", "a", ".", "C:"]), min_size=1, max_size=7))
def test_nothing_is_unpacked_outside_the_folder(tmp_path_factory, parts):
    root = tmp_path_factory.mktemp("zip")
    write(root, {"a.zip": zipped({"".join(parts) + "x.py": ""})})
    try:
        uploads.unpack(root / "a.zip", target := root / "1/2/3", 9, 9)
    except uploads.ArchiveError:
        target = root / "nothing"
    assert all(path.is_relative_to(target) for path in root.rglob("*x.py"))
