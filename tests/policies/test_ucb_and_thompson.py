"""The formulas and argument checks of the UCB policies, Thompson sampling and ε-greedy."""

import math
import pickle

import numpy as np
import pytest
from helpers import assert_sample_mean, indices, make, problem, taught
from scipy import stats

from agents import UCB1, UCB1LT, BatchUCB, Bather, EpsilonGreedy, Random, Thompson, evaluate
from bandit_gym import arms

COINS = problem(family="bernoulli", variance=0.25, zeta=0.25, u0=math.inf)
HISTORY = [(0, 5.0, 10), (1, 44.5, 89)]  # both means are 0.5, and t = 100


def test_ucb1_indices_and_an_idle_arm():
    agent = UCB1()
    assert indices(agent, COINS, HISTORY) == pytest.approx([1.4597, 0.8217], abs=1e-4)
    assert indices(agent, COINS, [*HISTORY, (1, 0.5, 1)])[0] > 1.4598


def test_ucb1_lt_uses_each_index_on_its_side_of_the_threshold():
    # sqrt(16 log 1000 / n) is 3.5 at n = 9 and 0.334 at n = 990; zeta u0 is 0.5.
    found = indices(UCB1LT(zeta=2, u0=0.25), problem(), [(0, 9.0, 9), (1, 0.0, 990)])
    assert found == pytest.approx([1 + 32 * 6.907755 / 9, 0.334127], abs=1e-5)


@pytest.mark.slow
def test_ucb1_lt_is_ucb1_on_the_unit_interval():
    first, second = (evaluate(a, "BernoulliBandit-v0", runs=200) for a in (UCB1(), UCB1LT()))
    assert np.array_equal(first.regrets, second.regrets)


def test_randomised_indices():
    noise = 2 + np.random.default_rng(0).standard_exponential(2)
    root = np.sqrt([10, 89])
    assert indices(BatchUCB(variance=9), COINS, HISTORY) == pytest.approx(0.5 + noise / root)
    assert indices(Bather(), COINS, HISTORY) == pytest.approx(
        0.5 + (4 + root) / (15 * root**2) * noise
    )


def test_batch_ucb_pools_the_variance_of_unequal_batches():
    history = [(0, 1.0, 1), (1, 0.0, 2), (0, 15.0, 3), (1, 4.0, 2)]  # squares: 12 and 4
    agent = BatchUCB(variance="estimate")
    assert taught(agent, problem(), history[:3]).act(None) == 1
    assert indices(agent, problem(), history) == pytest.approx(
        indices(BatchUCB(variance=8), problem(), history)
    )


@pytest.mark.parametrize("kind", [UCB1, UCB1LT, BatchUCB, Bather])
def test_untried_arms_come_first_and_in_order(kind):
    agent = taught(kind(), make("BernoulliBandit-v0").unwrapped.problem, [(2, 0.1, 1)])
    for expected in (0, 1, 3, 4):
        assert agent.act(None) == expected
        agent.update(expected, 1.0, 1)


@pytest.mark.parametrize(
    ("agent", "history"),
    [
        (EpsilonGreedy(epsilon=1), [(0, 9.0, 1)]),
        (EpsilonGreedy(epsilon=0), []),
        (Random(), []),
        (UCB1(), [(0, 1.0, 1), (1, 1.0, 1), (2, 1.0, 1)]),
    ],
)
def test_exploration_and_ties_are_even(agent, history):
    taught(agent, problem(3), history)
    played = np.array([agent.act(None) for _ in range(3000)])
    for arm in range(3):
        assert_sample_mean(played == arm, 1 / 3)


@pytest.mark.parametrize(
    ("known", "posterior"),
    [
        ({"family": "gaussian", "variance": 9}, stats.norm(3, 1.5)),
        ({"family": "laplace", "variance": 9}, stats.norm(3, 1.5)),
        ({"variance": 4, "prior": {"mean": 1, "std": 1}}, stats.norm(2, 0.5**0.5)),
        ({"family": "exponential"}, stats.invgamma(4, scale=12)),
        ({"family": "poisson"}, stats.gamma(12.5, scale=1 / 4)),
    ],
)
def test_thompson_draws_from_the_posterior(known, posterior):
    agent = taught(Thompson(), problem(**known), [(0, r, 1) for r in (1, 2, 3, 6)] + [(1, 1, 1)])
    draws = np.array([(agent.act(None), agent.indices[0])[1] for _ in range(4000)])
    for share in (0.1, 0.5, 0.9):
        assert_sample_mean(draws < posterior.ppf(share), share)


@pytest.mark.parametrize(
    "step", [(0, math.nan, 1), (0, math.inf, 1), (2, 0, 1), (0, 1, 0), (0, 2, 1)]
)
def test_a_bad_update_changes_nothing(step):
    agent = taught(Thompson(), COINS, HISTORY)
    before = pickle.dumps(agent)
    with pytest.raises(ValueError, match="must be"):
        agent.update(*step)
    assert pickle.dumps(agent) == before


def test_u0_alone_recomputes_zeta_or_asks_for_it():
    laplace = make("LightTailedBandit-v0", family="laplace", n_arms=2).unwrapped.problem
    assert indices(UCB1LT(u0=0.5), laplace, [(0, 0, 50), (1, 0, 50)]) == pytest.approx(
        indices(UCB1LT(zeta=8.29630, u0=0.5), laplace, [(0, 0, 50), (1, 0, 50)])
    )
    with pytest.raises(ValueError, match="give zeta="):
        evaluate(UCB1LT(u0=0.1), make("LightTailedBandit-v0", family="gamma"))
    with pytest.raises(ValueError, match="u0 must be small enough"):
        evaluate(UCB1LT(u0=2), "LightTailedBandit-v0")


@pytest.mark.parametrize("constants", [{"a1": 1}, {"a2": 1}, {"zeta": 1}, {"zeta": 5, "u0": 2}])
def test_small_constants_play_with_one_warning(constants):
    with pytest.warns(UserWarning, match="no longer holds") as caught:
        evaluate(
            UCB1LT(**constants), make("LightTailedBandit-v0", horizon=9), runs=3, compiled=False
        )
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("agent", "reason"),
    [(UCB1LT(), "zeta= and u0="), (BatchUCB(), "variance="), (Bather(), "bernoulli")],
)
def test_an_unsuitable_problem_is_explained(agent, reason):
    with pytest.raises(ValueError, match=reason):
        evaluate(agent, make("LightTailedBandit-v0", arms=[stats.t(2), arms.Gaussian(0)]))


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (UCB1, "c", -1),
        (UCB1, "cc", 1),
        (BatchUCB, "a", math.nan),
        (BatchUCB, "variance", "guess"),
        (UCB1LT, "zeta", math.inf),
        (EpsilonGreedy, "epsilon", 1.5),
        (EpsilonGreedy, "epsilon", "0.1"),
    ],
)
def test_bad_arguments(kind, name, value):
    with pytest.raises((ValueError, TypeError), match=f"{name}.*{value}"):
        kind(**{name: value})


def test_playing_before_reset():
    with pytest.raises(RuntimeError, match="reset"):
        UCB1().act(None)
