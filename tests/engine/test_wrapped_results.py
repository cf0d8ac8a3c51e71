"""A result names its wrappers, and one that changes rewards gets a warning."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from helpers import FixedArm, make

from agents import UCB1, BatchUCB, Random, compare, evaluate, sweep, tune
from bandit_gym.wrappers import LastStep


def coins():
    return make("BernoulliBandit-v0", horizon=20)


class Doubled(gym.Wrapper):
    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        return observation, 2 * reward, *rest


class Twice(gym.Wrapper):
    """It repeats each action, and pays what the arms paid."""

    def step(self, action):
        first = self.env.step(action)[1]
        observation, second, *rest = self.env.step(action)
        return observation, first + second, *rest


@pytest.mark.parametrize(
    "wrap", [wrappers.NormalizeReward, Doubled, lambda env: wrappers.ClipReward(env, 0, 0.5)]
)
def test_changed_rewards_are_warned_of_once_and_stay_with_the_result(wrap):
    env = wrappers.TimeLimit(inner := wrap(coins()), 99)
    name = type(inner).__name__
    with pytest.warns(UserWarning, match=f"^{name} changes the rewards") as caught:
        comparison = compare([BatchUCB(), UCB1(), Random()], env, runs=2)
    text = str(comparison)
    assert (len(caught), text.count("changes the rewards")) == (1, 1)
    assert f"under TimeLimit, {name}: 2 runs" in text
    assert set(comparison.to_frame().wrappers) == {f"TimeLimit, {name}"}


@pytest.mark.parametrize("wrap", [LastStep, Twice, wrappers.RecordEpisodeStatistics])
def test_other_wrappers_are_named_with_no_warning(wrap):
    result = evaluate(UCB1(), wrap(coins()), runs=2)
    assert (result.wrappers, result.notes) == ((wrap.__name__,), ())
    assert f"under {wrap.__name__}" in repr(result)


def test_a_plain_environment_has_none():
    assert evaluate(UCB1(), coins(), runs=2).wrappers == ()


def test_sweeps_and_tunings_name_them_too():
    env = wrappers.NormalizeReward(coins())
    for work in (
        lambda: sweep([UCB1()], env, "horizon", [5, 9], runs=2),
        lambda: tune(UCB1, env, grid={"c": [1]}, runs=2),
    ):
        with pytest.warns(UserWarning, match="changes the rewards") as caught:
            assert "under NormalizeReward" in str(work()).splitlines()[0]
        assert len(caught) == 1


class EndsAtRandom(gym.Wrapper):
    def step(self, action):
        observation, reward, terminated, _, info = self.env.step(action)
        return observation, reward, terminated, bool(self.np_random.random() < 0.2), info


class ManyFixed:
    def reset_many(self, problem, runs, rng):
        pass

    def act_many(self, observations):
        return [1] * len(observations)

    def update_many(self, arms, rewards, pulls):
        pass


@pytest.mark.parametrize("limit", [100, 105])
def test_a_step_limit_gives_the_figures_of_that_horizon(limit):
    cut, short = (
        evaluate(
            UCB1(), make("GaussianBandit-v0", means=[0, 3], **{how: limit}), runs=20, compiled=False
        )
        for how in ("max_episode_steps", "horizon")
    )
    assert (cut.scaled_mean, cut.optimal_curve.mean[-1]) == (short.scaled_mean, 1)
    assert np.array_equal(cut.regret_curve, short.regret_curve, equal_nan=True)
    assert np.array_equal(cut.reward_curve, short.reward_curve, equal_nan=True)


@pytest.mark.parametrize("agent", [FixedArm(1), ManyFixed()], ids=type)
def test_curves_count_the_runs_that_are_still_playing(agent):
    env = EndsAtRandom(make("GaussianBandit-v0", means=[5, 2], horizon=100))
    result = evaluate(agent, env, runs=30, record="steps")
    steps = result.records["steps"]
    assert steps.min() < steps.max() < 100
    assert result.regrets.tolist() == (3 * steps).tolist()
    assert result.regret_curve.mean.tolist() == [3 * step for step in range(1, steps.max() + 1)]
    assert set(result.reward_curve.mean) == {2}
    assert result.scaled_mean == pytest.approx(3 * steps.mean() ** 0.5)
