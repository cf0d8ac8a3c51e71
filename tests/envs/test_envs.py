import copy
import dataclasses
import math
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import IDS, assert_sample_mean, make
from hypothesis import given
from hypothesis import strategies as st

from bandit_gym import arms

GAUSSIAN, CLOSE, BERNOULLI, LIGHT = IDS[:4]


def play(env, steps=5):
    return [env.step(step % 2)[1] for step in range(steps)]


@pytest.mark.parametrize("id", IDS)
@pytest.mark.filterwarnings("error")
def test_both_checkers_pass_in_silence(id):
    from stable_baselines3.common.env_checker import check_env as check_for_sb3

    check_env(make(id).unwrapped)
    check_for_sb3(make(id).unwrapped)
    assert gym.spec(id).to_json()


@pytest.mark.parametrize("id", IDS)
def test_stock_ppo_trains(id):
    from stable_baselines3 import PPO

    model = PPO("MlpPolicy", make(id), n_steps=128, n_epochs=1, seed=0).learn(128)
    assert all(weights.isfinite().all() for weights in model.policy.parameters())


@pytest.mark.parametrize("id", IDS)
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_made_mid_episode_goes_on_alike(id, clone):
    env = make(id)
    env.reset(seed=1)
    play(env)
    twin = clone(env)
    assert play(twin) == play(env)
    assert np.array_equal(twin.step(0)[0], env.step(0)[0])


@pytest.mark.parametrize("id", IDS)
def test_a_seed_repeats_later_episodes_too(id):
    def two_episodes(env):
        env.reset(seed=1)
        first = play(env, 20)
        env.reset()
        return first, play(env, 20)

    env = make(id)
    first, second = two_episodes(env)
    assert (first, second) == two_episodes(env)
    assert first != second


@pytest.mark.parametrize("id", IDS)
def test_render(id):
    text, picture = make(id, render_mode="ansi"), make(id, render_mode="rgb_array")
    text.reset(seed=0), picture.reset(seed=0)
    before = picture.render()
    _, reward, _, _, info = text.step(1)
    picture.step(1)
    row = text.render().splitlines()[3].split()
    assert row[:3] == ["1", str(info["pulls"]), f"{reward / info['pulls']:.4g}"]
    assert (before.dtype, before.shape) == (np.uint8, (400, 640, 3))
    assert not np.array_equal(before, picture.render())


@pytest.mark.parametrize("id", IDS)
def test_the_first_observation_and_the_problem_hide_the_instance(id):
    first, second = make(id), make(id)
    assert np.array_equal(first.reset(seed=0)[0], second.reset(seed=1)[0])
    assert first.unwrapped.problem == second.unwrapped.problem
    assert hash(first.unwrapped.problem) == hash(second.unwrapped.problem)


def test_the_problem_is_frozen_and_ignores_gap_and_level():
    problem = make(GAUSSIAN).unwrapped.problem
    assert problem.prior == {"mean": 0, "std": 1}
    with pytest.raises(dataclasses.FrozenInstanceError):
        problem.horizon = 1
    with pytest.raises(TypeError):
        problem.prior["mean"] = 1
    close = [
        make(CLOSE, **k).unwrapped.problem
        for k in ({}, {"gap": 2}, {"offsets": [1, 5], "level": 3})
    ]
    assert close[0] == close[1] == close[2]
    assert close[0].prior is make(GAUSSIAN, means=[0, 1]).unwrapped.problem.prior is None


@pytest.mark.parametrize(
    ("id", "arguments", "expected"),
    [
        (GAUSSIAN, {}, (10, 1000, "gaussian", 1, 1, math.inf)),
        (GAUSSIAN, {"variance": [1, 4]}, (2, 1000, "gaussian", 4, 4, math.inf)),
        (CLOSE, {}, (2, 5000, "gaussian", 1, 1, math.inf)),
        (BERNOULLI, {"means": [0, 1]}, (2, 100, "bernoulli", 0.25, 0.25, math.inf)),
        (LIGHT, {}, (5, 1000, "exponential", 1, pytest.approx(1.96142, abs=1e-5), 0.25)),
        (LIGHT, {"family": "uniform", "scale": 3}, (5, 1000, "uniform", 3, 9, math.inf)),
    ],
)
def test_problem_fields(id, arguments, expected):
    p = make(id, **arguments).unwrapped.problem
    assert (p.n_arms, p.horizon, p.family, p.variance, p.zeta, p.u0) == expected


@given(st.integers(0, 2**32))
def test_regret_is_pseudo_regret(seed):
    env = make(BERNOULLI, means=[0.2, 0.8])
    env.reset(seed=seed)
    infos = [env.step(arm)[4] for arm in (0, 1, 0)]
    assert [info["regret"] for info in infos] == pytest.approx([0.6, 0.6, 1.2])
    assert [info["optimal"] for info in infos] == [False, True, False]


@pytest.mark.parametrize(("batch_size", "pulls"), [(4, [4, 4, 2]), ([1, 9], [1, 9]), (50, [10])])
def test_batches_and_the_end(batch_size, pulls):
    env = make(BERNOULLI, means=[1, 0], horizon=10, batch_size=batch_size).unwrapped
    with pytest.raises(gym.error.ResetNeeded):
        env.step(0)
    env.reset()
    steps = [env.step(0) for _ in pulls]
    assert [step[1] for step in steps] == [step[4]["pulls"] for step in steps] == pulls
    assert [step[2] for step in steps] == [False] * (len(pulls) - 1) + [True]
    with pytest.raises(gym.error.ResetNeeded, match="horizon"):
        env.step(0)


@given(st.lists(st.integers(0, 2), min_size=1, max_size=12), st.integers(1, 5))
def test_the_observation_summarises_the_history(actions, size):
    env = make(GAUSSIAN, n_arms=3, horizon=60, batch_size=size)
    env.reset(seed=0)
    totals, pulls = np.zeros((2, 3))
    for arm in actions:
        observation, reward, *_ = env.step(arm)
        totals[arm] += reward
        pulls[arm] += size
    expected = [*pulls / 60, *totals / np.maximum(pulls, 1), 1 - pulls.sum() / 60]
    assert observation == pytest.approx(expected)


def test_forms_of_an_action():
    env, rewards = make(GAUSSIAN), set()
    for action in (1, np.int64(1), np.array(1)):
        env.reset(seed=0)
        rewards.add(env.step(action)[1])
    assert len(rewards) == 1
    for action in (-1, 10, 1.5, True, "1", None, np.array([1, 2])):
        with pytest.raises((ValueError, TypeError), match="from 0 to 9"):
            env.step(action)


def test_earlier_steps_are_not_overwritten():
    env = make(GAUSSIAN)
    env.reset(seed=0)
    observation, *_, info = env.step(0)
    kept = observation.copy(), dict(info)
    play(env)
    assert np.array_equal(observation, kept[0])
    assert info == kept[1]


def test_an_agent_with_the_same_seed_does_not_replay_the_arms():
    env = make(GAUSSIAN)
    env.reset(seed=5)
    means = env.unwrapped.means
    hidden = [*means, *(env.step(0)[1] - means[0] for _ in range(10))]
    for rng in (np.random.default_rng(5), np.random.default_rng(5).spawn(1)[0]):
        assert not np.isclose(rng.standard_normal((40, 1)), hidden, rtol=1e-9).any()


def test_shuffle_moves_whole_arms_and_given_means_stay_put():
    env, places = make(GAUSSIAN, means=[0, 9], variance=[1e-12, 1], shuffle=True), set()
    for seed in range(20):
        env.reset(seed=seed)
        places.add(quiet := int(env.unwrapped.means.argmin()))
        assert env.step(quiet)[1] == pytest.approx(0, abs=1e-5)
        env.reset(options={"means": [3, 2]})
        assert env.unwrapped.means.tolist() == [3, 2]
    assert places == {0, 1}


@pytest.mark.parametrize("options", [{"means": [0.5]}, {"means": [2] * 5}, {"mean": [0.5] * 5}])
def test_bad_reset_options(options):
    with pytest.raises(ValueError, match="means"):
        make(BERNOULLI).reset(options=options)


def test_close_arms():
    fixed = make(CLOSE, offsets=[0, 1, 3], level=2, variance=4, horizon=400)
    fixed.reset(seed=0)
    assert sorted(fixed.unwrapped.means) == pytest.approx([2, 2.1, 2.3])
    envs = gym.make_vec(CLOSE, 20_000, variance=4)
    envs.reset(seed=0)
    means = envs.unwrapped.means
    assert_sample_mean(np.ptp(means, axis=1) * math.sqrt(5000 / 4), 5)
    assert_sample_mean(means.min(axis=1) ** 2, 4)
    assert_sample_mean(means.argmax(axis=1), 0.5)


@pytest.mark.parametrize(
    ("id", "arguments", "message"),
    [
        (GAUSSIAN, {"n_arms": 1}, "n_arms must be an integer from 2 to 10,000; got 1"),
        (GAUSSIAN, {"n_arms": 10**9}, "n_arms"),
        (GAUSSIAN, {"n_arms": 2.5}, "n_arms"),
        (GAUSSIAN, {"horizon": 10**11}, "horizon must be at most 10,000,000 steps"),
        (GAUSSIAN, {"horizon": 0}, "horizon"),
        (GAUSSIAN, {"horizon": True}, "horizon"),
        (GAUSSIAN, {"horizn": 5}, "Did you mean 'horizon'"),
        (GAUSSIAN, {"batch_size": [1, 2]}, "sums to the horizon, 1000"),
        (GAUSSIAN, {"batch_size": 0}, "batch_size"),
        (GAUSSIAN, {"means": [0, math.nan]}, r"means\[1\].*nan"),
        (GAUSSIAN, {"means": "01"}, "means"),
        (GAUSSIAN, {"means": range(10**12)}, "means"),
        (GAUSSIAN, {"means": [0, 1], "n_arms": 3}, "means gives 2, n_arms gives 3"),
        (GAUSSIAN, {"means": [0, 1], "prior": {"mean": 0, "std": 1}}, "prior"),
        (GAUSSIAN, {"prior": {"low": 0, "high": 1}}, "'mean' and 'std'"),
        (GAUSSIAN, {"variance": math.inf}, "variance"),
        (GAUSSIAN, {"shuffle": True}, "shuffle"),
        (GAUSSIAN, {"gap": 1}, "gap"),
        (CLOSE, {"gap": 1, "offsets": [0, 1]}, "gap"),
        (CLOSE, {"gap": -1}, "gap"),
        (CLOSE, {"means": [0, 1]}, "means"),
        (BERNOULLI, {"means": [0.5, 1.1]}, "from 0 to 1; got 1.1"),
        (BERNOULLI, {"prior": {"low": 0.6, "high": 0.5}}, "prior"),
        (LIGHT, {"family": "poison"}, "Did you mean 'poisson'"),
        (LIGHT, {"scale": 2}, "scale=2 does not apply to exponential"),
        (LIGHT, {"means": [0, 1]}, r"means\[0\]"),
        (LIGHT, {"arms": [1, 2]}, r"arms\[0\]"),
        (LIGHT, {"arms": [arms.Poisson(1)] * 2, "family": "poisson"}, "family"),
    ],
)
def test_bad_arguments(id, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make(id, **arguments)
