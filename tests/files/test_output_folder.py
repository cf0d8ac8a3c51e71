import pytest
from helpers import ROOT

from agents.files.writing import OutputFolder


def contents(folder):
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def test_only_our_own_unchanged_files_are_replaced_or_removed(tmp_path):
    output = OutputFolder(tmp_path, ".marker")
    output.replace({"a.csv": b"1", "pages/gone.html": b"2", "pages/edited.html": b"3"})
    (tmp_path / "pages/edited.html").write_text("edited")
    (tmp_path / "mine.txt").write_text("mine")
    output.replace({"a.csv": b"4"})
    assert contents(tmp_path) == {"a.csv": "4", "pages/edited.html": "edited", "mine.txt": "mine"}


@pytest.mark.parametrize("name", ["a.csv", "new.csv"])
def test_a_file_in_the_way_stops_all_writing(tmp_path, name):
    output = OutputFolder(tmp_path, ".marker")
    output.replace({"a.csv": b"1", "b.csv": b"2"})
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(ValueError, match=f"{name} was not written by this command, or has been"):
        output.replace({"b.csv": b"3", "a.csv": b"4", "new.csv": b"5"})
    assert contents(tmp_path) == before


def test_nothing_is_written_through_a_link(tmp_path):
    output = OutputFolder(tmp_path / "out", ".marker")
    output.replace({"a.csv": b"1"})
    (tmp_path / "out/pages").symlink_to(tmp_path)
    with pytest.raises(ValueError, match="is a link"):
        output.replace({"pages/b.html": b"2"})


def test_a_report_folder_of_format_1_is_still_ours(tmp_path):
    (tmp_path / ".marker").write_bytes((ROOT / "tests/fixtures/format1/report-list").read_bytes())
    for name in ("index.html", "pairs.csv", "mine.csv"):
        (tmp_path / name).write_text("old")
    OutputFolder(tmp_path, ".marker").replace({"index.html": b"new"})
    assert contents(tmp_path) == {"index.html": "new", "mine.csv": "old"}
