"""Split batches, batch grids and delay, in the single and the vector environment."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import IDS, ROOT, assert_near, assert_sample_mean, make
from hypothesis import given
from hypothesis import strategies as st

from bandit_gym import wrappers
from bandit_gym.core.splitting import largest_remainder

STATIONARY = {name: {} for name in IDS if "Drifting" not in name} | {
    "EmpiricalBandit-v0": {"data": ROOT / "examples/data/simulated-pulls.csv"}
}
KINDS = [{"split": True}, {"delay": 2}, {"split": True, "delay": 2}]
MEANS = np.array([1.0, 20.0, 300.0])
EXACT = {"means": MEANS, "variance": 1e-30, "horizon": 50, "batch_size": 10}


@pytest.mark.parametrize("kind", KINDS, ids=str)
@pytest.mark.parametrize("name", STATIONARY)
def test_gymnasiums_checker(name, kind):
    env = make(name, horizon=60, batches=4, grid="minimax", **STATIONARY[name], **kind).unwrapped
    check_env(env, skip_render_check=True)
    assert (env.problem.split, env.problem.delay) == ("split" in kind, kind.get("delay", 0))


@pytest.mark.parametrize(
    ("horizon", "grid", "ends"),
    [
        (50_000, "minimax", [484, 10658]),
        (50_000, "geometric", [36, 1357]),
        (50_000, "equal", [16666, 33333]),
        (50_000, None, [16666, 33333]),
        (1000, "geometric", [10, 100]),
        (10**12, "geometric", [10**4, 10**8]),
    ],
)
def test_grids(horizon, grid, ends):
    problem = make(
        "CloseGaussianBandit-v0", horizon=horizon, batches=3, grid=grid
    ).unwrapped.problem
    assert np.cumsum(problem.batch_sizes).tolist() == [*ends, horizon]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"batches": 3, "batch_size": 1}, "batch_size=1 does not apply with batches"),
        ({"grid": "minimax"}, "does not apply without batches"),
        ({"batches": 3, "grid": "minmax"}, "Did you mean 'minimax'"),
        ({"batches": 1001}, "batches must be an integer from 1 to 1,000"),
        ({"batches": 30, "grid": "minimax"}, "leaves batch .* empty"),
        ({"split": 1}, "split must be True or False"),
        ({"delay": -1}, "delay must be an integer"),
        ({"delay": 0.0}, "delay must be an integer"),
        ({"delay": 5000, "n_arms": 5000, "horizon": 10_000}, "past the limit of 10,000,000"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make("GaussianBandit-v0", **arguments)


@pytest.mark.parametrize("action", [1, [1, 0], [0.5, -0.1, 1], [0, 2, 0], [np.nan] * 3, "abc"])
def test_a_bad_split_changes_nothing(action):
    env = make("GaussianBandit-v0", split=True, **EXACT).unwrapped
    env.reset(seed=0)
    with pytest.raises((TypeError, ValueError), match="3 weights from 0 to 1"):
        env.step(action)
    assert env.step([1, 0, 0])[0][-1] == 0.8


@given(st.lists(st.floats(0, 1), min_size=2, max_size=9), st.integers(1, 10**12))
def test_a_split_is_within_one_pull_of_its_weights(weights, pulls):
    weights, rng = np.array(weights), np.random.default_rng(0)
    shares = weights / weights.sum() if weights.any() else 1 / len(weights)
    split = largest_remainder(weights, pulls, rng)
    assert split.sum() == pulls
    assert (abs(split - shares * pulls) < 1.001).all()
    assert largest_remainder(split / pulls, pulls, None).tolist() == split.tolist()


def test_ties_break_at_random():
    weights = np.tile(np.float32([0.3, 0.3, 0.3, 0]), (3000, 1))
    splits = largest_remainder(weights, 10, np.random.default_rng(0))
    assert {tuple(sorted(row)) for row in splits} == {(0, 3, 3, 4)}
    for arm in range(3):
        assert_sample_mean(splits[:, arm], 10 / 3)


def test_a_split_step():
    env = make("GaussianBandit-v0", split=True, **EXACT)
    env.reset(seed=0)
    observation, reward, *_, info = env.step(np.float32([0.5, 0.1, 0.3]))
    assert info["arm_pulls"].tolist() == [6, 1, 3]
    assert info["arm_rewards"] == pytest.approx([6, 20, 900])
    assert (reward, info["regret"], info["optimal"]) == pytest.approx((926, 2074, 0.3))
    assert observation == pytest.approx([0.12, 0.02, 0.06, *MEANS, 0.8])
    assert sorted(env.step(np.zeros(3))[4]["arm_pulls"]) == [3, 3, 4]


def test_a_split_step_takes_one_draw_for_each_arm():
    env = make("GaussianBandit-v0", n_arms=4, horizon=10**12, batches=2, split=True).unwrapped
    env.reset(seed=0)
    twin = copy.deepcopy(env.np_random)
    env.step(np.ones(4))
    assert env.np_random.random() == (twin.standard_normal(4), twin.random())[1]


def test_each_arms_part_has_its_own_noise():
    envs = gym.make_vec(
        "GaussianBandit-v0", 4000, means=[1, 2], variance=[1, 9], batches=10, split=True
    )
    envs.reset(seed=0)
    rewards = envs.step(np.tile([0.2, 0.8], (4000, 1)))[4]["arm_rewards"]
    for column, mean, variance in zip(rewards.T, (20, 160), (20, 720), strict=True):
        assert_sample_mean(column, mean)
        assert_sample_mean((column - mean) ** 2, variance)
    assert_near(np.corrcoef(rewards.T)[0, 1], 4000**-0.5, 0)


@pytest.mark.parametrize(
    ("delay", "rewards"),
    [(1, [0, 10, 200, 3000, 210]), (2, [0, 0, 10, 200, 3210]), (99, [0, 0, 0, 0, 3420])],
)
def test_rewards_arrive_late(delay, rewards):
    env = make("GaussianBandit-v0", delay=delay, **EXACT)
    env.reset(seed=0)
    steps = [env.step(arm) for arm in (0, 1, 2, 0, 1)]
    assert [step[1] for step in steps] == pytest.approx(rewards)
    seen = np.cumsum([step[4]["arm_pulls"] for step in steps], axis=0)
    assert seen @ MEANS == pytest.approx(np.cumsum(rewards))
    assert np.array([step[0][:3] for step in steps]) == pytest.approx(seen / 50)
    assert [step[4]["regret"] for step in steps] == [2990, 5790, 5790, 8780, 11580]


@pytest.mark.parametrize("wrap", [gym.Wrapper, wrappers.InvariantFeatures, wrappers.LastStep])
def test_nothing_leaks_before_it_arrives(wrap):
    shown = []
    for seed in (0, 1):
        env = wrap(make("GaussianBandit-v0", delay=3))
        env.reset(seed=seed)
        shown.append([[*step[0].ravel(), step[1]] for step in map(env.step, range(4))])
    assert shown[0][:3] == shown[1][:3]
    assert shown[0][3] != shown[1][3]


def test_last_step_refuses_a_split():
    with pytest.raises(ValueError, match="a split batch has several"):
        wrappers.LastStep(make("GaussianBandit-v0", split=True))


def test_a_copy_keeps_the_rewards_in_transit():
    env = make("GaussianBandit-v0", delay=1).unwrapped
    env.reset(seed=0)
    env.step(0)
    assert pickle.loads(pickle.dumps(env)).step(1)[1] == env.step(1)[1] != 0


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("kind", [*KINDS, {"delay": 9}], ids=str)
def test_the_native_vector_steps_as_copies_of_the_single_one_do(kind, mode):
    def wrapped(wrap, env):
        return env if "split" in kind else wrap(env, keep_observation=True)

    native = gym.make_vec("GaussianBandit-v0", 3, autoreset_mode=mode, **EXACT, **kind)
    native = wrapped(wrappers.vector.LastStep, native)
    singles = gym.vector.SyncVectorEnv(
        [lambda: wrapped(wrappers.LastStep, make("GaussianBandit-v0", **EXACT, **kind))] * 3,
        autoreset_mode=gym.vector.AutoresetMode(mode),
    )
    native.action_space.seed(0)
    for step in range(16):
        if step in (0, 2):  # the second puts one copy out of step
            options = {"reset_mask": np.array([True, not step, not step])}
            ours, theirs = (each.reset(seed=0, options=dict(options)) for each in (native, singles))
        else:
            actions = native.action_space.sample()
            ours, theirs = native.step(actions), singles.step(actions)
        for one, other in zip(ours[:-1], theirs[:-1], strict=True):
            np.testing.assert_allclose(one, other, atol=1e-9)
        for one, other in [(ours[-1], theirs[-1])] + (
            [(ours[-1]["final_info"], theirs[-1]["final_info"])] if "final_info" in ours[-1] else []
        ):
            for key in ("pulls", "regret", "optimal", "arm_pulls", "arm_rewards"):
                assert one[key].dtype == other[key].dtype
                np.testing.assert_allclose(one[key], other[key], atol=1e-9)
