"""Stored work lasts exactly as long as the numbers would be the same."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import GREEDY_FILE, ROOT

from agents import load_study, run_study
from agents.studies import cells, sampling, software
from agents.training import config as recipes
from bandit_gym.problems import priors as laws

FORMAT_1 = ROOT / "tests" / "fixtures" / "format1"
RUN = "run study.toml --out out --workers 1"
STUDY = """
runs = 1200

[[environments]]
name = "coins"
id = "BernoulliBandit-v0"
args = { horizon = 24, batch_size = 2, n_arms = 2 }

[[agents]]
use = "ucb1"

[[agents]]
use = "greedy.py"
"""


@pytest.fixture
def run(cli):
    Path("greedy.py").write_text(GREEDY_FILE)

    def run(text=STUDY):
        """Return the reasons that a dry run gives, and the runs that are then played."""
        Path("study.toml").write_text(text)
        preview = cli(f"{RUN} --dry-run").out
        status, out, err = cli(RUN)
        assert status == 0, err
        reasons = [line for line in preview.splitlines() if line.startswith("To ")]
        return reasons, int(out.split("Played ")[1].split()[0].replace(",", ""))

    return run


@pytest.fixture
def upgrade(monkeypatch):
    def upgrade(**versions):
        changed = software.versions() | versions
        monkeypatch.setattr(software, "versions", lambda: changed)

    return upgrade


@pytest.mark.filterwarnings("ignore:these runs were played under NumPy")
def test_the_first_release_s_runs_and_trained_agents_are_kept(cli, tmp_path, upgrade):
    out = shutil.copytree(FORMAT_1 / "store", tmp_path / "out")
    before = load_study(out).to_frame()["mean"].tolist()
    trained = {file: file.stat().st_mtime_ns for file in out.glob("agents/*")}
    upgrade(**{software.PACKAGE: "9.0.0"})
    assert "Played 0 new runs" in cli(f"run {FORMAT_1 / 'study.toml'} --out out --workers 1").out
    assert {file: file.stat().st_mtime_ns for file in out.glob("agents/*")} == trained
    assert load_study(out).to_frame()["mean"].tolist() == before
    assert [each[software.PACKAGE] for each in load_study(out).versions] == ["0.1.0"]


def test_comments_docstrings_and_layout_cost_nothing(run):
    assert run() == ([], 2400)
    edited = GREEDY_FILE.replace("class Greedy:", 'class Greedy:  # mine\n\n    """Greedy."""')
    Path("greedy.py").write_text(edited.replace("self.start = start", "self.start=(start)"))
    assert run() == ([], 0)
    Path("greedy.py").write_text(edited.replace("5.0", "4.0"))
    reason = "To play, as the agent's code, arguments or weights have changed: greedy.py on coins"
    assert run() == ([reason], 1200)
    Path("greedy.py").write_text(GREEDY_FILE)
    assert run() == ([], 0)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("horizon = 24", "horizon = 26", "the environment's arguments or files have changed"),
        ("runs = 1200", "runs = 1200\nseed = 1", "the seed has changed"),
        ("runs = 1200", "runs = 1300", "the number of runs has changed"),
        ("runs = 1200", 'runs = 1200\nrecord = ["pulls"]', "a record was added"),
    ],
    ids=["environment", "seed", "runs", "record"],
)
def test_a_dry_run_gives_the_reason(run, old, new, reason):
    text = STUDY.replace("greedy.py", "thompson")
    run(text)
    assert run(text.replace(old, new))[0] == [
        f"To play, as {reason}: ucb1 on coins, thompson on coins"
    ]


def test_a_listed_correction_plays_its_cells_again_and_no_others(run, monkeypatch):
    text = STUDY.replace("greedy.py", "discounted-ucb")
    with monkeypatch.context() as before:
        before.setattr(cells, "corrections_of", lambda agent, setting: [])
        run(text)
    reason = "To play, as its default memory now allows for the batch size: discounted-ucb on coins"
    assert run(text) == ([reason], 1200)


def test_an_edit_that_no_key_sees_is_found_by_playing(run, monkeypatch, tmp_path_factory, caplog):
    monkeypatch.syspath_prepend(elsewhere := tmp_path_factory.mktemp("elsewhere"))
    Path("greedy.py").write_text("from far_rule import Greedy\nclass Mine(Greedy): pass")

    def with_rule(text):
        (elsewhere / "far_rule.py").write_text(text)
        sys.modules.pop("far_rule", None)
        outcome = run()
        return *outcome, load_study("out")["coins"]["greedy.py"].mean

    *_, first = with_rule(GREEDY_FILE)
    assert with_rule(GREEDY_FILE + "# a comment") == ([], 0, first)
    reasons, played, mean = with_rule(GREEDY_FILE.replace("argmax", "argmin") + "#")
    assert "its stored runs come out otherwise under the code as it is now: greedy.py" in reasons[0]
    assert (played, mean > first) == (1200, True)
    assert "The stored runs of 1 cell come out otherwise" in caplog.text
    assert with_rule(GREEDY_FILE) == ([], 0, first)


def other_instances(monkeypatch):
    draw = laws.Prior.draw
    monkeypatch.setattr(laws.Prior, "draw", lambda *arguments: draw(*arguments) / 2)


def test_another_numpy_keeps_what_repeats_and_says_so(run, upgrade):
    run()
    upgrade(numpy="9.9")
    Path("study.toml").write_text(STUDY.replace("1200", "2000"))
    with pytest.warns(UserWarning, match=f"played under NumPy {np.__version__} and 9.9, and this"):
        study = run_study("study.toml", "out")
    assert [each["numpy"] for each in study.versions] == [np.__version__, "9.9"]


@pytest.mark.filterwarnings("ignore:.*edge of the grid")
def test_another_numpy_with_other_draws_mixes_nothing(run, upgrade, monkeypatch):
    text = STUDY.replace('"greedy.py"', '"tuned:ucb1:c=[0.1,1,8],tuning_runs=60"')
    run(text)
    upgrade(numpy="9.9")
    other_instances(monkeypatch)
    (tune, play, _), played = run(text)
    assert tune.endswith("as the runs that it was chosen on come out otherwise now")
    assert f"under numpy 9.9 (was {np.__version__}): ucb1 on coins" in play
    assert played == 2400
    assert [each["numpy"] for each in load_study("out").versions] == ["9.9"]
    assert (
        load_study("out")
        .to_frame()["mean"]
        .equals(run_study("study.toml", "fresh").to_frame()["mean"])
    )


def test_draws_that_differ_too_rarely_for_the_first_runs_are_found(run, upgrade, monkeypatch):
    run()
    upgrade(numpy="9.9")
    total = sampling._total
    monkeypatch.setattr(sampling, "_total", lambda *arguments: total(*arguments) + 1)
    assert run()[1] == 2400


def test_a_tuned_choice_outlasts_an_upgrade(run, upgrade):
    text = STUDY.replace('"greedy.py"', '"tuned:ucb1:c=[0.1,1,8],tuning_runs=60"')
    run(text)
    upgrade(**{software.PACKAGE: "9.0.0"})
    assert run(text) == ([], 0)
    assert "as its candidates, their code" in run("seed = 1" + text)[0][0]


def test_a_trained_agent_outlasts_a_change_of_default_settings(run, monkeypatch):
    text = STUDY.replace("1200", "20") + (
        '[[train]]\nalgo = "a2c"\nseeds = [0]\n'
        "settings = { steps = 256, copies = 16, evaluations = 1, selection_runs = 10 }"
    )
    run(text)
    monkeypatch.setitem(recipes.ALGORITHMS["a2c"], "learning_rate", 0.123)
    assert run(text) == ([], 0)
    assert "had another problem or other settings" in run(text.replace("256", "512"))[0][0]
