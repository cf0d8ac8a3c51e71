"""Long work says so, and holds no more than it plays."""

import pickle
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
from helpers import FixedArm, make
from hypothesis import given
from hypothesis import strategies as st

from agents import UCB1, evaluate
from agents import progress as forecast
from bandit_gym import Problem
from bandit_gym.core import problem as step_tables

STUDY = """
runs = 1000
[[environments]]
id = "HeavyTailedBandit-v0"
args = { horizon = 1_000_000_000, batch_size = 10_000_000 }
[[agents]]
use = "ucb1"
"""


class Stops(FixedArm):
    def act(self, observation):
        raise KeyboardInterrupt


def test_hours_of_work_are_announced_before_the_first_run(caplog, cli):
    env = make("HeavyTailedBandit-v0", horizon=10**9, batch_size=10**7)
    with pytest.raises(KeyboardInterrupt):
        evaluate(Stops(), env, runs=1000)
    assert caplog.messages == ["Playing will take 5.6 hours or more."]
    Path("study.toml").write_text(STUDY)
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


def test_a_long_start_with_no_work_done_is_left_out_of_the_pace(monkeypatch, caplog):
    now = [0.0]
    monkeypatch.setattr(forecast.time, "monotonic", lambda: now[0])
    advance = forecast.Forecast("Training", 1000)
    for now[0], amount in [(600, 0), (610, 10), (700, 90)]:
        advance(amount)
    assert caplog.messages == ["Training will take another 15 minutes at its pace so far."]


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


@pytest.mark.slow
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
