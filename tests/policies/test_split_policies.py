"""The formulas of the policies that split batches."""

import math

import numpy as np
import pytest
from helpers import taught
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, optimize, special, stats

from agents import RHO, BaSE, EqualSplit, SplitThompson, TopTwoThompson
from agents.policies.chances import chances_of_best
from bandit_gym import Problem

SPLITTERS = [EqualSplit, BaSE, SplitThompson, TopTwoThompson, RHO]


def two_batches(n_arms, first, second, **known):
    return Problem(n_arms, first + second, (first, second), split=True, **known)


def shares(agent, means, pulls, *, left=10**6, **known):
    problem = two_batches(len(means), sum(pulls), left, **known or {"variance": 1})
    history = [(arm, mean * n, n) for arm, (mean, n) in enumerate(zip(means, pulls, strict=True))]
    return taught(agent, problem, history).allocate(None, left) / left


def by_quadrature(laws):
    def chance(own):
        def others_below(u):
            return math.prod(each.cdf(own.ppf(u)) for each in laws if each is not own)

        return integrate.quad(others_below, 0, 1, epsabs=1e-6)[0]

    return [chance(each) for each in laws]


def test_chances_of_normal_posteriors():
    found = chances_of_best([0.5, 0.4, 0], [0.1, 0.2, 0.3])
    assert found == pytest.approx([0.640455, 0.316537, 0.043008], abs=2e-6)


@given(st.floats(-9, 9), st.floats(-6, 6), st.sampled_from([0, 1e6]))
def test_two_normal_posteriors_of_any_widths(z, log_ratio, level):
    widths = [1, 10**log_ratio]
    found = chances_of_best([level + z * math.hypot(*widths), level], widths)
    assert found == pytest.approx(special.ndtr([z, -z]), abs=1e-5)


@pytest.mark.parametrize(
    ("alphas", "betas"),
    [([2, 1, 5], [1, 3, 4]), ([1, 4], [1000, 3000]), ([0.05, 0.3], [0.5, 2]), ([1, 3e5], [1, 7e5])],
)
def test_chances_of_beta_posteriors(alphas, betas):
    laws = [stats.beta(*each) for each in zip(alphas, betas, strict=True)]
    found = chances_of_best(alphas, betas, beta=True)
    assert found[1:] == pytest.approx(by_quadrature(laws)[1:], abs=2e-5)


def test_beta_posteriors_of_the_largest_counts():
    found = chances_of_best([5e11 + 1e6, 5e11], [5e11 - 1e6, 5e11], beta=True)
    assert found[0] == pytest.approx(special.ndtr(2**0.5), abs=1e-5)


def test_thompsons_and_top_twos_shares():
    posteriors = [0.5, 0.4, 0], [900, 225, 100]
    p = np.array([0.640455, 0.316537, 0.043008])
    odds = p / (1 - p)
    for agent, expected in [
        (SplitThompson(), p),
        (SplitThompson(power=3), p**3 / (p**3).sum()),
        (TopTwoThompson(), p * (1 + odds.sum() - odds) / 2),
        (TopTwoThompson(beta=0.8), p * (0.8 + 0.2 * (odds.sum() - odds))),
    ]:
        assert shares(agent, *posteriors, variance=9) == pytest.approx(expected, abs=1e-5)


def test_top_twos_published_shares():
    def missed(means):
        return chances_of_best([*means, 0], [1] * 3)[:2] - [0.6, 0.3]

    found = shares(TopTwoThompson(), [*optimize.fsolve(missed, [1, 0.5]), 0], [1] * 3)
    assert found == pytest.approx([0.461905, 0.391667, 0.146429], abs=1e-5)


@pytest.mark.parametrize("lead", [5, 5.5, 6, 10, 1000])
def test_top_two_weighs_challengers_however_far_behind(lead):
    behind = np.array([lead, lead + 1 / lead])
    tails = special.softmax(special.log_ndtr(-behind / 2**0.5))
    found = shares(TopTwoThompson(), [0, *-behind], [1] * 3)
    assert found == pytest.approx([0.5, *tails / 2], abs=0.003)


def test_rho_finds_the_best_fixed_shares():
    means, pulls, left = np.array([0.3, 0.25, 0.1, -0.2]), np.array([80, 20, 10, 40]), 300
    noise = stats.qmc.MultivariateNormalQMC(np.zeros(4), seed=0).random(2**14)

    def gain(split):
        signal = split * left / pulls
        return (means + noise * np.sqrt(signal / (1 + signal) / pulls)).max(axis=1).mean()

    best = -optimize.minimize(lambda logits: -gain(special.softmax(logits)), np.zeros(4)).fun
    found = shares(RHO(), means.tolist(), pulls.tolist(), left=left)
    assert best - gain(found) < 0.02 * (best - gain(np.full(4, 0.25)))


def test_base_drops_an_arm_for_good_and_ends_on_the_leader():
    problem = Problem(3, 1200, (300,) * 4, variance=1, split=True)
    radius = math.sqrt(math.log(3600) / 100)
    first = [(arm, -100 * radius * share, 100) for arm, share in enumerate([1.01, 0.99, 0])]
    agent = taught(BaSE(), problem, first)
    assert agent.allocate(None, 300).tolist() == [0, 150, 150]
    for arm in (1, 2):
        agent.update(arm, -1000.0 + 5 * arm, 150)
    assert agent.allocate(None, 300).tolist() == [0, 150, 150]
    assert agent.allocate(None, 300).tolist() == [0, 0, 300]


@pytest.mark.parametrize("kind", SPLITTERS)
@given(st.integers(2, 6), st.lists(st.integers(1, 10**9), min_size=1, max_size=4), st.booleans())
def test_any_batches_are_split_whole(kind, n_arms, sizes, coins):
    known = {"family": "bernoulli" if coins else None, "variance": 0.25}
    agent, rng = kind(), np.random.default_rng(len(sizes))
    agent.reset(Problem(n_arms, sum(sizes), sizes, split=True, **known), rng)
    for step, pulls in enumerate(sizes):
        split = agent.allocate(None, pulls)
        assert (split.sum(), split.min() >= 0) == (pulls, True)
        assert step or np.ptp(split) <= 1
        for arm in split.nonzero()[0]:
            agent.update(arm, rng.binomial(split[arm], arm / (n_arms - 1)), split[arm])


@pytest.mark.parametrize("kind", SPLITTERS[2:])
def test_a_prior_that_is_all_but_sure_of_0_or_1(kind):
    known = {"family": "bernoulli", "prior": {"alpha": 1e-9, "beta": 1e-9}}
    found = shares(kind(), [1, 1, 0], [10, 10, 10], **known)
    assert found == pytest.approx([0.5, 0.5, 0], abs=1e-4)


def test_rounding_is_made_up_later():
    agent = taught(EqualSplit(), Problem(5, 200, (2,) * 100, split=True), [])
    assert (
        np.ptp(np.cumsum([agent.allocate(None, 2) for _ in range(100)], axis=0), axis=1).max() == 1
    )
    agent = SplitThompson()
    shares(agent, [0.5, 0.4, 0], [900, 225, 100], variance=9)
    total = sum(agent.allocate(None, 1) for _ in range(100))
    assert total == pytest.approx([64.0, 31.7, 4.3], abs=1.5)


@pytest.mark.parametrize("kind", SPLITTERS[2:])
def test_the_recommendation_heeds_the_prior_and_favours_no_position(kind):
    problem = two_batches(2, 101, 1, variance=1, prior={"mean": 0, "std": 0.1})
    assert taught(kind(), problem, [(0, 1.0, 1), (1, 30.0, 100)]).recommend() == 1
    ties = [taught(kind(), problem, [], seed) for seed in range(20)]
    assert {(agent.allocate(None, 2), agent.recommend())[1] for agent in ties} == {0, 1}
