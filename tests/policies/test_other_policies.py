"""Literal index values of the policies from outside the two papers."""

import math

import pytest
from helpers import indices, make, problem, taught
from hypothesis import given
from hypothesis import strategies as st

from agents import (
    DSEE,
    IMED,
    KLUCB,
    MOSS,
    UCB1LT,
    AdaUCB,
    EpsilonGreedy,
    Exp3,
    ExploreThenCommit,
    GradientBandit,
    HeavyDSEE,
    RobustUCB,
    Softmax,
    UCB1Tuned,
    compare,
    evaluate,
)
from agents.policies.kl_ucb import KINDS, Family, divergence, upper_mean

COINS = problem(family="bernoulli", variance=0.25)
NORMALS = problem(family="gaussian", variance=4)
HISTORY = [(0, 2.0, 10), (1, 44.5, 89)]  # means 0.2 and 0.5, and t = 100


@pytest.mark.parametrize(
    ("agent", "on", "expected"),
    [
        (KLUCB(), COINS, [0.66711, 0.65677]),
        (IMED(), COINS, [-4.23003, -4.48864]),
        (KLUCB(), NORMALS, [2.11941, 1.14339]),
        (IMED(), NORMALS, [-2.41509, -4.48864]),
        (KLUCB(), problem(family="exponential"), [0.626, 0.70241]),
        (IMED(), problem(family="exponential"), [-5.46549, -4.48864]),
        (KLUCB(), problem(family="poisson"), [0.97794, 0.7632]),
        (IMED(), problem(family="poisson"), [-3.47, -4.48864]),
        (MOSS(), COINS, [0.82546, 0.63926]),
        (AdaUCB(), NORMALS, [2.1295, 1.00612]),
        (UCB1Tuned(), COINS, [0.53931, 0.61374]),
        (Softmax(), COINS, [0.04743, 0.95257]),
        (GradientBandit(), COINS, [0.4925, 0.5075]),
        (Exp3(gamma=0.2), COINS, [0.48768, 0.51232]),
    ],
    ids=lambda value: getattr(value, "family", None) or str(value),
)
def test_indices(agent, on, expected):
    assert indices(agent, on, HISTORY) == pytest.approx(expected, abs=2e-5)


@given(st.sampled_from(list(KINDS.values())), st.floats(0.001, 0.9), st.floats(1e-6, 1))
def test_kl_ucb_inverts_the_divergence(kind, mean, level):
    family = Family(kind, 2.0)
    top = upper_mean(family, mean, level)
    assert top > mean
    assert divergence(family, mean, top) == pytest.approx(level, rel=1e-5)


def test_kl_ucb_at_the_ends():
    found = indices(KLUCB(), COINS, [(0, 0.0, 10), (1, 89.0, 89)])
    assert found == pytest.approx([1 - 100**-0.1, 1])


def test_ucb1_tuned_uses_a_small_sample_variance():
    coins = indices(UCB1Tuned(), COINS, [(0, 10.0, 1000), (1, 0.0, 999)])
    assert coins[0] == pytest.approx(0.01 + math.sqrt(0.0076009 * (0.0099 + 0.1232956)), abs=1e-6)
    normals = indices(UCB1Tuned(), NORMALS, [(0, 0.0, 500), (0, 50.0, 500), (1, 0.0, 999)])
    assert normals[0] == pytest.approx(
        0.05 + math.sqrt(0.0076009 * (1.25 + 16 * 0.1232956)), abs=1e-6
    )


def test_optimistic_starts_and_a_constant_step_size():
    agent = EpsilonGreedy(initial=5, step_size=0.5)
    assert indices(agent, problem(3), [(0, 1.0, 1), (0, 1.0, 1), (1, 2.0, 2)]).tolist() == [2, 2, 5]
    assert indices(EpsilonGreedy(initial=5), problem(), [(0, 1.0, 1)]).tolist() == [1, 5]


def played(agent, on, rewards):
    taught(agent, on, [])
    arms = []
    for reward in rewards:
        arms.append(agent.act(None))
        agent.update(arms[-1], reward[arms[-1]], 1)
    return arms


def test_explore_then_commit_never_looks_back():
    agent = ExploreThenCommit(pulls=2)
    assert played(agent, problem(), [(0, 1)] * 4 + [(0, -9)] * 3) == [0, 1, 0, 1, 1, 1, 1]
    assert agent.indices.tolist() == [0, -4]


@pytest.mark.parametrize(
    ("agent", "steps"),
    [
        (DSEE(w=1), [1, 3, 8, 21, 55]),  # when ceil(log t) rises
        (HeavyDSEE(v=1), [1, 5, 17, 37, 65]),  # when sqrt(t) passes an even number
        (HeavyDSEE(v=1, moment=4), [1, 9, 65]),
    ],
)
def test_dsee_explores_on_schedule(agent, steps):
    arms = played(agent, problem(), [(0, 1)] * 100)
    assert [t for t, arm in enumerate(arms, 1) if arm == 0] == steps


def test_dsee_learns_only_while_exploring_and_takes_w_from_the_gap():
    agent = DSEE(w=0.1)
    assert played(agent, problem(), [(0, 1)] * 2 + [(0, -9)] * 4) == [0, 1, 1, 1, 1, 1]
    assert agent.indices.tolist() == [0, 1]
    tails = problem(zeta=2, u0=0.25)
    assert [taught(DSEE(gap=gap), tails, [])._weight for gap in (0.5, 9)] == [64, 16]


def test_robust_ucb_shrugs_off_an_outlier():
    history = [(0, reward, 1) for reward in (1, 3, 1e6, 0, 2, 4, 7)] + [(1, 0.0, 1)] * 2
    radius = math.sqrt(12 * 4 * (2 + 32 * math.log(10)) / 7)
    assert indices(RobustUCB(), NORMALS, history)[0] == pytest.approx(3 + radius)
    radius = 36 ** (2 / 3) * ((2 + 32 * math.log(10)) / 7) ** (1 / 3)
    assert indices(RobustUCB(moment=1.5, bound=3), NORMALS, history)[0] == pytest.approx(3 + radius)


@pytest.mark.slow
def test_heavy_tails():
    env = make("HeavyTailedBandit-v0", shape=1.5)
    with pytest.raises(ValueError, match=r"tails are heavy.*zeta= and u0="):
        evaluate(UCB1LT(), env)
    with pytest.raises(ValueError, match="bound="):
        evaluate(RobustUCB(), env)
    agents = {"forced": UCB1LT(zeta=1, u0=1), "robust": RobustUCB(moment=1.2, bound=5, c=0.02)}
    with pytest.warns(UserWarning, match="no longer holds"):
        comparison = compare(agents, env, runs=300)
    difference = comparison.difference("robust", "forced")
    assert difference.mean < -4 * difference.stderr
    assert comparison["forced"].scaled_mean is None


@pytest.mark.parametrize(("agent", "reason"), [(Exp3(), "low= and high="), (KLUCB(), "variance=")])
def test_an_unsuitable_problem_is_explained(agent, reason):
    with pytest.raises(ValueError, match=reason):
        evaluate(agent, "HeavyTailedBandit-v0")
