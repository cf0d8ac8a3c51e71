"""Regrets against values from independent simulations of the papers' formulas."""

import math

import pytest
from helpers import assert_near, make

from agents import UCB1, UCB1LT, BatchUCB, Bather, EpsilonGreedy, Thompson, evaluate
from bandit_gym.bounds import ucb1_lt_regret


def assert_scaled(result, expected, stderr):
    scale = result.mean / result.scaled_mean
    assert_near(result.scaled_mean, result.stderr / scale, expected, stderr)


@pytest.mark.parametrize(
    ("batches", "gap", "expected", "stderr"),
    [
        (50, 1, 0.4021, 0.0003),
        (50, 3.5, 0.7306, 0.0008),
        (50, 8, 0.6019, 0.0007),
        (100, 3.5, 0.7355, 0.0011),
        (400, 3.5, 0.7470, 0.0017),
        (1500, 3.5, 0.7489, 0.0025),
        (1500, 8, 0.6318, 0.0028),
    ],
)
def test_batch_ucb(batches, gap, expected, stderr):
    env = make("CloseGaussianBandit-v0", gap=gap, horizon=7 * batches, batch_size=7, variance=3)
    assert_scaled(evaluate(BatchUCB(), env, runs=20_000_000 // batches), expected, stderr)


@pytest.mark.parametrize(("agent", "expected"), [(Bather(), 0.73), (BatchUCB(a=2 / 15), 0.85)])
def test_bather_at_its_worst_gap(agent, expected):
    half = 2 * math.sqrt(0.25 / 50)
    env = make("BernoulliBandit-v0", means=[0.5 + half, 0.5 - half], horizon=50)
    assert_scaled(evaluate(agent, env, runs=100_000), expected, 0.003)  # given to two decimals


@pytest.mark.parametrize(
    ("family", "means", "zeta", "u0", "expected", "stderr"),
    [
        ("exponential", [1, 0.7, 0.4], 2, 0.25, 483.1, 0.5),
        ("laplace", [0, 0.5, 1], 8.3, 0.5, 902.0, 1.2),
        ("poisson", [1, 2, 3], 14, 0.5, 961.2, 0.9),
        (None, [0.9, 0.6], 0.25, math.inf, 46.87, 0.17),
    ],
)
def test_ucb1_lt(family, means, zeta, u0, expected, stderr):
    id, own = ("LightTailedBandit-v0", {"family": family}) if family else ("BernoulliBandit-v0", {})
    result = evaluate(UCB1LT(zeta=zeta, u0=u0), make(id, means=means, horizon=10_000, **own))
    assert_near(result.mean, result.stderr, expected, stderr)
    assert result.mean < ucb1_lt_regret(means, 10_000, zeta, u0)


@pytest.mark.parametrize(
    ("agent", "expected", "stderr", "optimal"),
    [
        (EpsilonGreedy(epsilon=0), 517, 4, 0.356),
        (EpsilonGreedy(epsilon=0.01), 346, 3, 0.601),
        (EpsilonGreedy(), 233.0, 0.9, 0.801),
        (UCB1(c=2), 148.3, 0.3, 0.859),
        (Thompson(), 69.1, 0.3, 0.918),
    ],
    ids=repr,
)
def test_testbed(agent, expected, stderr, optimal):
    result = evaluate(agent, "GaussianBandit-v0", runs=10_000)
    assert_near(result.mean, result.stderr, expected, stderr)
    share = result.optimal_curve.mean[-1]
    assert_near(share, math.sqrt(share * (1 - share) / 10_000), optimal, 0.003)


@pytest.mark.parametrize(
    ("id", "expected", "stderr"),
    [("BernoulliBandit-v0", 8.279, 0.013), ("LightTailedBandit-v0", 38.7, 0.2)],
)
def test_thompson(id, expected, stderr):
    result = evaluate(Thompson(), id, runs=10_000)
    assert_near(result.mean, result.stderr, expected, stderr)
