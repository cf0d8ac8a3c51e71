import copy
import math

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from helpers import FixedArm, make
from hypothesis import given
from hypothesis import strategies as st

from agents import UCB1, Random, compare, evaluate
from bandit_gym import wrappers
from bandit_gym.wrappers import InvariantFeatures, LastStep, RegretReward, SingleState

SURE = {"means": [1, 0, 1], "horizon": 6, "batch_size": 2}


@given(st.floats(-100, 100), st.floats(0.01, 100), st.integers(1, 10_000))
def test_features_ignore_level_scale_and_batch_size(level, variance, size):
    def features(size, **arguments):
        env = make(
            "CloseGaussianBandit-v0",
            n_arms=3,
            gap=3,
            horizon=8 * size,
            batch_size=size,
            **arguments,
        )
        env = InvariantFeatures(env)
        return np.array([env.reset(seed=0)[0], *(env.step(arm)[0] for arm in (0, 1, 1, 2, 0))])

    plain = features(1, level=0)
    assert np.isfinite(plain).all()
    assert features(size, level=level, variance=variance) == pytest.approx(plain, abs=1e-4)


@pytest.mark.parametrize("order", [(LastStep, RegretReward), (RegretReward, LastStep)])
def test_the_last_reward_is_real_in_any_order(order):
    env = make("BernoulliBandit-v0", **SURE)
    env = order[1](order[0](gym.wrappers.TransformReward(env, lambda reward: 9.0)))
    assert env.reset(seed=0)[0].tolist() == [0, 0, 0, 0, 1]
    (good, no_regret, *_), (bad, regret, *_) = env.step(2), env.step(1)
    assert good == pytest.approx([0, 0, 1, 1, 2 / 3])
    assert bad == pytest.approx([0, 1, 0, 0, 1 / 3])
    assert (no_regret, regret) == pytest.approx((0, -2 / math.sqrt(6 / 4)))


@pytest.mark.parametrize("name", wrappers.vector.__all__)
@pytest.mark.parametrize("mode", AutoresetMode)
def test_vector_wrappers_match_the_single_ones(name, mode):
    id = "BernoulliBandit-v0"
    ours = getattr(wrappers.vector, name)(gym.make_vec(id, 2, autoreset_mode=mode, **SURE))
    theirs = gym.make_vec(
        id, 2, "sync", {"autoreset_mode": mode}, [getattr(wrappers, name)], **SURE
    )
    assert ours.observation_space == theirs.observation_space
    assert np.array_equal(ours.reset(seed=0)[0], theirs.reset(seed=0)[0])
    for actions in np.random.default_rng(0).integers(3, size=(8, 2)):
        mine, other = ours.step(actions), theirs.step(actions)
        assert np.allclose(mine[0], other[0])
        assert np.allclose(mine[1], other[1])
        if "final_obs" in other[4]:
            assert np.allclose(np.stack(mine[4]["final_obs"]), np.stack(other[4]["final_obs"]))
        if mode is AutoresetMode.DISABLED and mine[2].any():
            assert np.array_equal(ours.reset()[0], theirs.reset()[0])


@pytest.mark.parametrize("wrapper", [InvariantFeatures, LastStep, RegretReward, SingleState])
@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
def test_wrapped_environments_are_sound_and_can_be_made_again(wrapper):
    env = wrapper(make("GaussianBandit-v0"))
    check_env(env, skip_render_check=True)
    env.reset(seed=0)
    assert copy.deepcopy(env).step(1)[1] == env.step(1)[1]
    assert isinstance(gym.make(env.spec), wrapper)


def test_a_single_state_changes_only_the_observation():
    plain, env = make("GaussianBandit-v0"), SingleState(make("GaussianBandit-v0"))
    assert env.observation_space == gym.spaces.Discrete(1)
    assert env.reset(seed=0) == (0, plain.reset(seed=0)[1])
    assert env.step(3) == (0, *plain.step(3)[1:])


class Tabular(FixedArm):
    def act(self, observation):
        return [self.arm][observation]


def test_agents_are_compared_in_a_single_state():
    plain = make("BernoulliBandit-v0", horizon=20)
    ours = compare({"table": Tabular(2), "ucb": UCB1()}, SingleState(plain), runs=5)
    theirs = compare({"table": FixedArm(2), "ucb": UCB1()}, plain, runs=5, compiled=False)
    for name, result in ours.items():
        assert np.array_equal(result.regrets, theirs[name].regrets)
        assert (result.wrappers, result.notes) == (("SingleState",), ())


def test_misuse():
    env = make("GaussianBandit-v0")
    with pytest.raises(ValueError, match="training only"):
        evaluate(Random(), LastStep(RegretReward(env)))
    with pytest.raises(ValueError, match="already replaced"):
        InvariantFeatures(LastStep(env))
    with pytest.raises(TypeError, match=r"wrappers\.vector"):
        LastStep(gym.make_vec("GaussianBandit-v0", 2))
    with pytest.raises(TypeError, match=r"wrappers\.vector"):
        SingleState(gym.make_vec("GaussianBandit-v0", 2))
    with pytest.raises(ValueError, match="already replaced"):
        InvariantFeatures(SingleState(env))


class Doubled(gym.ObservationWrapper):
    """Doubles some columns. Before the first step, the sample means don't show that."""

    def __init__(self, env, columns):
        super().__init__(env)
        self.columns = columns

    def observation(self, observation):
        observation[self.columns] *= 2
        return observation


MEANS, LEFT = slice(3, 6), -1


@pytest.mark.parametrize("name", ["InvariantFeatures", "LastStep"])
@pytest.mark.parametrize(
    ("inner", "bounds"), [("NormalizeObservation", ()), ("RescaleObservation", (0.0, 1.0))]
)
def test_features_refuse_rescaled_observations(name, inner, bounds):
    one = getattr(gym.wrappers, inner)(make("GaussianBandit-v0"), *bounds)
    many = getattr(gym.wrappers.vector, inner)(gym.make_vec("GaussianBandit-v0", 2), *bounds)
    for module, env in [(wrappers, one), (wrappers.vector, many)]:
        with pytest.raises(ValueError, match=f"{name} reads .* {inner} changes its values"):
            getattr(module, name)(module.RegretReward(env))


def test_features_refuse_any_change_to_what_they_read():
    env = InvariantFeatures(Doubled(make("BernoulliBandit-v0", **SURE), MEANS))
    env.reset(seed=0)
    with pytest.raises(ValueError, match="Doubled changes its values"):
        env.step(0)
    with pytest.raises(ValueError, match="Doubled changes its values"):
        LastStep(Doubled(make("BernoulliBandit-v0", **SURE), LEFT)).reset(seed=0)
    envs = gym.make_vec("BernoulliBandit-v0", 2, **SURE)
    envs = wrappers.vector.InvariantFeatures(
        gym.wrappers.vector.TransformObservation(envs, np.sqrt)
    )
    envs.reset(seed=0)
    with pytest.raises(ValueError, match="TransformObservation changes its values"):
        envs.step([0, 1])


@pytest.mark.parametrize(
    ("outer", "inner"),
    [
        (LastStep, lambda env: Doubled(env, MEANS)),
        (InvariantFeatures, lambda env: gym.wrappers.TransformObservation(env, np.float32, None)),
        (InvariantFeatures, gym.wrappers.RecordEpisodeStatistics),
    ],
)
def test_features_accept_a_wrapper_that_leaves_them_right(outer, inner):
    def features(env):
        return np.array([env.reset(seed=0)[0], env.step(0)[0], env.step(1)[0]])

    env = make("GaussianBandit-v0", n_arms=3)
    assert features(outer(inner(env))) == pytest.approx(features(outer(env)), abs=1e-5)


def test_rescaling_hides_the_sample_means():
    env = gym.wrappers.RescaleObservation(make("GaussianBandit-v0", means=[-50, 90]), 0.0, 1.0)
    env.reset(seed=0), env.step(0)
    assert env.step(1)[0][2:4].tolist() == [0.5, 0.5]
