"""Bayes-UCB, the knowledge gradient and IDS, against values by hand, SciPy and simulations."""

import itertools
import math

import numpy as np
import pytest
from helpers import assert_near, assert_sample_mean, indices, make, problem, taught
from scipy import special, stats

from agents import IDS, BayesUCB, KnowledgeGradient, evaluate
from agents.policies.ids import best_mixture
from agents.policies.knowledge_gradient import beta_gain
from agents.policies.quantiles import beta_quantile, normal_quantile
from bandit_gym import Problem

KINDS = [BayesUCB, KnowledgeGradient, IDS]
COINS = problem(3, family="bernoulli")
HISTORY = [(0, 6.0, 9), (1, 1.0, 2), (2, 0.0, 1)]  # for Beta(7, 4), Beta(2, 2) and Beta(1, 2)
STANDARD = {"mean": 0, "std": 1}


def column(agent, name):
    return np.array([getattr(arm, name) for arm in agent.arms])


def test_bayes_ucb_by_hand():
    history = [*HISTORY, (3, 0.0, 7)]  # which makes t = 20
    found = indices(BayesUCB(), problem(4, family="bernoulli"), history)
    assert found[:3] == pytest.approx([0.849972, 0.864650, 0.776393], abs=1e-6)
    found = indices(BayesUCB(), problem(variance=4, prior=STANDARD), [(0, 16.0, 12)])
    assert found == pytest.approx(stats.norm([1, 0], [0.5, 1]).ppf(12 / 13))


@pytest.mark.parametrize("t", [2, 3, 20, 1e6, 1e12])
def test_quantiles_from_tiny_counts_to_huge_ones(t):
    z = normal_quantile(1 / t)
    assert z == pytest.approx(stats.norm.isf(1 / t), abs=1e-9)
    for alpha, beta in itertools.product([0.05, 1, 1.5, 30, 9e4, 2e5, 1e11], repeat=2):
        deviation = math.sqrt(alpha * beta / (alpha + beta + 1)) / (alpha + beta)
        assert beta_quantile(alpha, beta, 1 / t, z) == pytest.approx(
            special.betainccinv(alpha, beta, 1 / t), abs=2e-4 * deviation + 1e-15, rel=0
        )


def test_knowledge_gradient_by_hand():
    assert indices(KnowledgeGradient(), COINS, HISTORY).tolist() == [7 / 11, 1 / 2, 1 / 3]
    gaussian = problem(variance=1, prior=STANDARD)
    history = [(0, 2.0, 1), (0, 0.0, 1), (0, 0.0, 1), (1, 0.0, 1)]  # variances 1/4 and 1/2
    gains = (indices(KnowledgeGradient(), gaussian, history) - [0.5, 0]) / (1000 - 5)
    assert gains == pytest.approx([0.00098566, 0.02176532], abs=1e-8)


@pytest.mark.parametrize(("delay", "left"), [(0, 8 + 16 + 32), (1, 32), (5, 0)])
def test_knowledge_gradient_counts_the_pulls_that_can_use_a_batch(delay, left):
    sizes = (3, 4, 8, 16, 32)
    batched = Problem(2, 63, sizes, variance=1, prior=STANDARD, delay=delay)
    pulls = sizes[min(1 + delay, 4)]
    gain = stats.norm.pdf(0) / math.sqrt(1 + 1 / pulls)
    assert indices(KnowledgeGradient(), batched, [(0, 0.0, 3)])[1] == pytest.approx(
        left / pulls * gain
    )


@pytest.mark.parametrize("pulls", [1, 7, 200])
@pytest.mark.parametrize(("alpha", "beta"), [(2, 3), (40, 9), (1e4, 0.05), (0.05, 0.05)])
def test_the_gain_of_a_batch_of_coins(alpha, beta, pulls):
    hits, mean = np.arange(pulls + 1), alpha / (alpha + beta)
    chances = stats.betabinom(pulls, alpha, beta).pmf(hits)
    for rival in (0.3, mean, 0.83):
        best = np.maximum((alpha + hits) / (alpha + beta + pulls), rival)
        assert beta_gain(alpha, beta, pulls, rival) == pytest.approx(
            chances @ best - max(mean, rival), abs=1e-9
        )


def test_ids_by_hand():
    agent = IDS()
    assert indices(agent, COINS, HISTORY) == pytest.approx([0.910193, 0.089807, 0], abs=2e-5)
    assert column(agent, "chance") == pytest.approx([0.601399, 0.284615, 0.113986], abs=2e-5)
    assert column(agent, "regret") == pytest.approx([0.068065, 0.204429, 0.371096], abs=5e-6)
    information = column(agent, "information")
    assert information == pytest.approx([0.0037258, 0.0219297, 0.0198597], abs=3e-7)
    assert best_mixture(*agent.arms[:2])[1] == pytest.approx(1.203210, abs=1e-4)
    assert_sample_mean([agent.act(None) == 1 for _ in range(3000)], 0.089807)


def by_definition(laws):
    """Return IDS's regrets and variances, from sums over cells that are fine for every law."""
    edges = np.unique([law.ppf(stats.norm.cdf(np.linspace(-6, 6, 601))) for law in laws])
    middles, means = (edges[1:] + edges[:-1]) / 2, np.array([law.mean() for law in laws])
    masses = np.diff([law.cdf(edges) for law in laws])
    below = masses.cumsum(axis=1) - masses / 2
    moments = masses * (middles - means[:, None])
    moments_below = moments.cumsum(axis=1) - moments / 2
    chances, shifts = np.zeros(len(laws)), np.zeros((len(laws), len(laws)))
    for arm, best in itertools.product(range(len(laws)), repeat=2):
        others = np.delete(below, [arm, best], axis=0).prod(axis=0)
        shifts[arm, best] = others @ (
            moments[arm] if arm == best else masses[best] * moments_below[arm]
        )
        chances[best] += others @ masses[best] * (arm == best)
    gaps = means.max() - means
    return np.trace(shifts) - chances @ gaps + gaps, (shifts**2 / (chances + 1e-12)).sum(axis=1)


@pytest.mark.parametrize("family", ["gaussian", "bernoulli"])
@pytest.mark.parametrize("seed", range(6))
def test_ids_on_posteriors_of_very_different_widths(family, seed):
    rng = np.random.default_rng(seed)
    pulls = rng.permutation([2, 5, 10 ** (seed + 1), 10 ** (2 * seed + 1)])
    if family == "bernoulli":
        totals = rng.binomial(pulls, 0.3)
        laws = [
            stats.beta(1.0 + hits, 1.0 + n - hits) for hits, n in zip(totals, pulls, strict=True)
        ]
    else:
        totals = rng.normal(0, np.sqrt(pulls))
        laws = [stats.norm(total / n, n**-0.5) for total, n in zip(totals, pulls, strict=True)]
    history = zip(range(4), totals.tolist(), pulls.tolist(), strict=True)
    indices(agent := IDS(), problem(4, family=family, variance=1), history)
    regrets, variances = by_definition(laws)
    assert column(agent, "regret") == pytest.approx(regrets, rel=0.005)
    assert column(agent, "information") == pytest.approx(variances, rel=0.01, abs=1e-9)


@pytest.mark.parametrize("variance", [1e-8, 1e-40])
@pytest.mark.parametrize("mean", [-0.3, 1.5])
def test_ids_with_an_arm_that_is_known_exactly(variance, mean):
    indices(agent := IDS(), problem(variance=variance, prior=STANDARD), [(0, mean, 1)])
    regret = stats.norm.pdf(mean) - mean * stats.norm.sf(mean)
    assert agent.arms[0].regret == pytest.approx(regret, rel=0.003)


def test_ids_prefers_the_arm_whose_pulls_tell_more():
    told = problem(variance=9, variances=(9, 1), prior=STANDARD)
    assert indices(IDS(), told, []).tolist() == [0, 1]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("known", [{"family": "bernoulli"}, {"variance": 1, "prior": STANDARD}])
def test_arms_tie_at_the_start(kind, known):
    agent = taught(kind(), problem(3, **known), [])
    played = np.array([agent.act(None) for _ in range(600)])
    for arm in range(3):
        assert_sample_mean(played == arm, 1 / 3)


@pytest.mark.parametrize("kind", KINDS)
def test_a_uniform_prior_counts_by_its_mean_and_variance(kind):
    uniform = {"low": 0.25, "high": 0.75}
    for family, matched in [
        ("bernoulli", {"alpha": 5.5, "beta": 5.5}),
        ("laplace", {"mean": 0.5, "std": 48**-0.5}),
    ]:
        found, expected = (
            indices(kind(), problem(3, family=family, variance=0.25, prior=prior), HISTORY)
            for prior in (uniform, matched)
        )
        assert found == pytest.approx(expected)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("scale", [1e-8, 1e8])
def test_play_is_the_same_at_any_scale(kind, scale):
    def regrets(unit):
        prior = {"mean": 1000 * unit, "std": unit}
        arms = {"n_arms": 3, "variance": [unit**2, 4 * unit**2, 9 * unit**2], "prior": prior}
        env = make("GaussianBandit-v0", horizon=40, batch_size=2, delay=2, **arms)
        return evaluate(kind(), env, runs=3, compiled=False).regrets / unit

    assert regrets(scale) == pytest.approx(regrets(1))


@pytest.mark.parametrize("kind", KINDS)
def test_without_a_prior_each_arm_is_tried_and_without_a_variance_it_refuses(kind):
    agent = taught(kind(), problem(3, variance=1), [(0, 99.0, 1)])
    assert agent.act(None) == 1
    with pytest.raises(ValueError, match="give variance="):
        taught(kind(), problem(family="poisson"), [])


def test_ids_refuses_too_many_arms():
    with pytest.raises(ValueError, match="up to 1,000 arms"):
        taught(IDS(), problem(1001, variance=1), [])


TEN_COINS = make("BernoulliBandit-v0", n_arms=10, horizon=1000)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "env", "runs", "expected", "stderr"),
    [
        (IDS, TEN_COINS, 100, 18.23, 0.13),
        (IDS, "GaussianBandit-v0", 400, 57.47, 0.65),
        (IDS, "BernoulliBandit-v0", 1500, 5.089, 0.017),
        (BayesUCB, TEN_COINS, 500, 22.95, 0.13),
        (BayesUCB, "GaussianBandit-v0", 5000, 63.49, 0.18),
        (BayesUCB, "BernoulliBandit-v0", 5000, 5.644, 0.022),
        (KnowledgeGradient, TEN_COINS, 4000, 50.06, 0.43),
        (KnowledgeGradient, "GaussianBandit-v0", 2000, 59.56, 0.96),
        (KnowledgeGradient, "BernoulliBandit-v0", 30_000, 5.276, 0.019),
    ],
)
def test_reference_regrets(kind, env, runs, expected, stderr):
    result = evaluate(kind(), env, runs=runs)
    assert_near(result.mean, result.stderr, expected, stderr)
