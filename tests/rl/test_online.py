"""A stock learner that starts from nothing in each run."""

import random
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import make

from agents import Online, Random, compare, evaluate, load_study, run_study

pytestmark = pytest.mark.slow

SHORT = make("BernoulliBandit-v0", n_arms=3, horizon=24)
STUDY = """
runs = 3
agents = [{ name = "rl", use = "online:algo=ppo,ent_coef=0.1" }, { use = "ucb1" }]
environments = [{ name = "a", id = "BernoulliBandit-v0", args = { n_arms = 3, horizon = 24 } }]
"""
both = pytest.mark.parametrize("algo", ["dqn", "ppo"])


@both
def test_it_learns_within_each_run_at_any_level_and_scale(algo):
    env = make(
        "GaussianBandit-v0", means=[900, 950, 1000], variance=2500, shuffle=True, horizon=300
    )
    comparison = compare({"online": Online(algo), "random": Random()}, env, runs=8)
    difference = comparison.difference("online", "random")
    assert difference.mean < -4 * difference.stderr
    optimal = comparison["online"].optimal_curve.mean
    assert optimal[:4].mean() < 0.6 < 0.8 < optimal[-20:].mean()


@both
def test_it_repeats_on_any_workers_and_leaves_the_global_generators_alone(algo):
    states = torch.get_rng_state(), np.random.get_state()[1], random.getstate()
    alone = evaluate(Online(algo), SHORT, runs=4).regrets
    assert torch.equal(states[0], torch.get_rng_state())
    assert np.array_equal(states[1], np.random.get_state()[1])
    assert states[2] == random.getstate()
    assert np.array_equal(evaluate(Online(algo), SHORT, runs=3, workers=2).regrets, alone[:3])
    assert not np.array_equal(
        evaluate(Online(algo, learning_rate=0.1), SHORT, runs=4).regrets, alone
    )


def test_in_a_study_and_on_the_command_line(cli):
    Path("study.toml").write_text(STUDY)
    run_study("study.toml", "out")
    expected = evaluate(Online("ppo", ent_coef=0.1), SHORT, runs=3)
    assert np.array_equal(load_study("out")["a"]["rl"].regrets, expected.regrets)
    assert cli("compare BernoulliBandit-v0 -e horizon=9 -a online:algo=dqn --runs 2").status == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"algo": "dq"}, "Did you mean 'dqn'"),
        ({"learning_rat": 0.1}, "Did you mean 'learning_rate'"),
        ({"train_freq": 0}, "train_freq must be"),
        ({"algo": "ppo", "batch_size": 1}, "PPO refuses"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(ValueError, match=message):
        Online(**arguments)


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "stable_baselines3", None)
    with pytest.raises(ImportError, match=r'pip install ".\[rl\]"'):
        evaluate(Online(), SHORT, runs=1)
