"""Regrets against values from independent simulations of the papers' formulas."""

import math

import pytest
from helpers import assert_near, assert_sample_mean, make
from scipy import special

from agents import (
    RHO,
    UCB1,
    UCB1LT,
    BaSE,
    BatchUCB,
    Bather,
    EpsilonGreedy,
    EqualSplit,
    GradientBandit,
    SplitThompson,
    Thompson,
    TopTwoThompson,
    evaluate,
    sweep,
)
from agents.reproduce import split_batches
from agents.reproduce.common import GAPS
from agents.results.result import recorded_mean
from bandit_gym.bounds import ucb1_lt_regret

pytestmark = pytest.mark.slow


def assert_scaled(result, expected, stderr):
    scale = result.mean / result.scaled_mean
    assert_near(result.scaled_mean, result.stderr / scale, expected, stderr)


@pytest.mark.parametrize(
    ("batches", "gap", "expected", "stderr"),
    [
        (50, 1, 0.4021, 0.0003),
        (50, 3.5, 0.7306, 0.0008),
        (50, 8, 0.6019, 0.0007),
        (100, 1, 0.4027, 0.0004),
        (100, 3.5, 0.7355, 0.0011),
        (100, 8, 0.5939, 0.0010),
        (400, 1, 0.4024, 0.0006),
        (400, 3.5, 0.7470, 0.0017),
        (400, 8, 0.6133, 0.0019),
        (1500, 1, 0.4047, 0.0009),
        (1500, 3.5, 0.7489, 0.0025),
        (1500, 8, 0.6318, 0.0028),
    ],
)
def test_batch_ucb(batches, gap, expected, stderr):
    env = make("CloseGaussianBandit-v0", gap=gap, horizon=7 * batches, batch_size=7, variance=3)
    assert_scaled(evaluate(BatchUCB(), env, runs=10_000_000 // batches), expected, stderr)


def worst_case(agent, batches, runs):
    """Return the largest scaled regret over gaps from 1 to 10, on two close arms."""
    env = make("CloseGaussianBandit-v0", horizon=100 * batches)
    return sweep({"": agent}, env, "gap", range(1, 11), runs=runs).worst[""].regret


@pytest.mark.parametrize(
    ("a", "expected"),
    [(2 / 15, 1.28), (0.2, 0.95), (0.25, 0.83), (1 / 3, 0.74), (0.4, 0.75), (0.5, 0.79)],
)
def test_batch_ucbs_worst_case_as_a_varies(a, expected):
    worst = worst_case(BatchUCB(a=a), 400, 4000)
    assert_near(worst.mean, worst.stderr, expected, 0.01)


def test_batch_ucbs_worst_case_with_a_wrong_or_an_estimated_variance():
    true, low, high, pooled = (
        worst_case(BatchUCB(variance=variance), 100, 10_000)
        for variance in (1, 0.9, 1.1, "estimate")
    )
    for wrong in (low, high):
        assert_near(abs(wrong.mean - true.mean), math.hypot(wrong.stderr, true.stderr), 0.01)
    assert_near(pooled.mean, pooled.stderr, 0.72, 0.003)  # given to two decimals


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


@pytest.mark.parametrize(("u0", "expected"), [(0.1, 1158), (0.3, 468), (0.5, 845)])
def test_ucb1_lt_as_u0_varies(u0, expected):
    env = make("LightTailedBandit-v0", means=[1, 0.7, 0.4], horizon=10_000)
    result = evaluate(UCB1LT(u0=u0), env)
    assert_near(result.mean, result.stderr, expected, 0.5)  # the reference's error at u0 = 0.25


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


@pytest.mark.parametrize(
    ("agent", "expected"),
    [
        (EpsilonGreedy(epsilon=1 / 16), 1.328),
        (GradientBandit(step_size=1 / 4), 1.398),
        (EpsilonGreedy(epsilon=0, initial=1, step_size=0.1), 1.454),
        (UCB1(c=0.7), 1.487),
    ],
    ids=repr,
)
def test_average_reward_on_the_testbed(agent, expected):
    found = recorded_mean(
        evaluate(agent, "GaussianBandit-v0", runs=10_000, record="reward"), "reward"
    )
    assert_near(found.mean / 1000, found.stderr / 1000, expected, 0.003)


@pytest.mark.parametrize(
    ("id", "best"), [("GaussianBandit-v0", 1.53875), ("BernoulliBandit-v0", 5 / 6)]
)
def test_the_best_arms_mean(id, best):
    result = evaluate(
        EpsilonGreedy(), make(id, horizon=1), runs=5000, record="means", compiled=False
    )
    assert_sample_mean(result.records["means"].max(axis=1), best)


FIVE = {"n_arms": 5, "prior": {"mean": 0, "std": 0.1}, "horizon": 1000, "batches": 10}
EIGHT = {"n_arms": 8, "prior": {"mean": 0, "std": 0.2}, "horizon": 1200, "batches": 3}


@pytest.mark.parametrize(
    ("agent", "arms", "regret", "simple"),
    [
        (EqualSplit(), FIVE, (116.3, 0), (0.02134, 0)),
        (SplitThompson(), FIVE, (65.3, 0.2), (0.0165, 0.0002)),
        (TopTwoThompson(), FIVE, (79.7, 0.2), (0.0165, 0.0002)),
        (SplitThompson(power=10), FIVE, (46.0, 0.5), None),
        (EqualSplit(), EIGHT, (342.3, 0.4), (0.0210, 0.0001)),
        (SplitThompson(), EIGHT, (169.2, 0.4), (0.0133, 0.0002)),
        (TopTwoThompson(), EIGHT, (202.2, 0.5), (0.0125, 0.0002)),
        (SplitThompson(power=10), EIGHT, (146.6, 1.1), None),
    ],
)
def test_split_policies(agent, arms, regret, simple):
    env = make("GaussianBandit-v0", split=True, **arms)
    result = evaluate(agent, env, runs=10_000, record="simple_regret")
    assert_near(result.mean, result.stderr, *regret)
    if simple:
        found = recorded_mean(result, "simple_regret")
        assert_near(found.mean, found.stderr, *simple)


@pytest.mark.parametrize(
    ("batches", "grid", "regret", "stderr"),
    [
        (2, "minimax", 647.6, 3.5),
        (3, "minimax", 685.8, 0.4),
        (5, "minimax", 698.9, 1.0),
        (2, "geometric", 2041.9, 5.5),
        (3, "geometric", 663.3, 3.5),
        (5, "geometric", 439.5, 1.4),
        (2, "equal", 1666.6, 0.025),  # it has no noise, and one pull more or less is 0.1
        (3, "equal", 1114.7, 0.1),
        (5, "equal", 712.9, 0.3),
    ],
)
def test_base(batches, grid, regret, stderr):
    steps = {"horizon": 50_000, "batches": batches, "grid": grid, "split": True}
    env = make("GaussianBandit-v0", means=[0.6, 0.5, 0.5], **steps)
    result = evaluate(BaSE(), env, runs=50_000, record="simple_regret")
    assert_near(result.mean, result.stderr, regret, stderr)


@pytest.mark.parametrize(
    ("agent", "expected", "stderr", "published"),
    [
        (EqualSplit(), 0.02304, 0.00004, 0.02315),
        (SplitThompson(), 0.01843, 0.00019, 0.01835),
        (RHO(), 0.01613, 0.0002, 0.01663),
    ],
)
def test_simple_regret_on_rhos_problem(agent, expected, stderr, published):
    env = make("BernoulliBandit-v0", split=True, **split_batches.RHO_PROBLEM)
    found = recorded_mean(evaluate(agent, env, runs=4000, record="simple_regret"), "simple_regret")
    assert_near(found.mean, found.stderr, expected, stderr)
    assert_near(found.mean, found.stderr, published, 0.0002)


@pytest.mark.parametrize("gap", [1, 4, 10])
def test_two_batches_on_two_close_arms(gap):
    env = make("CloseGaussianBandit-v0", gap=gap, batch_size=[1000, 4000], split=True)
    result = evaluate(BaSE(), env, runs=20_000, record="simple_regret")
    exact = gap * 0.2 / 2 + gap * 0.8 * special.ndtr(-gap * 0.2**0.5 / 2)
    assert_near(result.scaled_mean, result.stderr / 5000**0.5, exact)


def test_two_batches_at_their_best_share():
    env = make("CloseGaussianBandit-v0", horizon=10_000, batch_size=[1813, 8187], split=True)
    worst = sweep({"": BaSE()}, env, "gap", GAPS[1:], runs=20_000).worst[""].regret
    assert_near(worst.mean, worst.stderr, 1.0428)
