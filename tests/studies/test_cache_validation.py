"""Stored work is used only while a fresh study would give the same numbers."""

import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pytest
from helpers import GREEDY_FILE

from agents import load_study, run_study
from agents.files import fingerprint
from agents.studies import cache_validation
from agents.training import config as recipes

pytestmark = pytest.mark.filterwarnings("ignore:.*edge of the grid")

RUN = "run study.toml --out out --workers 1"
STUDY = """
runs = 120

[[environments]]
name = "coins"
id = "BernoulliBandit-v0"
args = { horizon = 24, batch_size = 2, n_arms = 2 }

[[agents]]
use = "ucb1"

[[agents]]
use = "greedy.py"
"""
TUNED = '"tuned:ucb1:c=[0.1,1,8],tuning_runs=60"'
TRAINED = """
[[train]]
algo = "a2c"
seeds = [0]
settings = { steps = 256, copies = 16, evaluations = 1, selection_runs = 10 }
"""
PRIOR = 'id = "BernoulliBandit-v0", args = { horizon = 12, n_arms = 2, prior = "problem.py:prior" }'
ARMS = 'id = "LightTailedBandit-v0", args = { horizon = 12, arms = "problem.py:ARMS" }'
PROBLEM_FILE = """
import gymnasium as gym
import numpy as np
from bandit_gym.arms import Arm

DATA = np.loadtxt("data.csv")

def prior(rng, n_arms):
    return DATA[rng.integers(len(DATA), size=n_arms)]

def draw(rng):
    return gym.make("BernoulliBandit-v0", means=list(DATA), horizon=12)

class Resampled(Arm):
    variance = 0.25
    def __init__(self, shift):
        self.shift, self.mean = shift, DATA.mean() + shift
    def sample(self, rng):
        return self.shift + DATA[rng.integers(len(DATA))]

ARMS = [Resampled(0), Resampled(0.1)]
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


@pytest.mark.slow
def test_comments_docstrings_and_layout_cost_nothing(run):
    assert run() == ([], 240)
    edited = GREEDY_FILE.replace("class Greedy:", 'class Greedy:  # mine\n\n    """Greedy."""')
    Path("greedy.py").write_text(edited.replace("self.start = start", "self.start=(start)"))
    assert run() == ([], 0)
    Path("greedy.py").write_text(edited.replace("5.0", "4.0"))
    reason = "To play, as the agent's code, arguments or weights have changed: greedy.py on coins"
    assert run() == ([reason], 120)
    Path("greedy.py").write_text(GREEDY_FILE)
    assert run() == ([], 0)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("horizon = 24", "horizon = 26", "the environment's arguments or files have changed"),
        ("runs = 120", "runs = 120\nseed = 1", "the seed has changed"),
        ("runs = 120", "runs = 130", "the number of runs has changed"),
        ("runs = 120", 'runs = 120\nrecord = ["pulls"]', "a record was added"),
    ],
    ids=["environment", "seed", "runs", "record"],
)
@pytest.mark.slow
def test_a_dry_run_gives_the_reason(run, old, new, reason):
    text = STUDY.replace("greedy.py", "thompson")
    run(text)
    assert run(text.replace(old, new))[0] == [
        f"To play, as {reason}: ucb1 on coins, thompson on coins"
    ]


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
    assert "the stored runs come out otherwise now: greedy.py" in reasons[0]
    assert (played, mean > first) == (120, True)
    assert "1 cell is played again, as the stored runs come out otherwise" in caplog.text
    assert with_rule(GREEDY_FILE) == ([], 0, first)


@pytest.mark.parametrize("library", ["numpy", fingerprint.PACKAGE])
def test_other_software_plays_and_tunes_again(run, monkeypatch, caplog, library):
    text = STUDY.replace('"greedy.py"', TUNED)
    run(text)
    with monkeypatch.context() as upgrade:
        versions = fingerprint.versions()
        upgrade.setattr(fingerprint, "versions", lambda: versions | {library: "9.9"})
        (tune, play, _), played = run(text)
    assert tune.endswith("or the software have changed")
    assert (play, played) == ("To play, as the software has changed: ucb1 on coins", 240)
    assert f"{library} 9.9 (was {versions[library]})" in caplog.text
    assert [each[library] for each in load_study("out").versions] == ["9.9"]
    assert run(text) == ([], 0)


def test_an_edit_to_this_package_plays_again(run, monkeypatch):
    run()
    monkeypatch.setattr(fingerprint, "package_digest", lambda: "edited")
    assert run()[1] == 240


def assert_as_fresh():
    fresh = run_study("study.toml", tempfile.mkdtemp(dir="."))
    for kind in ({"per_run": True}, {"curves": True}):
        assert load_study("out").to_frame(**kind).equals(fresh.to_frame(**kind))


def own_problem(argument, agent='"ucb1"', runs=120):
    Path("problem.py").write_text(PROBLEM_FILE)
    return f"""
        runs = {runs}
        agents = [{{ name = "it", use = {agent} }}]
        environments = [{{ name = "own", {argument} }}]
    """


def test_a_prior_s_file_changes_and_runs_are_raised(run):
    Path("data.csv").write_text("0.4\n0.5\n0.6")
    run(own_problem(PRIOR))
    assert run(own_problem(PRIOR)) == ([], 0)
    Path("data.csv").write_text("0.1\n0.5\n0.9")
    reason = "To play, as the drawn instances have changed: it on own"
    assert run(own_problem(PRIOR, runs=1500)) == ([reason], 1500)
    assert_as_fresh()
    Path("data.csv").write_text("0.4\n0.5\n0.6")
    assert run(own_problem(PRIOR)) == ([], 0)


def test_a_change_that_only_the_last_run_meets(run, monkeypatch):
    monkeypatch.setattr(cache_validation, "_REPLAY_SECONDS", 0)
    means = np.random.default_rng(0).random(20_000)
    np.savetxt("data.csv", means)
    text = 'record = ["means"]' + own_problem(PRIOR, runs=2000)
    run(text)
    met = load_study("out")["own"]["it"].records["means"]
    late = np.setdiff1d(met[-1], met[:-1])[0]
    np.savetxt("data.csv", np.where(means == late, late / 2, means))
    assert run(text)[1] == 2000
    assert_as_fresh()


@pytest.mark.slow
def test_own_arms_whose_file_changes_but_not_their_means(run):
    Path("data.csv").write_text("0.4\n0.6")
    run(own_problem(ARMS))
    assert run(own_problem(ARMS)) == ([], 0)
    Path("data.csv").write_text("0\n1")
    assert run(own_problem(ARMS))[1] == 120
    assert_as_fresh()


@pytest.mark.parametrize("use", ['"greedy.py"', '"tuned:greedy.py:start=[0,1,9],tuning_runs=60"'])
@pytest.mark.slow
def test_an_agent_whose_file_changes(run, use):
    Path("greedy.py").write_text(GREEDY_FILE.replace("= start", "= start * np.loadtxt('data.csv')"))
    Path("data.csv").write_text("1")
    run(text := STUDY.replace('"greedy.py"', use))
    assert run(text) == ([], 0)
    Path("data.csv").write_text("20")
    assert run(text)[1] == 120
    assert_as_fresh()


@pytest.mark.slow
def test_an_agent_with_randomness_of_its_own_goes_on(run, monkeypatch):
    source = GREEDY_FILE.replace("self.total / self.pulls", "np.random.default_rng().random(2)")
    Path("greedy.py").write_text(source)
    text = STUDY.replace("120", "3").replace("24,", "2000,")
    with warnings.catch_warnings(action="ignore"):
        assert [run(text)[1], run(text)[1]] == [6, 0]
        monkeypatch.setattr(fingerprint, "software_digest", lambda: "another module")
        assert run(text)[1] == 3


@pytest.mark.slow
def test_a_choice_is_made_again_when_the_prior_s_file_changes(run):
    Path("data.csv").write_text("0.4\n0.5\n0.6")
    run(text := own_problem(PRIOR, TUNED))
    assert run(text) == ([], 0)
    Path("data.csv").write_text("0.1\n0.5\n0.9")
    assert run(text)[0][0].startswith("To tune: it on own, as its candidates, its objective")
    assert_as_fresh()


@pytest.mark.slow
@pytest.mark.parametrize("source", ['on = "own"', 'on = ["own"]', 'problems = "problem.py:draw"'])
def test_an_agent_is_trained_again_when_the_prior_s_file_changes(run, source):
    Path("data.csv").write_text("0.4\n0.5\n0.6")
    run(text := own_problem(PRIOR, runs=20) + TRAINED + source)
    assert run(text) == ([], 0)
    Path("data.csv").write_text("0.1\n0.5\n0.9")
    assert run(text)[0][0].startswith("To train")
    assert len(list(Path("out/agents").iterdir())) == 2
    assert_as_fresh()


@pytest.mark.slow
def test_a_trained_agent_outlasts_a_change_of_default_settings(run, monkeypatch):
    text = STUDY.replace("120", "20") + TRAINED
    run(text)
    monkeypatch.setitem(recipes.ALGORITHMS["a2c"], "learning_rate", 0.123)
    assert run(text) == ([], 0)
    assert "had another problem or other settings" in run(text.replace("256", "512"))[0][0]
