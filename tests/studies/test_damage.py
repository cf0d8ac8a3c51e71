"""A damaged store never gives other numbers, and `run` keeps what is whole."""

import shutil
import sqlite3
import warnings
from contextlib import closing

import numpy as np
import pytest
from helpers import ROOT

from agents import load_study, run_study
from agents.studies.runner import StudyRun

STUDY = """
runs = 4000
record = ["switches"]

[[environments]]
id = "BernoulliBandit-v0"
args = { horizon = 4 }

[[agents]]
use = "ucb1"
grid = { c = [0.5, 1] }
"""
BLOCK, ALL = 1000, 8000


def numbers(study):
    frames = (study.to_frame(**kind) for kind in ({}, {"per_run": True}, {"curves": True}))
    return [frame.to_numpy().tolist() for frame in frames], study.versions, study.experiment


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    (folder / "study.toml").write_text(STUDY)
    expected = numbers(run_study(folder / "study.toml", folder / "out"))
    return folder / "study.toml", (folder / "out" / "results.sqlite").read_bytes(), repr(expected)


def flipped(content, bit):
    changed = bytearray(content)
    changed[bit // 8] ^= 1 << bit % 8
    return changed


def mend(whole, content, out):
    """Return the runs that are played again. Before that, loading gives the same or a refusal."""
    source, _, expected = whole
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir()
    (out / "results.sqlite").write_bytes(content)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "these results are whole")
        try:
            found = repr(numbers(load_study(out)))
        except ValueError as error:
            found = str(error)
    assert found == expected or "play the rest again, run: " in found
    assert (out / "results.sqlite").read_bytes() == content
    work = StudyRun(source, out, False)
    work.run(1, None, False)
    assert repr(numbers(load_study(out))) == expected
    return work.played


@pytest.mark.slow
def test_one_flipped_bit_costs_one_block_at_most(whole, tmp_path):
    bits = np.random.default_rng(0).integers(8 * len(whole[1]), size=25)
    played = [mend(whole, flipped(whole[1], bit), tmp_path / "out") for bit in bits]
    assert max(played) == BLOCK


@pytest.mark.slow
def test_damage_to_the_first_page_gives_no_other_numbers(whole, tmp_path):
    tables = whole[1].index(b"CREATE TABLE blocks")
    for byte in (31, 36, 47, 59, 100, 104, tables, tables + 22):
        mend(whole, flipped(whole[1], 8 * byte + 1), tmp_path / "out")


@pytest.mark.parametrize("byte", [0, 16, 63, 68])
def test_a_file_whose_header_is_not_ours_is_refused_and_left_alone(whole, tmp_path, byte):
    file = tmp_path / "results.sqlite"
    file.write_bytes(content := flipped(whole[1], 8 * byte + 1))
    for attempt in (lambda: load_study(tmp_path), lambda: run_study(whole[0], tmp_path)):
        with pytest.raises(ValueError, match=r"header is damaged|another program|has format 6"):
            attempt()
    assert file.read_bytes() == content
    file.write_bytes(b"")
    assert repr(numbers(run_study(whole[0], tmp_path))) == whole[2]


def test_a_file_cut_short_or_with_a_page_wiped_keeps_the_rest(whole, tmp_path):
    content, page = whole[1], 4096
    middle = len(content) // page // 2 * page
    for damaged in (
        content[: len(content) * 3 // 4],
        content[:middle] + bytes(page) + content[middle + page :],
    ):
        assert 0 < mend(whole, damaged, tmp_path / "out") < ALL


def test_the_user_is_told(whole, tmp_path, cli, caplog):
    source, content, _ = whole
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "results.sqlite").write_bytes(content)
    with closing(sqlite3.connect("out/results.sqlite")) as database, database:
        database.execute("UPDATE blocks SET regrets = zeroblob(8000) WHERE rowid = 2")
    damaged = (tmp_path / "out" / "results.sqlite").read_bytes()
    assert "is damaged. To keep what is whole" in cli("report out").err
    preview = cli(f"run {source} --out out --dry-run").out
    assert "To play, as damage to the store took some of its runs: ucb1 (c=0.5) on" in preview
    assert "Played 1,000 new runs" in cli(f"run {source} --out out --workers 1").out
    assert "was damaged. What was whole is kept" in caplog.text
    assert (tmp_path / "out" / "results.damaged.sqlite").read_bytes() == damaged
    (tmp_path / "out" / "results.sqlite").write_bytes(content[:-100])
    assert cli(f"run {source} --out out --workers 1").status == 0
    kept = sorted(file.read_bytes() for file in (tmp_path / "out").glob("results.damaged*"))
    assert kept == sorted([damaged, content[:-100]])


def test_results_that_the_damage_missed_load_with_a_warning(whole, tmp_path):
    (tmp_path / "results.sqlite").write_bytes(whole[1].replace(b"adopted{}", b"adopted[]"))
    with pytest.warns(UserWarning, match="these results are whole, but .* is damaged"):
        assert repr(numbers(load_study(tmp_path))) == whole[2]


@pytest.mark.slow
def test_a_damaged_trained_agent_is_trained_again(cli, tmp_path):
    fixture = ROOT / "tests" / "fixtures" / "format1"
    file = min((shutil.copytree(fixture / "store", tmp_path / "out") / "agents").iterdir())
    file.write_bytes(file.read_bytes()[:-40])
    run = f"run {fixture / 'study.toml'} --out out --workers 1"
    assert f"seed 0, on coins, as out/agents/{file.name} is damaged" in cli(f"{run} --dry-run").out
    assert cli(run).status == 0
    assert "To train" not in cli(f"{run} --dry-run").out
