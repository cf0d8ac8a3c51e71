"""Kalman UCB against direct conditioning of the walk, and against the reference regret."""

import math

import numpy as np
import pytest
from helpers import assert_paths_agree, indices, make, problem, taught

from agents import KalmanUCB, evaluate
from bandit_gym import Problem


@pytest.mark.parametrize("seed", range(5))
def test_the_filter_is_the_posterior_of_a_walk(seed):
    rng, variances, drift = np.random.default_rng(seed), (0.5, 2.0), 0.3
    arms, sizes = rng.permutation([0, 1] * 4), rng.integers(1, 6, 8)
    rewards = sizes * rng.normal(size=8)
    known = {"variance": 2.0, "variances": variances, "prior": {"mean": 1.0, "std": 1.5}}
    told = problem(2, 100, drift=drift, **known)
    found = indices(KalmanUCB(c=1.5, lookahead=3), told, zip(arms, rewards, sizes, strict=True))
    times = np.cumsum([0, *sizes])
    for arm, variance in enumerate(variances):
        own = arms == arm
        at = np.append(times[:-1][own], times[-1])
        cov = 1.5**2 + drift**2 * np.minimum.outer(at, at)
        gains = np.linalg.solve(cov[:-1, :-1] + np.diag(variance / sizes[own]), cov[-1, :-1])
        mean = 1 + gains @ (rewards[own] / sizes[own] - 1)
        spread = cov[-1, -1] - gains @ cov[-1, :-1]
        bonus = spread / math.sqrt(spread + variance * (1 / 3 + 5 / (100 - times[-1])))
        assert found[arm] == pytest.approx(mean + 1.5 * bonus)


def test_means_revert_to_their_average_and_the_variance_levels_off():
    agent = KalmanUCB(drift=0.2, reversion=0.1)
    taught(agent, problem(variance=1.0, drift=None), [(0, 4.0, 1), (1, 0.0, 10)])
    assert [arm.estimate for arm in agent.arms] == pytest.approx([2 + 2 / math.e, 2 - 2 / math.e])
    agent.update(1, 0.0, 500)
    assert agent.arms[0].uncertainty == pytest.approx(0.2**2 / (2 * 0.1))


def test_the_defaults_where_means_jump():
    told, history = problem(2, 600, variance=4.0, drift=None), [(0, 1.0, 1), (1, 0.0, 1)] * 3
    stated = KalmanUCB(drift=0.2, reversion=0.005)
    assert indices(KalmanUCB(), told, history) == pytest.approx(indices(stated, told, history))


def test_awaited_pulls_narrow_the_bound():
    told = Problem(2, 100, (10,) * 10, variance=1.0, prior={"mean": 0, "std": 1}, delay=3)
    agent = taught(KalmanUCB(), told, [])
    first = agent.act(None)
    assert agent.act(None) == 1 - first
    assert agent.indices[first] == pytest.approx(2 / 11 / math.sqrt(1 / 11 + 5 / 100))


@pytest.mark.parametrize("name", ["c", "drift", "reversion", "lookahead", "variance"])
def test_a_negative_argument_is_refused(name):
    with pytest.raises(ValueError, match=name):
        KalmanUCB(**{name: -1})


@pytest.mark.slow
def test_it_meets_the_reference_under_drift_and_beats_it_under_jumps():
    gusts = make("DriftingBandit-v0", n_arms=3, drift=0.2, horizon=300)
    result = evaluate(KalmanUCB(c=1.6, lookahead=1), gusts, runs=4000)
    assert result.mean < 43.1 + 4 * math.hypot(result.stderr, 0.4)
    jumps = make("DriftingBandit-v0", n_arms=5, change_points=[250, 500, 750])
    result = evaluate(KalmanUCB(drift=0.1, reversion=0.01, lookahead=1), jumps, runs=1000)
    assert result.mean < 172.8 - 4 * math.hypot(result.stderr, 1.3)
    assert_paths_agree(KalmanUCB(), jumps, runs=2)
