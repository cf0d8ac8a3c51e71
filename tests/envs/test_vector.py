import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space
from helpers import IDS, assert_sample_mean, make
from scipy import stats

from bandit_gym import arms
from bandit_gym.envs import batching

SURE = {"means": [1, 0, 1], "horizon": 5, "batch_size": 2}  # no noise, so any two must agree


def assert_same(ours, theirs):
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        ours, theirs = [ours[key] for key in theirs], list(theirs.values())
    if isinstance(theirs, list | tuple) or getattr(theirs, "dtype", None) == np.dtype(object):
        for a, b in zip(ours, theirs, strict=True):
            assert_same(a, b)
    else:
        assert np.array_equal(ours, theirs)


@pytest.mark.parametrize("mode", AutoresetMode)
def test_each_autoreset_mode_matches_gymnasiums(mode):
    ours = gym.make_vec("BernoulliBandit-v0", 3, autoreset_mode=mode, **SURE)
    theirs = gym.make_vec("BernoulliBandit-v0", 3, "sync", {"autoreset_mode": mode}, **SURE)
    assert ours.metadata["autoreset_mode"] is mode
    assert_same(ours.reset(seed=0), theirs.reset(seed=0))
    for step, actions in enumerate(np.random.default_rng(0).integers(3, size=(14, 3))):
        outcome = ours.step(actions)
        assert_same(outcome, theirs.step(actions))
        # An early reset of one copy puts the copies out of step with each other.
        mask = np.array([True, False, False]) if step == 0 else outcome[2]
        if step == 0 or (mode is AutoresetMode.DISABLED and mask.any()):
            assert_same(*(envs.reset(options={"reset_mask": mask}) for envs in (ours, theirs)))


@pytest.mark.parametrize("id", IDS)
def test_one_copy_is_the_single_environment(id):
    envs, env = gym.make_vec(id, 1), make(id)
    assert not isinstance(envs, gym.vector.SyncVectorEnv)
    envs.reset(seed=3), env.reset(seed=3)
    for step in range(30):
        many, one = envs.step([step % 2]), env.step(step % 2)
        assert many[0][0] == pytest.approx(one[0])
        assert many[4]["regret"][0] == pytest.approx(one[4]["regret"])


@pytest.mark.parametrize("id", IDS)
def test_copies_survive_pickle_and_steps_share_no_memory(id):
    envs = gym.make_vec(id, 4, render_mode="ansi")
    envs.reset(seed=0)
    first = envs.step([0, 1, 0, 1])
    kept, twin = copy.deepcopy(first), pickle.loads(pickle.dumps(envs))
    assert_same(twin.step([1] * 4), envs.step([1] * 4))
    assert_same(first, kept)
    assert first[0] in envs.observation_space
    assert len(envs.render()) == 4


def test_shuffled_mixed_arms_keep_their_own_noise():
    mixed = [arms.Poisson(2), arms.Uniform(5, scale=3), stats.norm(-4, 2)]
    envs = gym.make_vec("LightTailedBandit-v0", 30_000, arms=mixed, shuffle=True, batch_size=3)
    envs.reset(seed=0)
    rewards = envs.step(np.zeros(30_000, dtype=int))[1]
    for mean, variance in [(2, 2), (5, 3), (-4, 4)]:
        own = rewards[envs.unwrapped.means[:, 0] == mean]
        assert_sample_mean(own, 3 * mean)
        assert_sample_mean((own - 3 * mean) ** 2, 3 * variance)


def test_means_for_all_copies_or_for_each():
    envs = gym.make_vec("GaussianBandit-v0", 2, n_arms=2)
    envs.reset(options={"means": [1, 2]})
    assert envs.unwrapped.means.tolist() == [[1, 2], [1, 2]]
    envs.reset(options={"means": [[1, 2], [3, 4]]})
    assert envs.unwrapped.means.tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize("id", IDS)
def test_a_copy_without_means_draws_its_own(id):
    envs = gym.make_vec(id, 3)
    envs.reset(seed=0)
    drawn = envs.unwrapped.means
    given = np.linspace(0.2, 0.8, drawn.shape[1])
    envs.reset(seed=0, options={"means": [None, given, None]})
    assert np.array_equal(envs.unwrapped.means, [drawn[0], given, drawn[2]])
    with pytest.raises(ValueError, match="a list of 3 items"):
        envs.reset(options={"means": [None, given]})


def test_drifting_copies_are_scored_by_their_own_step():
    envs = gym.make_vec("DriftingBandit-v0", 2, means=[0, 1], horizon=4, change_points=[2])
    envs.reset(seed=0), envs.step([0, 0])
    envs.reset(options={"reset_mask": np.array([False, True])}), envs.step([0, 0])
    assert envs.unwrapped.means.tolist() == [[1, 0], [0, 1]]
    assert envs.step([0, 0])[4]["regret"].tolist() == [2, 2]


def test_the_spaces_are_those_that_gymnasium_would_batch():
    envs = gym.make_vec("GaussianBandit-v0", 4)
    for name in ("action_space", "observation_space"):
        ours, theirs = getattr(envs, name), batch_space(getattr(envs, f"single_{name}"), 4)
        ours.seed(0), theirs.seed(0)
        assert ours == theirs
        assert repr(ours) == repr(theirs)
        assert np.array_equal(ours.sample(), theirs.sample())


def test_more_copies_than_the_container_can_hold_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(batching, "_CONTAINER_LIMITS", [limit := tmp_path / "memory.max"])
    limit.write_text("max\n")
    assert gym.make_vec("GaussianBandit-v0", 10**6).num_envs == 10**6
    limit.write_text("500000000\n")
    with pytest.raises(ValueError, match=r"need about 0\.7 GB, and this process can have 0\.5 GB"):
        gym.make_vec("GaussianBandit-v0", 10**6)


def test_misuse():
    envs = gym.make_vec("BernoulliBandit-v0", 2, horizon=1, autoreset_mode="Disabled")
    with pytest.raises(gym.error.ResetNeeded):
        envs.step([0, 0])
    envs.reset()
    for actions in ([0], [0, 5], [-1, 0], [0.5, 1]):
        with pytest.raises(ValueError, match="2 integers from 0 to 4"):
            envs.step(actions)
    envs.step([0, 0])
    with pytest.raises(gym.error.ResetNeeded, match="reset_mask"):
        envs.step([0, 0])
    with pytest.raises(ValueError, match="num_envs"):
        gym.make_vec("BernoulliBandit-v0", 10**10)
