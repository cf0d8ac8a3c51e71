"""Stable-Baselines3 models that sample their actions."""

import json
import random
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from helpers import ROOT, assert_near, make
from sb3_contrib import RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO, SAC, TD3

from agents import UCB1, compare, evaluate, run_study
from agents.rl.sampled import Sampled, sample_actions
from agents.rl.sb3 import SymmetricPolicy, SymmetricQPolicy
from agents.specs import build_agent
from bandit_gym.wrappers import InvariantFeatures, LastStep

pytestmark = pytest.mark.slow

COINS = make("BernoulliBandit-v0", n_arms=3, horizon=6)
SPLIT = make("BernoulliBandit-v0", n_arms=3, horizon=60, batch_size=20, split=True)
SMALL = {"buffer_size": 10}
MODELS = {
    "ppo": lambda: (PPO("MlpPolicy", COINS, seed=0), COINS),
    "recurrent": lambda: (RecurrentPPO("MlpLstmPolicy", LastStep(COINS), seed=0), COINS),
    "dqn": lambda: (exploring(DQN("MlpPolicy", COINS, seed=0, **SMALL), 0.4), COINS),
    "split": lambda: (A2C("MlpPolicy", SPLIT, seed=0), SPLIT),
    "sac": lambda: (SAC("MlpPolicy", SPLIT, seed=0, **SMALL), SPLIT),
}


def exploring(model, rate):
    model.exploration_rate = rate
    return model


def scrambled(model, deviation):
    with torch.no_grad():
        for weights in model.policy.parameters():
            weights.normal_(std=deviation)
    return model


def actions(agent, env, **options):
    return evaluate(agent, env, record=["actions"], **options).records["actions"]


def global_states():
    return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()


@pytest.mark.parametrize("name", MODELS)
def test_the_seed_alone_decides_the_draws_and_the_global_generators_stay(name):
    model, env = MODELS[name]()
    before = global_states()
    few, many = (actions(Sampled(model), env, runs=runs) for runs in (7, 40))
    assert global_states() == before
    assert np.array_equal(few, many[:7])
    first = many[:, 0]  # every run starts from the same observation
    assert len(np.unique(first, axis=0)) > 1
    assert not np.array_equal(first, actions(Sampled(model), env, runs=40, seed=1)[:, 0])


def test_workers_change_nothing_and_blocks_do_not_repeat_each_other():
    model, env = MODELS["ppo"]()
    alone, shared = (actions(Sampled(model), env, runs=1100, workers=n) for n in (1, 2))
    assert np.array_equal(alone, shared)
    assert not np.array_equal(alone[:100, 0], alone[1000:, 0])


@pytest.mark.parametrize("name", ["ppo", "recurrent", "split", "sac"])
def test_draws_follow_the_models_own_distribution_over_several_steps(name):
    model = scrambled(MODELS[name]()[0], 0.05 if name == "sac" else 0.3)  # or its tanh saturates
    runs = 2000
    rng = np.random.default_rng(0)
    ours = theirs = None
    for _ in range(3):  # a recurrent model's third choice depends on all three observations
        seen = np.tile(rng.random(model.observation_space.shape, np.float32), (runs, 1))
        drawn, ours = sample_actions(model, seen, ours, 3, rng)
        expected, theirs = model.predict(seen, theirs, deterministic=False)
        if drawn.ndim == 1:
            drawn, expected = np.eye(3)[drawn], np.eye(3)[expected]
        for power in (1, 2):
            for own, other in zip(drawn.T**power, expected.T**power, strict=True):
                error = np.sqrt((own.var() + other.var()) / runs)
                assert abs(own.mean() - other.mean()) <= 4 * error
    if name == "recurrent":
        assert np.allclose(ours[0], theirs[0], atol=1e-5)


def test_dqn_explores_at_its_last_rate_in_each_run_and_says_so():
    model, env = MODELS["dqn"]()
    greedy = actions(model, env, runs=1)[0, 0]
    result = evaluate(Sampled(model), env, runs=1000, record=["actions"])
    strayed = result.records["actions"][:, 0] != greedy
    assert_near(strayed.mean(), strayed.std() / np.sqrt(1000), 0.4 * 2 / 3)
    assert "ε-greedily, at its last exploration rate of 0.4" in result.notes[0]


@pytest.mark.parametrize("wrapper", [gym.Wrapper, InvariantFeatures])
@pytest.mark.parametrize(("kind", "policy"), [(PPO, SymmetricPolicy), (DQN, SymmetricQPolicy)])
def test_a_symmetric_model_samples_among_any_number_of_arms(kind, policy, wrapper):
    model = kind(policy, InvariantFeatures(COINS), seed=0)
    if kind is DQN:
        model.exploration_rate = 1.0
    env = wrapper(make("BernoulliBandit-v0", n_arms=5, horizon=2))
    last = actions(Sampled(model), env, runs=100)[:, 0] == 4  # at first all arms look alike
    assert_near(last.mean(), np.sqrt(0.2 * 0.8 / 100), 0.2)


def test_a_table_says_which_way_each_model_played():
    model, env = MODELS["ppo"]()
    text = str(compare([model, Sampled(model)], env, runs=2))
    assert "PPO: played deterministically" in text
    assert "Sampled(PPO): sampled its actions." in text


def test_as_text_on_the_command_line_and_in_a_study(cli):
    model, env = MODELS["ppo"]()
    model.save("model.zip")
    expected = [evaluate(each, env, runs=20).mean for each in (model, Sampled(model))]
    assert expected[0] != expected[1]
    specs = ["model.zip", "model.zip:deterministic=false"]
    line = "compare BernoulliBandit-v0 -e n_arms=3,horizon=6 --runs 20 --trust-pickle --json"
    rows = json.loads(cli(f"{line} -a {specs[0]} -a {specs[1]}").out)["results"]
    assert {row["agent"]: row["mean"] for row in rows} == dict(zip(specs, expected, strict=True))
    Path("study.toml").write_text(
        f"runs = 20\nagents = [{{ use = '{specs[0]}' }}, {{ use = '{specs[1]}' }}]\n"
        "environments = [{ id = 'BernoulliBandit-v0', args = { n_arms = 3, horizon = 6 } }]"
    )
    (comparison,) = run_study("study.toml", "out", trust_pickle=True).values()
    assert [each.mean for each in comparison.values()] == expected
    assert comparison[specs[1]].notes == ("sampled its actions",)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Sampled(UCB1()), "needs one Stable-Baselines3 model; got UCB1"),
        (lambda: Sampled(TD3("MlpPolicy", SPLIT, **SMALL)), "TD3 has a deterministic policy"),
        (lambda: build_agent("a.zip", {"deterministic": "no"}), "deterministic must be"),
        (
            lambda: build_agent(
                "symmetric.npz", {"deterministic": False}, folder=ROOT / "tests/fixtures/format1"
            ),
            "always plays its highest-scoring arm",
        ),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
