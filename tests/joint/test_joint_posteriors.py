"""The joint priors, their posteriors and the three indices, against direct formulas."""

import numpy as np
import pytest
from helpers import assert_sample_mean, indices, problem, taught
from scipy import stats

from agents import PosteriorUCB
from agents.joint.models import finite_prior, normal_prior, particle_prior, priors_for
from agents.policies.joint_ids import FittedJointIDS
from agents.policies.joint_prior import JointPrior
from agents.policies.joint_thompson import FittedJointThompson
from agents.policies.joint_ucb import FittedJointUCB

VARIANCES = (0.5, 1.0, 4.0)
TOLD = problem(3, 100, family="gaussian", variance=4.0, variances=VARIANCES)
HISTORY = [(0, 1.0, 2), (2, 3.0, 5), (0, 0.0, 1), (1, 1.0, 1)]
LIKELIHOODS = {
    "gaussian": lambda arm, x, n, m: stats.norm.pdf(x, n * m, np.sqrt(n * VARIANCES[arm])),
    "bernoulli": lambda arm, x, n, m: stats.binom.pmf(x, n, m),
    "poisson": lambda arm, x, n, m: stats.poisson.pmf(x, n * m),
    "exponential": lambda arm, x, n, m: stats.gamma.pdf(x + 0.5, n, scale=m),
}


def some_instances(seed):
    rng = np.random.default_rng(seed)
    means, chances = rng.uniform(0.1, 0.9, (7, 3)), rng.dirichlet(np.ones(7))
    return JointPrior("finite", means, chances, np.zeros((0, 3)))


def bayes(prior, family="gaussian"):
    terms = [LIKELIHOODS[family](*step, prior.means[:, step[0]]) for step in HISTORY]
    weights = prior.chances * np.prod(terms, axis=0)
    return weights / weights.sum()


def some_normal(seed, rank):
    """Return a normal prior, and its posterior's mean and covariance after `HISTORY`."""
    rng = np.random.default_rng(seed)
    centre, root = rng.normal(size=3), rng.normal(size=(rank, 3))
    arms, rewards, pulls = map(np.array, zip(*HISTORY, strict=True))
    cov, noise = root.T @ root, np.diag(np.take(VARIANCES, arms) / pulls)
    gains = cov[:, arms] @ np.linalg.inv(cov[np.ix_(arms, arms)] + noise)
    prior = JointPrior("normal", centre[None], np.ones(1), root)
    return prior, centre + gains @ (rewards / pulls - centre[arms]), cov - gains @ cov[arms]


def ucb(mean, variance):
    n = np.divide(VARIANCES, variance)
    return mean + np.sqrt(2 * variance * np.log(1 + 90 / (np.sqrt(3) * (4 * n + 6))))


def regret_and_information(means, weights):
    centre, best = weights @ means, means.argmax(axis=1)
    information = np.zeros(3)
    for arm in set(best):
        own = weights * (best == arm)
        information += own.sum() * (own @ means / own.sum() - centre) ** 2
    return weights @ means.max(axis=1) - centre, information / VARIANCES


@pytest.mark.parametrize("family", LIKELIHOODS)
def test_instances_are_weighed_by_bayes_rule(family):
    prior = some_instances(0)
    told = TOLD if family == "gaussian" else problem(3, 100, family=family)
    history = [(arm, x + 0.5 * (family == "exponential"), n) for arm, x, n in HISTORY]
    found = indices(FittedJointUCB(prior=prior, c=0), told, history)
    assert found == pytest.approx(bayes(prior, family) @ prior.means)


@pytest.mark.parametrize("seed", range(3))
def test_the_indices_on_instances(seed):
    prior = some_instances(seed)
    mean = (weights := bayes(prior)) @ prior.means
    expected = ucb(mean, weights @ (prior.means - mean) ** 2)
    assert indices(FittedJointUCB(prior=prior, c=2), TOLD, HISTORY) == pytest.approx(expected)
    regret, information = regret_and_information(prior.means, weights)
    found = indices(FittedJointIDS(prior=prior, c=0.5), TOLD, HISTORY)
    assert found == pytest.approx(np.log(information**0.5 / regret**2))


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_a_normal_posterior_is_the_conditional_law_even_if_singular(rank):
    prior, mean, cov = some_normal(rank, rank)
    agent = FittedJointUCB(prior=prior, c=2)
    assert indices(agent, TOLD, HISTORY) == pytest.approx(ucb(mean, np.diag(cov)))
    assert agent.recommend() == mean.argmax()


def test_on_independent_normal_arms_it_is_posterior_ucb():
    told = problem(3, 100, family="gaussian", variance=4.0, prior={"mean": 1.0, "std": 2.0})
    prior = JointPrior("normal", np.ones((1, 3)), np.ones(1), 2 * np.eye(3))
    found = indices(FittedJointUCB(prior=prior, c=1.75), told, HISTORY)
    # Posterior UCB damps its bonus by a term in 1 / (its room), which is 0 for normal means.
    assert found == pytest.approx(indices(PosteriorUCB(), told, HISTORY))


def test_thompson_draws_from_the_posterior():
    normal, mean, cov = some_normal(0, 2)
    finite = some_instances(0)
    centre = bayes(finite) @ finite.means
    spread = np.cov(finite.means.T, aweights=bayes(finite), ddof=0)
    for prior, first, second in [(normal, mean, cov), (finite, centre, spread)]:
        agent = taught(FittedJointThompson(prior=prior, c=0.5), TOLD, HISTORY)
        apart = np.array([(agent.act(None), agent.indices)[1] for _ in range(1500)]) - first
        for arm in range(3):
            assert_sample_mean(apart[:, arm], 0)
            assert_sample_mean(apart[:, arm] * apart[:, 0], second[arm, 0] / 4)


def test_ids_on_a_normal_posterior_is_within_the_error_of_its_draws():
    prior, mean, cov = some_normal(3, 3)
    agent = taught(FittedJointIDS(prior=prior), TOLD, HISTORY)
    found = np.array([[arm.regret, arm.information] for arm in agent.arms]).T
    halves = np.random.default_rng(1).multivariate_normal(np.zeros(3), cov, (300, 64))
    repeats = [
        regret_and_information(mean + np.vstack([half, -half]), np.full(128, 1 / 128))
        for half in halves
    ]
    assert (abs(found - np.mean(repeats, axis=0)) < 4 * np.std(repeats, axis=0)).all()


def test_ids_does_not_ask_when_too_few_pulls_are_left_to_gain():
    prior = finite_prior(np.array([[1.0, 0, -2], [0, 1, -3]]))
    known = {"family": "gaussian", "variance": 1.0, "variances": (1, 1, 1e-4)}
    plays = [
        taught(FittedJointIDS(prior=prior), problem(3, horizon, **known), []).act(None)
        for horizon in (5, 7)
    ]
    assert [arm == 2 for arm in plays] == [False, True]  # asking costs 3.5, and guessing 0.5 a pull


def test_a_reward_that_no_instance_allows_leaves_a_posterior():
    prior = finite_prior(np.array([[0.0, 1], [0, 0.5]]))
    history = [(0, 1e6, 10**6), (1, 0.0, 1)]
    found = indices(FittedJointUCB(prior=prior, c=0), problem(family="bernoulli"), history)
    assert found == pytest.approx([0, 0.5])


def test_the_priors_keep_the_draws_moments():
    draws = np.random.default_rng(0).random((2000, 1)) * [1, -1, 0] + [0, 1, 0.5]
    normal, particles = normal_prior(draws), particle_prior(draws, 32)
    assert (len(normal.root), len(particles.means)) == (1, 32)
    assert normal.root.T @ normal.root == pytest.approx(np.cov(draws.T))
    assert particles.moments()[0] == pytest.approx(draws.mean(axis=0))
    assert particles.moments()[1] == pytest.approx(draws.var(axis=0), rel=2 / 32**2)
    few = particle_prior(np.repeat(np.eye(3), [1, 2, 5], axis=0), 32)
    assert (len(few.means), (few.chances @ few.means).tolist()) == (3, [1 / 8, 2 / 8, 5 / 8])


def test_the_models_that_get_a_trial():
    rng = np.random.default_rng(0)
    cases = [np.eye(8)[rng.integers(8, size=2000)], rng.random((2000, 2)), rng.random((2000, 10))]
    found = [[prior.model for prior in priors_for(draws, None, 128)] for draws in cases]
    assert found == [["finite"], ["normal", "particles"], ["normal"]]
