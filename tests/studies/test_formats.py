"""Files that a release wrote. Every later one must open them: never write them again."""

import json
import shutil

import pandas as pd
import pytest
from helpers import ROOT, indices, make

from agents import UCB1, evaluate, load, load_study

FORMAT_1 = ROOT / "tests" / "fixtures" / "format1"
FORMAT_2 = FORMAT_1.with_name("format2")


def test_a_store_of_format_1(tmp_path):
    study = load_study(shutil.copytree(FORMAT_1 / "store", tmp_path / "store"))
    assert list(study) == ["close (gap=1)", "close (gap=3.5)", "coins"]
    assert study.experiment == (FORMAT_1 / "study.toml").read_text()
    assert study.to_frame()["mean"].round(4).tolist() == [
        25.6915,
        26.9643,
        47.5176,
        62.8618,
        1.095,
        1.125,
        1.245,
        2.0475,
    ]
    assert study["coins"]["trained a2c"].seed_regrets.shape == (2, 20)
    assert study["coins"]["lt"].bound == pytest.approx(67.551, abs=1e-3)
    assert study.sweeps["close"].floor.value == pytest.approx(0.652, abs=1e-3)
    assert study.sweeps["close"].worst["batch-ucb (a=0.5)"].regret.mean == pytest.approx(0.826)


def test_an_experiment_file_of_format_1(cli):
    status, out, _ = cli(f"run {FORMAT_1 / 'study.toml'} --out new --dry-run")
    assert (status, "8 cells, 220 runs" in out) == (0, True)


@pytest.mark.parametrize(
    ("name", "scores"), [("symmetric", [-0.04082, -0.041656]), ("recurrent", [0.016832, -0.018201])]
)
def test_a_saved_agent_of_format_1(name, scores):
    agent, env = load(FORMAT_1 / f"{name}.npz"), make("BernoulliBandit-v0", n_arms=2, horizon=12)
    assert indices(agent, env.unwrapped.problem, [(0, 1.0, 1), (1, 0.0, 1)]) == pytest.approx(
        scores, abs=1e-5
    )
    assert len(evaluate(agent, env, runs=5).regrets) == 5


def test_an_assignment_of_format_1_grades_as_it_did_and_into_its_old_folder(cli, tmp_path):
    out = shutil.copytree(FORMAT_1 / "grades", tmp_path / "grades")
    assert cli(f"grade {FORMAT_1 / 'assignment.toml'} {FORMAT_1 / 'class'} --workers 1").status == 0
    now, then = (pd.read_csv(folder / "gradebook.csv") for folder in (out, FORMAT_1 / "grades"))
    assert then["close_calls"].all()
    pd.testing.assert_frame_equal(now, then, rtol=1e-12)


def test_an_assignment_of_format_2_grades_as_it_did(cli, tmp_path):
    course = FORMAT_2 / "course"
    assert cli(f"grade {course / 'assignment.toml'} {course / 'class.zip'} --workers 1").status == 0
    now, then = (pd.read_csv(folder / "gradebook.csv") for folder in (tmp_path / "grades", course))
    assert then["points"].tolist() == [7, 0]
    worded = ["reason"]
    pd.testing.assert_frame_equal(now.drop(columns=worded), then.drop(columns=worded), rtol=1e-12)


def holds(now, then):
    """Whether `now` has all that `then` has. It may have more keys."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == (pytest.approx(then, rel=1e-9) if isinstance(then, float) else then)


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("compare", "compare BernoulliBandit-v0 -a ucb1 -a thompson -e means=[0.3,0.6] --runs 30"),
        ("sweep", "sweep CloseGaussianBandit-v0 -a batch-ucb --over gap=1,3.5 --runs 30"),
        ("advice", f"advise {FORMAT_1 / 'pulls.csv'}"),
    ],
)
def test_json_of_format_1(cli, name, command):
    then = json.loads((FORMAT_1 / f"{name}.json").read_text())
    assert holds(json.loads(cli(f"{command} --json").out), then)


@pytest.mark.parametrize("converted", [False, True])
@pytest.mark.parametrize("version", [2, 3])
def test_a_store_with_records(version, converted, tmp_path, cli):
    fixture = FORMAT_1.with_name(f"format{version}")
    folder = shutil.copytree(fixture / "store", tmp_path / "store")
    if converted:
        out = cli(f"run {fixture / 'study.toml'} --out store").out
        assert f"Played {12 * (version == 2)} new runs" in out
    stored = load_study(folder)["coins"]["ucb1"]
    env = make("BernoulliBandit-v0", instances=[[0.1, 0.9], [0.25, 0.75]], shuffle=True, horizon=6)
    played = evaluate(UCB1(), env, runs=12, seed=7, record=list(stored.records))
    assert len(stored.records) == 7
    for curves in (False, True):
        pd.testing.assert_frame_equal(*(each.to_frame(curves=curves) for each in (stored, played)))


def test_a_saved_agent_of_format_2():
    agent, env = load(FORMAT_2 / "general.npz"), make("BernoulliBandit-v0", n_arms=2, horizon=12)
    scores = indices(agent, env.unwrapped.problem, [(0, 1.0, 1), (1, 0.0, 1)])
    assert scores == pytest.approx([0.219867, 0.172196], abs=1e-5)
    assert agent.recipe["best_step"] == 40_960
