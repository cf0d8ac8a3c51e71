"""Files that a release wrote. Every later one must open them: never write them again."""

import json
import shutil

import pandas as pd
import pytest
from helpers import ROOT, indices, make

from agents import evaluate, load

FORMAT_1 = ROOT / "tests" / "fixtures" / "format1"
FORMAT_2 = FORMAT_1.with_name("format2")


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


def test_a_saved_agent_of_format_2():
    agent, env = load(FORMAT_2 / "general.npz"), make("BernoulliBandit-v0", n_arms=2, horizon=12)
    scores = indices(agent, env.unwrapped.problem, [(0, 1.0, 1), (1, 0.0, 1)])
    assert scores == pytest.approx([0.219867, 0.172196], abs=1e-5)
    assert agent.recipe["best_step"] == 40_960
