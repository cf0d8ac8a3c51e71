"""Stores that a release wrote load with their own numbers, and `run` keeps them whole."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from helpers import ROOT

from agents import load_study
from agents.studies.runner import StudyRun

pytestmark = pytest.mark.usefixtures("cli")

FIXTURES = ROOT / "tests" / "fixtures"
RUN = "run study.toml --out store --workers 1"


def copy_here(fixture):
    shutil.copytree(FIXTURES / fixture, ".", dirs_exist_ok=True)


def files(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in paths}


def test_a_store_of_format_1():
    copy_here("format1")
    study = load_study("store")
    assert list(study) == ["close (gap=1)", "close (gap=3.5)", "coins"]
    assert study.experiment == Path("study.toml").read_text()
    means = [25.6915, 26.9643, 47.5176, 62.8618, 1.095, 1.125, 1.245, 2.0475]
    assert study.to_frame()["mean"].round(4).tolist() == means
    assert study["coins"]["trained a2c"].seed_regrets.shape == (2, 20)
    assert study["coins"]["lt"].bound == pytest.approx(67.551, abs=1e-3)
    assert study["coins"]["lt"].regret_curve.mean[-1] == pytest.approx(1.245)
    assert study["coins"]["lt"].reward_curve is None
    assert study.sweeps["close"].floor.value == pytest.approx(0.652, abs=1e-3)
    assert study.sweeps["close"].worst["batch-ucb (a=0.5)"].regret.mean == pytest.approx(0.826)
    assert [each["bandit-gym-suite"] for each in study.versions] == ["0.1.0"]


def test_a_store_of_format_3_with_records():
    copy_here("format3")
    result = load_study("store")["coins"]["ucb1"]
    assert (result.mean, result.reward_curve.mean[-1]) == pytest.approx((1.1416667, 0.6625))
    assert {name: values.sum() for name, values in result.records.items()} == {
        "means": 12,
        "pulls": 72,
        "reward": 42,
        "switches": 36,
        "simple_regret": 0,
        "actions": 37,
        "rewards": 42,
    }


def test_a_store_of_format_3_with_tuning_a_sweep_and_training():
    copy_here("format3/trained")
    study = load_study("store")
    means = [0.290719, 0.294649, 0.375002, 0.31744, 0.388592, 0.593382]
    assert study.to_frame()["mean"].round(6).tolist() == means
    worst = {name: round(each.regret.mean, 6) for name, each in study.sweeps["coins"].worst.items()}
    assert worst == {"tuned": 0.386347, "alone": 0.631451, "mixture": 0.405806}


@pytest.mark.slow
@pytest.mark.parametrize("fixture", ["format1", "format3/trained"])
def test_run_keeps_an_old_store_and_its_trained_agents(cli, caplog, fixture):
    copy_here(fixture)
    before, shown, kept = files("store"), repr(load_study("store")), f"store/{fixture[:7]}"
    preview = cli(f"{RUN} --dry-run").out
    assert (f"bandit-gym report {kept}" in preview, "To train" in preview) == (True, False)
    assert files("store") == before
    assert cli(RUN).status == 0
    assert f"bandit-gym report {kept}" in caplog.text
    assert files(kept) == before
    assert files("store/agents") == files(f"{kept}/agents")
    assert repr(load_study(kept)) == shown != repr(load_study("store"))
    assert cli(f"report {kept}").status == 0
    assert "Played 0 new runs" in cli(RUN).out
    assert files("store/agents") == files(f"{kept}/agents")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.slow
def test_an_old_trained_agent_serves_only_its_own_problem(cli):
    copy_here("format3/trained")
    Path("prior.py").write_text(Path("prior.py").read_text().replace("0.6", "0.7"))
    assert cli(f"{RUN} --dry-run").out.count("To train") == 2
    copy_here("format3/trained")
    assert cli(RUN).status == 0
    with pytest.MonkeyPatch.context() as patch:  # as if the prior read a file that has changed
        patch.setattr("agents.studies.cells.sample_digest", lambda envs: "other instances")
        assert len(StudyRun("study.toml", "store", False)._untrained()) == 2


def test_a_second_old_store_does_not_replace_the_first(cli):
    copy_here("format3")
    Path("store/format3").mkdir()
    Path("store/format3/results.sqlite").write_text("mine")
    before = Path("store/results.sqlite").read_bytes()
    assert cli(RUN).status == 0
    assert Path("store/format3/results.sqlite").read_text() == "mine"
    assert Path("store/format3-2/results.sqlite").read_bytes() == before


def test_another_study_s_old_store_is_left_alone(cli):
    copy_here("format3")
    before = files("store")
    Path("other.toml").write_text(Path("study.toml").read_text().replace("ucb1", "thompson"))
    for flag in ("--dry-run", ""):
        assert "holds another study" in cli(f"run other.toml --out store {flag}").err
    assert files("store") == before


def test_a_damaged_old_store_gives_no_other_numbers(cli):
    copy_here("format3")
    with closing(sqlite3.connect("store/results.sqlite")) as database, database:
        database.execute("UPDATE blocks SET regrets = zeroblob(96)")
    damaged = Path("store/results.sqlite").read_bytes()
    with pytest.raises(ValueError, match=r"is damaged.*under release 0\.2\.0"):
        load_study("store")
    assert "Played 12 new runs" in cli(RUN).out
    assert Path("store/format3/results.sqlite").read_bytes() == damaged
