"""Results of runs that a wrapper ended before the horizon."""

import math

import gymnasium as gym
import numpy as np
import pytest
from helpers import FixedArm, make

from agents import UCB1, compare, sweep
from agents.results.table import table_of

MEANS = [0, 1, 3]


class EndsOnArm(gym.Wrapper):
    """Ends a run after 2 steps on arm 0, 4 on arm 1, and never on arm 2."""

    def reset(self, **keywords):
        self.steps = 0
        return super().reset(**keywords)

    def step(self, action):
        observation, reward, terminated, truncated, info = super().step(action)
        self.steps += 1
        return observation, reward, terminated, truncated or self.steps == (2, 4, 0)[action], info


class RandomArm(FixedArm):
    def reset(self, problem, rng):
        self.arm = int(rng.integers(3))


@pytest.fixture
def env():
    return EndsOnArm(make("GaussianBandit-v0", means=MEANS, horizon=8))


@pytest.mark.slow
def test_a_time_limit_gives_the_figures_of_that_horizon():
    short, limited = (
        compare({"ucb": UCB1()}, make("GaussianBandit-v0", means=[0, 3], **end), runs=100)
        for end in ({"horizon": 100}, {"max_episode_steps": 100})
    )
    assert table_of(limited).rows[0][:5] == table_of(short).rows[0][:5]
    assert limited["ucb"].scaled_mean == pytest.approx(limited["ucb"].mean / 10)
    assert limited["ucb"].optimal_curve.mean[-1] > 0.95
    assert (short.floor is None, limited.floor) == (False, None)
    assert "ended the runs early, after 100 of 1,000 pulls" in str(limited)


def test_agents_whose_runs_end_at_different_times(env, tmp_path):
    comparison = compare({f"arm {arm}": FixedArm(arm) for arm in range(3)}, env, runs=3)
    rows = comparison.to_frame().set_index("agent").sort_index()
    assert rows["mean"].tolist() == [6, 8, 0]
    assert rows["scaled_mean"].tolist() == pytest.approx([6 / math.sqrt(2), 4, 0])
    assert rows["final_optimal"].tolist() == [0, 0, 1]
    assert rows["mean_pulls"].tolist() == pytest.approx([2, 4, math.nan], nan_ok=True)
    curves = comparison.to_frame(curves=True)
    assert curves.groupby("agent")["pulls"].max().tolist() == [2, 4, 8]
    for axes in comparison.plot(tmp_path / "curves.svg").axes:
        assert [line.get_xdata()[-1] for line in axes.lines] == [2, 4, 8]


def test_curves_count_the_runs_that_are_still_playing(env):
    result = compare({"any": RandomArm()}, env, runs=60, record="steps")["any"]
    steps = result.records["steps"]
    playing = [steps[steps >= pulls] for pulls in range(1, 9)]
    assert set(steps) == {2, 4, 8}
    assert result.mean_pulls == steps.mean()
    assert result.optimal_curve.mean == pytest.approx([np.mean(each == 8) for each in playing])
    assert result.regret_curve.mean[-1] == 0


def test_training_seeds_whose_runs_end_at_different_times(env, tmp_path):
    agents = {"seeds": [FixedArm(arm) for arm in range(3)], "best": FixedArm(2)}
    comparison = compare(agents, env, runs=3, record="steps")
    result = comparison["seeds"]
    assert (result.mean, result.mean_pulls) == pytest.approx((14 / 3, 14 / 3))
    assert result.scaled_mean == pytest.approx(math.sqrt(14 / 3))
    assert result.regret_curve.mean == pytest.approx([5 / 3, 10 / 3])  # as far as every seed got
    runs = comparison.to_frame(per_run=True).query("agent == 'seeds'")
    assert runs.groupby("replicate")["steps"].mean().tolist() == [2, 4, 8]
    assert comparison.plot(tmp_path / "curves.svg").axes[0].lines[0].get_xdata()[-1] == 2


def test_a_sweep_scales_by_the_pulls_played_and_has_no_floor():
    env = make("CloseGaussianBandit-v0", horizon=100, batch_size=10, max_episode_steps=4)
    result = sweep({"one": FixedArm()}, env, "gap", [1, 2], runs=40)
    scale = math.sqrt(env.unwrapped.problem.variance * 40)
    expected = [each["one"].mean / scale for each in result.comparisons]
    assert [each.mean for each in result.curve("one")] == pytest.approx(expected)
    assert (result.floor, result.to_frame()["mean_pulls"].tolist()) == (None, [40, 40])
