"""Stable-Baselines3's models as agents, and our parts for training them."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.vector import AutoresetMode
from helpers import make
from sb3_contrib import RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecNormalize

from agents import evaluate, load
from agents.rl.sb3 import BanditVecEnv, SymmetricPolicy, SymmetricQPolicy
from bandit_gym.wrappers import InvariantFeatures, LastStep

pytestmark = pytest.mark.slow

SURE = {"means": [0, 1, 1], "horizon": 12}  # with no noise, a deterministic model has one regret


def regret_by_hand(model, env, normalise=lambda observation: observation):
    (observation, info), state, done = env.reset(seed=0), None, False
    while not done:
        action, state = model.predict(normalise(observation), state, deterministic=True)
        observation, _, done, _, info = env.step(action)
    return info["regret"]


def scrambled(model):
    """Give a model large random weights, so that its play depends on what it sees."""
    with torch.no_grad():
        for weights in model.policy.parameters():
            weights.normal_()
    return model


@pytest.mark.parametrize("mode", AutoresetMode)
def test_the_vec_env_resets_in_the_same_step(mode):
    envs = BanditVecEnv(
        gym.make_vec("BernoulliBandit-v0", 2, means=[0, 1], horizon=2, autoreset_mode=mode)
    )
    first = envs.reset()
    for _ in range(2):
        assert not envs.step(np.array([0, 1]))[2].any()
        observations, rewards, dones, infos = envs.step(np.array([0, 1]))
        assert np.array_equal(observations, first)
        assert (rewards.tolist(), dones.all()) == ([0, 1], True)
        assert infos[1]["terminal_observation"].tolist() == [0, 1, 0, 1, 0]
        assert [(info["regret"], info["episode"]["r"]) for info in infos] == [(2, 0), (0, 2)]


def test_options_and_attributes_are_each_copys_own():
    ours = BanditVecEnv(gym.make_vec("GaussianBandit-v0", 3, means=[5, 6], render_mode="ansi"))
    theirs = DummyVecEnv([lambda: make("GaussianBandit-v0", means=[5, 6], render_mode="ansi")] * 3)
    for options, expected in [
        ([{"means": [1, 2]}, {}, {"means": [4, 3]}], [[1, 2], [5, 6], [4, 3]]),
        ({"means": [7, 8]}, [[7, 8]] * 3),
        (None, [[5, 6]] * 3),
    ]:
        for envs in (ours, theirs):
            envs.set_options(options)
            envs.reset()
            assert np.array_equal(envs.get_attr("means"), expected)
            assert np.array_equal(envs.get_attr("means", [2, 0]), [expected[2], expected[0]])
            assert np.array_equal(
                envs.env_method("get_wrapper_attr", "means", indices=1), [expected[1]]
            )
    for name in ("observation_space", "action_space", "problem"):
        assert ours.get_attr(name) == theirs.get_attr(name)
    assert ours.env_method("render", indices=[1]) == theirs.env_method("render", indices=[1])


@pytest.mark.parametrize(
    ("misuse", "error", "words"),
    [
        (lambda envs: envs.set_options([{}]), ValueError, "a list of 2 items"),
        (lambda envs: envs.set_options([{}, {"mean": [0, 1]}]), ValueError, "Did you mean 'means'"),
        (lambda envs: envs.set_options([[0, 1], [1, 0]]), TypeError, "a dict"),
        (lambda envs: envs.seed([1, 2]), TypeError, "one seed of all copies"),
        (lambda envs: envs.get_attr("problem", 2), ValueError, "indices"),
        (lambda envs: envs.get_attr("tally"), AttributeError, "none has its own"),
        (lambda envs: envs.set_attr("means", [0, 1]), TypeError, "set_options"),
        (lambda envs: envs.env_method("reset"), TypeError, "no reset of their own"),
    ],
)
def test_what_a_copy_cannot_have_is_refused(misuse, error, words):
    with pytest.raises(error, match=words):
        misuse(BanditVecEnv(gym.make_vec("GaussianBandit-v0", 2, n_arms=2)))


def test_a_subprocess_finds_the_id_that_names_its_package():
    envs = make_vec_env("bandit_gym:GaussianBandit-v0", 1, vec_env_cls=SubprocVecEnv)
    try:
        assert envs.reset().shape == (1, 21)
    finally:
        envs.close()


def test_neighbouring_seeds_share_no_instance():
    envs, seen = BanditVecEnv(gym.make_vec("GaussianBandit-v0", 8)), []
    for seed in (0, 1, 0):
        envs.seed(seed)
        envs.reset()
        seen.append(set(envs.envs.means.flat))
    assert seen[0] == seen[2]
    assert not seen[0] & seen[1]


@pytest.mark.parametrize(("kind", "policy"), [(PPO, SymmetricPolicy), (DQN, SymmetricQPolicy)])
def test_permuting_arms_permutes_the_outputs(kind, policy):
    model = scrambled(kind(policy, InvariantFeatures(make("BernoulliBandit-v0")), seed=0))
    features, order = torch.randn(7, 5, 9) / 10, [3, 0, 4, 1, 2]

    def outputs(x):
        return (
            model.q_net(x) if kind is DQN else model.policy.get_distribution(x).distribution.probs
        )

    assert torch.allclose(outputs(features[:, order]), outputs(features)[:, order], atol=1e-3)
    assert not torch.allclose(outputs(features[:, order]), outputs(features), atol=1e-3)
    assert len(evaluate(model, make("BernoulliBandit-v0", n_arms=8), runs=3).regrets) == 3


@pytest.mark.parametrize(
    ("kind", "policy", "wrapper"),
    [
        (PPO, "MlpPolicy", gym.Wrapper),
        (A2C, "MlpPolicy", InvariantFeatures),
        (DQN, "MlpPolicy", LastStep),
        (RecurrentPPO, "MlpLstmPolicy", LastStep),
    ],
)
def test_a_model_plays_with_its_own_features_and_loads_only_on_trust(
    kind, policy, wrapper, tmp_path
):
    env = make("BernoulliBandit-v0", **SURE)
    models = (scrambled(kind(policy, wrapper(env), seed=seed)) for seed in range(50))
    model = next(each for each in models if 0 < regret_by_hand(each, wrapper(env)) < 12)
    expected = [regret_by_hand(model, wrapper(env))] * 2
    assert evaluate(model, env, runs=2).regrets.tolist() == expected
    assert evaluate(model, wrapper(env), runs=2).regrets.tolist() == expected
    model.save(path := tmp_path / "model.zip")
    with pytest.raises(ValueError, match="can run any code"):
        load(path)
    state = np.random.get_state()[1].copy()
    loaded = load(path, trust_pickle=True)
    assert type(loaded) is kind
    assert np.array_equal(np.random.get_state()[1], state)
    assert evaluate(loaded, env, runs=2).regrets.tolist() == expected


def test_a_models_normaliser_travels_with_it():
    envs = VecNormalize(BanditVecEnv(gym.make_vec("BernoulliBandit-v0", 4, **SURE)))
    model = PPO("MlpPolicy", envs, n_steps=16, seed=0).learn(64)
    env = make("BernoulliBandit-v0", **SURE)
    while regret_by_hand(model, env, envs.normalize_obs) == regret_by_hand(model, env):
        scrambled(model)
    assert evaluate(model, env, runs=1).mean == regret_by_hand(model, env, envs.normalize_obs)


def test_a_model_refuses_features_of_changed_observations():
    env = make("BernoulliBandit-v0", **SURE)
    model = PPO("MlpPolicy", InvariantFeatures(env), seed=0)
    with pytest.raises(ValueError, match="NormalizeObservation changes its values"):
        evaluate(model, gym.wrappers.NormalizeObservation(env), runs=2)
    with pytest.raises(ValueError, match="TransformObservation changes its values"):
        evaluate(model, gym.wrappers.TransformObservation(env, np.sqrt, None), runs=2)


@pytest.mark.parametrize(
    ("policy", "wrapper", "n_arms"),
    [
        ("MlpPolicy", gym.Wrapper, 2),
        ("MlpPolicy", LastStep, 2),
        (SymmetricPolicy, InvariantFeatures, 3),
    ],
)
def test_a_model_from_under_gymnasiums_normalizer_gets_a_warning(policy, wrapper, n_arms):
    trained_on = gym.wrappers.NormalizeObservation(wrapper(make("BernoulliBandit-v0", n_arms=2)))
    with pytest.warns(UserWarning, match="other bounds") as caught:
        evaluate(PPO(policy, trained_on), make("BernoulliBandit-v0", n_arms=n_arms), runs=2)
    assert len(caught) == 1


def test_more_runs_and_more_workers_change_nothing():
    env = make("BernoulliBandit-v0", horizon=10)
    model = scrambled(PPO("MlpPolicy", env, n_steps=64, seed=0).learn(64))
    few, many = evaluate(model, env, runs=30), evaluate(model, env, runs=1500, workers=2)
    assert np.array_equal(few.regrets, many.regrets[:30])
    with pytest.raises(ValueError, match="trained on 5 arms"):
        evaluate(model, "GaussianBandit-v0")


def test_recurrent_state_is_carried_within_a_run_and_no_further():
    seen = []

    class Counter:
        def predict(self, observation, state, episode_start, deterministic):
            count = np.where(episode_start, 0, 0 if state is None else state)
            seen.append(count[:2].tolist())
            return count, count + 1

    result = evaluate(
        Counter(), make("GaussianBandit-v0", means=[0, -1, -10], horizon=3), runs=1002
    )
    assert seen == [[0, 0], [1, 1], [2, 2]] * 2
    assert set(result.regrets) == {11}
