"""`Trained`, in a comparison, as text and in a study."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from helpers import make

from agents import Trained, evaluate, run_study, train
from agents.engine.entries import Entry
from agents.policies.base import UnsuitableError
from agents.specs import build_agent, split_spec
from agents.training import fitting

TINY = {"steps": 64, "copies": 8, "n_steps": 8, "batch_size": 64, "selection_runs": 2}
COINS = make("BernoulliBandit-v0", horizon=10)
STUDY = f"""
runs = 20
seed = 4
environments = [{{ id = "BernoulliBandit-v0", args = {{ horizon = 10 }} }}]
[[agents]]
name = "hook"
use = "trained:ppo:seeds=2"
args = {{ {", ".join(f"{key} = {value}" for key, value in TINY.items())} }}
[[train]]
name = "section"
seeds = [4, 5]
settings = {{ {", ".join(f"{key} = {value}" for key, value in TINY.items())} }}
"""


@pytest.mark.slow
def test_a_comparison_and_a_study_train_as_train_does(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = evaluate(Trained(seeds=2, settings=TINY), COINS, runs=20, seed=4)
    second = evaluate(train(COINS, seed=5, settings=TINY), COINS, runs=20, seed=4)
    assert np.array_equal(result.seed_regrets[1], second.regrets)
    assert result.preparation[:5] == second.preparation[:5]
    Path("study.toml").write_text(STUDY)
    (comparison,) = run_study("study.toml", "out").values()
    assert len(list(Path("out/agents").iterdir())) == 2
    for name in ("hook", "section"):
        assert np.array_equal(comparison[name].seed_regrets, result.seed_regrets)


def test_its_arguments_as_text():
    text = "trained:a2c:seeds=3,steps=100,settings={'copies': 8, 'hidden': 4}"
    expected = "Trained('a2c', seeds=3, settings={'copies': 8, 'hidden': 4, 'steps': 100})"
    assert repr(build_agent(*split_spec(text))) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("trained:pop", "algo"),
        ("trained:ppo:seeds=0", "seeds"),
        ("trained:ppo:steps=-1", "steps"),
        ("trained:ppo:settings=3", "a dict"),
        ("trained:ppo:steps=1,settings={'steps': 2}", "given twice"),
        ("tuned:trained:ppo", "can't be tuned"),
    ],
)
def test_a_wrong_argument_is_an_error_at_once(text, message):
    with pytest.raises((TypeError, ValueError), match=message):
        build_agent(*split_spec(text))


@pytest.mark.parametrize(
    "env", [make("BernoulliBandit-v0", batches=4, split=True), gym.wrappers.TimeLimit(COINS, 5)]
)
def test_a_problem_that_it_cannot_train_on_is_refused_before_any_work(env):
    with pytest.raises(UnsuitableError, match=r"Trained\('dqn'\) can't train on this problem"):
        Entry(Trained("dqn"), env, runs=2, seed=0)


def test_an_interrupted_training_is_not_scored(monkeypatch):
    class HalfTrained:
        recipe = {"finished": False}  # noqa: RUF012

    monkeypatch.setattr(fitting, "train", lambda *_, **__: HalfTrained())
    with pytest.raises(KeyboardInterrupt):
        Trained().fit_to(COINS, 0)
