"""Long work says so, goes on from inside a block, and holds no more than it plays."""

import pickle
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
from helpers import FixedArm, make
from hypothesis import given
from hypothesis import strategies as st

from agents import UCB1, evaluate, load_study, run_study
from agents import progress as forecast
from agents.studies.storage import tape
from bandit_gym import Problem
from bandit_gym.arms.base import Sampler
from bandit_gym.core import problem as step_tables

HEAVY = {"horizon": 40_000, "batch_size": 4000, "n_arms": 3}
STUDY = """
runs = 6
[[environments]]
name = "heavy"
id = "HeavyTailedBandit-v0"
args = { horizon = 40_000, batch_size = 4000, n_arms = 3 }
[[agents]]
name = "mine"
use = "%s"
"""
MANY = """
class Many:
    def reset_many(self, problem, runs, rng): pass
    def act_many(self, observations): return (observations[:, 3:6] - observations[:, :3]).argmax(1)
    def update_many(self, arms, rewards, pulls): pass
"""


class Draws:
    """Counts the calls that really draw, and stops the work as Ctrl-C would."""

    def __init__(self, monkeypatch, method):
        self.count, self.stop, draw = 0, None, getattr(Sampler, method)

        def counted(*arguments):
            if self.count == self.stop:
                raise KeyboardInterrupt
            self.count += 1
            return draw(*arguments)

        monkeypatch.setattr(Sampler, method, counted)
        monkeypatch.setattr(tape, "_LONG_BLOCK", 0)

    def until(self, stop):
        self.count, self.stop = 0, stop
        with pytest.raises(KeyboardInterrupt):
            run_study("study.toml", "out")

    def finish(self):
        self.count, self.stop = 0, None
        return run_study("study.toml", "out")["heavy"]["mine"].regrets.tolist()


@pytest.mark.usefixtures("cli")
@pytest.mark.parametrize("flipped_entry", [None, 20])
def test_a_block_goes_on_from_its_last_batch(monkeypatch, flipped_entry):
    expected = evaluate(UCB1(), make("HeavyTailedBandit-v0", **HEAVY), runs=6).regrets.tolist()
    Path("study.toml").write_text(STUDY % "ucb1")
    draws = Draws(monkeypatch, "_batch")
    draws.until(45)
    (file,) = Path("out/unfinished").iterdir()
    content = bytearray(file.read_bytes() + b"half")
    if flipped_entry:
        content[40 * flipped_entry + 35] ^= 1
    file.write_bytes(content)
    assert draws.finish() == expected
    assert draws.count == 60 - (flipped_entry or 45) + 3  # each arm draws once, as a check
    assert load_study("out")["heavy"]["mine"].compiled
    assert not Path("out/unfinished").exists()


@pytest.mark.usefixtures("cli")
def test_so_does_a_block_whose_runs_go_in_step(monkeypatch):
    Path("many.py").write_text(MANY)
    Path("study.toml").write_text(
        (STUDY % "many.py").replace("4000,", "3100,").replace("40_000", "12_400")
    )
    expected = run_study("study.toml", "whole")["heavy"]["mine"].regrets.tolist()
    draws = Draws(monkeypatch, "_batches")
    draws.until(3)
    assert (draws.finish(), draws.count) == (expected, 2)


class Stops(FixedArm):
    def reset(self, problem, rng):
        raise KeyboardInterrupt


def test_hours_of_work_are_announced_before_the_first_run(caplog, cli):
    env = make("HeavyTailedBandit-v0", horizon=10**9, batch_size=10**7)
    with pytest.raises(KeyboardInterrupt):
        evaluate(Stops(), env, runs=1000)
    assert caplog.messages == ["Playing will take 5.6 hours or more."]
    text = (STUDY % "ucb1").replace("40_000", "1_000_000_000").replace("4000", "10_000_000")
    Path("study.toml").write_text(text.replace("runs = 6", "runs = 1000"))
    assert "they take 5.6 hours or more" in cli("run study.toml --out out --dry-run").out
    caplog.clear()
    evaluate(UCB1(), "BernoulliBandit-v0", runs=10)
    assert not caplog.messages


def test_a_slow_pace_is_announced_once(monkeypatch, caplog):
    now = [0.0]
    monkeypatch.setattr(forecast.time, "monotonic", lambda: now[0])
    advance = forecast.Forecast("Playing", 1000)
    for now[0] in range(50, 200, 10):  # slow to start, and then one in ten seconds
        advance(1)
    assert caplog.messages == ["Playing will take another 2.8 hours at its pace so far."]


@given(st.integers(1, 4), st.integers(990, 1100), st.integers(1, 6))
def test_a_long_schedule_is_made_again_as_it_was(size, steps, last):
    sizes = (size,) * steps + (last,)
    problem = Problem(2, sum(sizes), sizes)
    step_tables._RECENT.clear()
    assert problem.batch_sizes == asdict(problem)["batch_sizes"] == sizes
    assert pickle.loads(pickle.dumps(problem)) == replace(problem) == problem
    setting = make("GaussianBandit-v0", horizon=sum(sizes), batch_size=sizes).unwrapped.setting
    assert setting.sizes.tolist() == list(sizes)
    assert setting.pulls_before.tolist() == [0, *np.cumsum(sizes)]


@pytest.mark.parametrize(
    ("id", "more"),
    [("Gaussian", {}), ("Drifting", {}), ("Drifting", {"change_points": [7, 5000]})],
    ids=["still", "walk", "switches"],
)
def test_an_environment_and_its_result_hold_nothing_for_each_step(id, more):
    env = make(f"{id}Bandit-v0", n_arms=2, horizon=100_001, batch_size=2, **more)
    result = evaluate(UCB1(), env, runs=1)
    assert len(pickle.dumps((env, result))) < 25_000


def test_the_tables_in_use_are_bounded(monkeypatch):
    monkeypatch.setattr(step_tables, "_MOST_ENTRIES", 20_000)
    for horizon in range(2000, 2030):
        assert len(make("GaussianBandit-v0", horizon=horizon).unwrapped.setting.sizes) == horizon
    assert sum(map(len, step_tables._RECENT.values())) <= 20_000
