"""The exact optima, the Gittins indices, and the floors that results show."""

import math
from functools import cache

import gymnasium as gym
import numpy as np
import pytest
from helpers import assert_near, indices, make, problem
from scipy import integrate, optimize, special, stats

from agents import (
    UCB1,
    UCB1LT,
    BatchUCB,
    BayesOptimal,
    Gittins,
    Minimax,
    Thompson,
    compare,
    evaluate,
    sweep,
)
from agents.optimal import bayes_reward, minimax_risk
from agents.optimal.gittins import gaussian_indices
from agents.results.floors import Floor, with_floor
from agents.results.table import Table

CLOSE, COINS = "CloseGaussianBandit-v0", "BernoulliBandit-v0"


@pytest.mark.slow
def test_minimax_risk():
    assert [minimax_risk(k) for k in (50, 100)] == pytest.approx([0.652, 0.644], abs=0.002)
    assert minimax_risk(2) == 5  # both batches are forced, and the gap is 10


@pytest.mark.parametrize("gap", [2, 3.25, 6, 20])
@pytest.mark.slow
def test_the_minimax_policy_meets_its_floor_and_no_more(gap):
    result = evaluate(Minimax(), make(CLOSE, gap=gap, variance=9), runs=200_000)
    stderr = result.stderr * result.scaled_mean / result.mean
    assert result.scaled_mean < minimax_risk(50) + 4 * stderr
    if gap == 3.25:
        assert_near(result.scaled_mean, stderr, minimax_risk(50))


@pytest.mark.slow
def test_bayes_reward_and_the_policy_that_earns_it():
    assert bayes_reward(10) == pytest.approx(6.021785714285714, rel=1e-14)
    assert bayes_reward(60) == pytest.approx(38.562343246635564, rel=1e-14)
    result = evaluate(BayesOptimal(), make(COINS, n_arms=2, horizon=60), runs=200_000)
    assert_near(result.mean, result.stderr, 40 - 38.562343246635564)


def exact_coin_index(wins, losses, left):
    def gain(payment):
        @cache
        def pull(a, b, m):
            p = a / (a + b)
            later = m > 1 and p * max(pull(a + 1, b, m - 1), 0) + (1 - p) * max(
                pull(a, b + 1, m - 1), 0
            )
            return p - payment + later

        return pull(wins + 1, losses + 1, left)

    return optimize.brentq(gain, 0, 1, xtol=1e-7)


@pytest.mark.parametrize(
    ("horizon", "history"), [(2, (0, 0)), (30, (3, 9)), (100, (40, 20)), (200, (51, 62))]
)
@pytest.mark.slow
def test_bernoulli_gittins_against_a_direct_recursion(horizon, history):
    steps = [(0, 1.0, 1)] * history[0] + [(0, 0.0, 1)] * history[1]
    found = indices(Gittins(), problem(horizon=horizon, family="bernoulli"), steps)
    left = horizon - len(steps)
    assert found == pytest.approx(
        [exact_coin_index(*history, left), exact_coin_index(0, 0, left)], abs=5e-4
    )


@pytest.mark.parametrize("std", [0.01, 0.3, 1, 30])
def test_gaussian_gittins_with_two_steps_left_against_quadrature(std):
    move = stats.norm(scale=std**2 / math.hypot(std, 2))

    def gain(payment):
        return -payment + integrate.quad(move.sf, payment, 10 * std)[0]

    on = problem(horizon=2, variance=4, prior={"mean": 7, "std": std})
    assert indices(Gittins(), on, [])[0] == pytest.approx(
        7 + optimize.brentq(gain, 0, std), abs=1e-3 * move.std()
    )


@pytest.mark.slow
def test_gaussian_gittins_converges_with_the_grid():
    assert abs(gaussian_indices(100, 1.0) - gaussian_indices(100, 1.0, 0.01)).max() < 1e-3


def dense_gaussian_indices(steps, weight):
    """The induction over the whole grid, from every point to every point."""
    final = weight + 1.5 * steps
    span = math.sqrt(1.5 * steps / final)
    y, step = span * np.arange(-6, 6, 0.02), span * 0.02
    table, shortfall = np.zeros((steps, steps + 1), np.float32), np.zeros((len(y), 0))
    for k in reversed(range(steps)):
        n, left = weight + k, np.arange(1, steps - k + 1)
        reach, growth = math.sqrt((1.5 * steps - k) / final), math.sqrt((n + 1) / n)
        informed = y * special.ndtr(y / reach) + reach * stats.norm.pdf(y / reach)
        move = np.exp(-np.minimum(n * (y - growth * y[:, None]) ** 2, 100) / 2)
        gain = y[:, None] + np.outer(informed, left - 1)
        carried = np.einsum("ij,kj->ik", move, shortfall.T.copy())  # in one thread, unlike @
        gain[:, 1:] += carried * step * math.sqrt(n / math.tau) / growth
        table[k, left] = [-np.interp(0, column, y) for column in gain.T]
        shortfall = np.maximum(gain, 0) - np.outer(informed, left)
    return table


@pytest.mark.parametrize(
    ("steps", "weight"), [(1, 1.0), (10, 1e-6), (20, 0.25), (60, 1.0), (30, 300.5), (20, 1e6)]
)
@pytest.mark.slow
def test_the_banded_gaussian_table_is_the_dense_one(steps, weight):
    dense = dense_gaussian_indices(steps, weight)
    np.testing.assert_allclose(gaussian_indices(steps, weight), dense, rtol=1.2e-7, atol=1e-14)


@pytest.mark.slow
def test_gittins_treats_a_batch_as_one_observation():
    def scaled(size):
        env = make(CLOSE, horizon=50 * size, batch_size=size)
        return evaluate(Gittins(), env, runs=300).regrets / math.sqrt(50 * size)

    assert scaled(1000) == pytest.approx(scaled(1))


@pytest.mark.slow
def test_gittins_on_five_coins():
    result = evaluate(Gittins(), COINS, runs=100_000)
    assert_near(result.mean, result.stderr, 4.683, 0.011)


@pytest.mark.parametrize(
    ("work", "limit"),
    [
        (lambda: minimax_risk(10**6), "1,000"),
        (lambda: bayes_reward(10**4), "500"),
        (lambda: evaluate(BayesOptimal(), make(COINS, n_arms=2, horizon=5000)), "250"),
        (lambda: evaluate(Gittins(), make(COINS, horizon=10**6)), "1,500"),
        (lambda: evaluate(Gittins(), make("GaussianBandit-v0", horizon=10**6)), "2,000"),
        (lambda: evaluate(Minimax(), make(CLOSE, batch_size=1)), "1,000"),
    ],
)
def test_a_size_past_the_limit_is_refused(work, limit):
    with pytest.raises(ValueError, match=limit):
        work()


def floor(env):
    return compare([UCB1()], env, runs=2, compiled=False).floor


@pytest.mark.slow
def test_the_bayes_floor_shows_only_under_its_prior():
    env = make(COINS, n_arms=2, horizon=10)
    comparison = compare([Thompson()], env)
    assert comparison.floor.value == pytest.approx(20 / 3 - 6.021785714)
    assert f"{comparison['Thompson()'].mean - comparison.floor.value:+.3f}" in str(comparison)
    narrow = make(COINS, n_arms=2, prior={"low": 0.4, "high": 0.6})
    assert floor(narrow) is floor(COINS) is floor(gym.wrappers.TimeLimit(env, 3)) is None


@pytest.mark.parametrize(
    ("id", "arguments", "factor"),
    [
        ("GaussianBandit-v0", {"means": [1, 0.5, 0], "variance": [9, 1, 2]}, 8),
        (COINS, {"means": [0.9, 0.6]}, 0.3 / 0.3112387),
        ("LightTailedBandit-v0", {"means": [2, 1]}, 1 / (math.log(2) - 0.5)),
        ("LightTailedBandit-v0", {"means": [1, 0], "family": "laplace"}, math.e),
    ],
)
def test_fixed_means_show_the_asymptotic_rate(id, arguments, factor):
    found = floor(make(id, horizon=50, **arguments))
    assert (found.value, found.asymptotic) == (pytest.approx(factor * math.log(50)), True)
    assert "asymptotic" in found.name


@pytest.mark.slow
def test_bound_ten_stands_beside_ucb1_lt_where_it_holds(tmp_path):
    comparison = compare({"lt": UCB1LT(), "other": Thompson()}, make(COINS, means=[0.9, 0.6]))
    assert comparison["lt"].bound == pytest.approx(8 / 0.3 * math.log(100) + 0.3 * 4.289868)
    assert comparison["other"].bound is None
    assert "Liu–Zhao bound" in str(comparison)
    assert "Lai" in comparison.plot(tmp_path / "p.png").legends[0].texts[2].get_text()
    assert evaluate(UCB1LT(), make(COINS, means=[0.9, 0.6], batch_size=2)).bound is None
    assert evaluate(UCB1LT(), COINS).bound is None


@pytest.mark.slow
def test_the_minimax_floor_shows_only_over_the_gap():
    def over(argument, values, **fixed):
        return sweep([BatchUCB()], make(CLOSE, **fixed), argument, values, runs=10, compiled=False)

    assert "Minimax risk: 0.652" in str(over("gap", [1, 3, 5]))
    assert over("gap", [0.5, 1]).floor.value < 0.5  # half the gap, which even play gives
    assert over("gap", [3], level=0).floor is over("gap", [3], n_arms=3).floor is None
    assert over("horizon", [500, 600], gap=3).floor is None


@pytest.mark.parametrize(
    ("mean", "cell", "explained"),
    [(1.25, "+0.250", False), (0.9999, "+0.000", False), (0.99, "-0.010", True)],
)
def test_a_mean_under_an_exact_floor_is_called_noise(mean, cell, explained):
    table = with_floor(Table("", ["agent"], [["mine"]]), Floor("Bayes", 1), [mean])
    assert (table.rows[0][-1], "noise" in table.notes[0]) == (cell, explained)
