"""Tables, sweeps, studies and reports that rank by simple regret."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from helpers import FixedArm, make

from agents import UCB1, compare, load_study, sweep
from agents.reports import contents
from agents.results.statistics import estimate_of

ADVISER_FILE = """
class Adviser:
    def __init__(self, plays=0, recommends=0):
        self.plays, self.recommends = plays, recommends
    def reset(self, problem, rng):
        pass
    def act(self, observation):
        return self.plays
    def update(self, arm, reward, pulls):
        pass
    def recommend(self):
        return self.recommends
"""
STUDY = """
runs = 5
rank_by = "{rank_by}"

[[environments]]
name = "coins"
id = "BernoulliBandit-v0"
args = {{ horizon = 4 }}
grid = {{ means = [[0.75, 0.5], [0.75, 0.25]] }}

[[environments]]
name = "by regret"
id = "BernoulliBandit-v0"
args = {{ horizon = 4, means = [0.75, 0.5] }}
rank_by = "regret"

[[agents]]
name = "earns"
use = "adviser.py"
args = {{ plays = 0, recommends = 1 }}

[[agents]]
name = "learns"
use = "adviser.py"
args = {{ plays = 1, recommends = 0 }}
"""


class Adviser(FixedArm):
    def __init__(self, plays, recommends):
        self.arm, self.recommends = plays, recommends

    def recommend(self):
        return self.recommends


OPPOSITES = {"earns": Adviser(0, 1), "learns": Adviser(1, 0)}
COINS = make("BernoulliBandit-v0", means=[0.75, 0.5], horizon=4)


def test_order_leader_and_differences_follow_the_measure():
    usual = compare(OPPOSITES, COINS, runs=5, record="simple_regret")
    simple = compare(OPPOSITES, COINS, runs=5, rank_by="simple_regret")
    assert [each.difference("earns", "learns").mean for each in (usual, simple)] == [-1, 0.25]
    assert usual.to_frame()["agent"].tolist() == ["earns", "learns"]
    assert "rank_by" not in usual.to_frame()
    assert "ranked by" not in str(usual)
    columns = ["agent", "rank", "rank_by", "mean", "simple_regret", "behind_leader"]
    assert simple.to_frame()[columns].to_numpy().tolist() == [
        ["learns", 1, "simple_regret", 1, 0, 0],
        ["earns", 2, "simple_regret", 0, 0.25, 0.25],
    ]
    title, header, _, first, *_ = str(simple).splitlines()
    assert title.endswith("ranked by simple regret")
    assert header.count("simple regret") == 1
    assert first.split()[:4] == ["1", "learns", "0", "leader"]
    assert "of the rate" in str(usual)
    assert "of the rate" not in str(simple)


def test_the_verdict_is_of_simple_regret():
    agents = {"earns": Adviser(0, 1), "wastes": Adviser(1, 1)}
    assert "equal in every run" not in str(compare(agents, COINS, runs=5))
    assert "equal in every run" in str(compare(agents, COINS, runs=5, rank_by="simple_regret"))


def test_training_seeds_are_the_unit_of_the_interval():
    env = make("BernoulliBandit-v0", means=[0.75, 0.5, 0.25], horizon=4)
    agents = {"seeds": [Adviser(0, arm) for arm in range(3)], "one": Adviser(0, 0)}
    gap = compare(agents, env, runs=50, rank_by="simple_regret").difference("seeds", "one")
    assert gap.interval == pytest.approx(estimate_of([0, 0.25, 0.5]).interval)


def test_differences_are_paired_by_instance():
    env = make("BernoulliBandit-v0", n_arms=2, horizon=2)
    result = compare(OPPOSITES, env, runs=40, record="means", rank_by="simple_regret")
    means = result["earns"].records["means"]
    expected = estimate_of(means[:, 0] - means[:, 1]).interval
    assert result.difference("earns", "learns").interval == pytest.approx(expected)


@pytest.mark.parametrize(("size", "panels"), [(None, 2), ((3.4, 2.5), 1)])
def test_the_picture_shows_simple_regret_with_the_leader_on_top(size, panels, tmp_path):
    result = compare(OPPOSITES, COINS, runs=5, rank_by="simple_regret")
    figure = result.plot(tmp_path / "ranking.svg", size=size)
    axes = figure.axes[0]
    assert (len(figure.axes), axes.get_xlabel()) == (panels, "mean simple regret")
    assert [label.get_text() for label in axes.get_yticklabels()] == ["learns", "earns"]
    assert axes.yaxis_inverted()
    assert [each[0].get_xydata().tolist() for each in axes.containers] == [[[0.25, 1]], [[0, 0]]]


def test_a_sweep_finds_the_worst_simple_regret_unscaled_and_with_no_floor():
    env = make("CloseGaussianBandit-v0", horizon=100, batch_size=50)
    result = sweep(OPPOSITES, env, "gap", [1, 4, 2], runs=20, rank_by="simple_regret")
    assert (result.scaled, result.floor) == (False, None)
    gaps = np.array([1, 4, 2]) * math.sqrt(env.unwrapped.problem.variance / 100)
    both = np.sum([[each.mean for each in result.curve(name)] for name in OPPOSITES], axis=0)
    assert both == pytest.approx(gaps)  # one of the two recommends the worse arm
    assert all(0 < worst.regret.mean < gaps.max() for worst in result.worst.values())
    assert "worst simple regret" in str(result)


def test_an_unknown_measure_is_refused():
    with pytest.raises(ValueError, match=r"unknown rank_by 'simple'.*simple_regret"):
        compare([UCB1()], COINS, rank_by="simple")


@pytest.mark.parametrize("command", ["compare", "sweep --over horizon=4"])
def test_the_command_line(command, cli, tmp_path):
    (tmp_path / "adviser.py").write_text(ADVISER_FILE)
    agents = "-a adviser.py:recommends=1 -a adviser.py:plays=1"
    line = f"{command} BernoulliBandit-v0 -e means=[0.75,0.5] {agents} --runs 2 --json"
    rows = json.loads(cli(f"{line} --rank-by simple_regret").out)["results"]
    assert [(row["agent"], row["rank_by"], row["behind_leader"]) for row in rows] == [
        ("adviser.py:plays=1", "simple_regret", 0),
        ("adviser.py:recommends=1", "simple_regret", 0.25),
    ]


@pytest.mark.slow
def test_a_study_keeps_its_measure_and_its_report_follows_it(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(contents, "DRAWN", 0)
    (tmp_path / "adviser.py").write_text(ADVISER_FILE)

    def run(rank_by, flags=""):
        (tmp_path / "study.toml").write_text(STUDY.format(rank_by=rank_by))
        return cli(f"run study.toml --out out --workers 1 {flags}")

    assert "in rank_by: unknown rank_by 'simple'" in run("simple").err
    assert "simple regret" not in run("regret").out
    assert "a record was added" in run("simple_regret", "--dry-run").out
    assert "worst simple regret" in run("simple_regret").out
    study = load_study(tmp_path / "out")
    assert [each.rank_by for each in study.values()] == ["simple_regret"] * 2 + ["regret"]
    assert study.sweeps["coins"].worst["earns"].regret.mean == 0.5

    assert cli("report out").status == 0
    report = tmp_path / "out" / "report"
    pairs = pd.read_csv(report / "pairs.csv", keep_default_na=False)
    assert pairs[["agent", "rank_by", "difference"]].to_numpy().tolist() == [
        ["earns", "simple_regret", 0.25],
        ["earns", "simple_regret", 0.5],
        ["learns", "", 1],
    ]
    assert set(pd.read_csv(report / "worst-cases.csv")["rank_by"]) == {"simple_regret"}
    for name in ("index.html", "report.md", "tables.tex"):
        text = (report / name).read_text()
        assert text.count("seed 0, ranked by simple regret") in (2, 4)  # the page labels each, too
        assert "simple regret minus the second" in text
    assert "The least simple regret is in bold" in text
    assert "The least regret is in bold" in text
    assert "Played 0 new runs" in run("regret").out
