import math

import numpy as np
import pytest
from helpers import assert_sample_mean, make
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from bandit_gym import arms
from bandit_gym.bounds import tail_bound, ucb1_lt_regret

LIGHT = [
    arms.Gaussian(-1, variance=4),
    arms.Bernoulli(0.3),
    arms.Exponential(2),
    arms.Gamma(1.5, shape=3),
    arms.Gamma(1.5, shape=0.4),
    arms.Laplace(1, scale=2),
    arms.Poisson(3),
    arms.Uniform(1, scale=2),
]


@pytest.mark.slow
@pytest.mark.parametrize(
    "arm", [*LIGHT, arms.StudentT(1, scale=2, shape=9), arms.Pareto(2, shape=9)], ids=repr
)
@pytest.mark.parametrize("pulls", [1, 7])
@pytest.mark.parametrize("one_by_one", [False, True])
def test_stated_moments_are_those_of_the_samples(arm, pulls, one_by_one):
    rng = np.random.default_rng(0)
    if one_by_one:
        sums = np.array([arm.sample(rng, pulls=pulls) for _ in range(5000)])
    else:
        sums = arm.sample(rng, pulls=pulls, size=200_000)
    assert_sample_mean(sums, pulls * arm.mean)
    assert_sample_mean((sums - pulls * arm.mean) ** 2, pulls * arm.variance)


@pytest.mark.parametrize(
    ("arm", "zeta"),
    [
        (arms.Exponential(1, u0=0.25), 1.96142),
        (arms.Laplace(0, u0=0.5), 8.29630),
        (arms.Poisson(3, u0=0.5), 13.64475),
        (arms.Gaussian(5, variance=3), 3),
        (arms.Uniform(5, scale=2), 4),
        (arms.Bernoulli(0.01), 0.25),
    ],
)
def test_zeta(arm, zeta):
    assert arm.zeta == pytest.approx(zeta, abs=1e-5)


@pytest.mark.parametrize(
    ("arm", "law"),
    [
        (arms.Gamma(3, shape=2, u0=0.2), stats.gamma(2, scale=1.5)),
        (arms.Gaussian(1, variance=4, u0=0.3), stats.norm(1, 2)),
        (arms.Uniform(0, scale=2, u0=0.7), stats.uniform(-2, 4)),
    ],
)
def test_zeta_is_the_largest_second_derivative_by_quadrature(arm, law):
    low, high = np.clip(law.support(), -40, 150)

    def second(u):
        return law.expect(
            lambda x: (x - arm.mean) ** 2 * np.exp(u * (x - arm.mean)), lb=low, ub=high
        )

    assert arm.zeta == pytest.approx(max(map(second, [-arm.u0, 0, arm.u0])), rel=1e-4)


@given(st.floats(1e-3, 1e5), st.floats(0.05, 100))
def test_default_u0_keeps_zeta_near_the_variance(mean, shape):
    for arm in (arms.Gamma(mean, shape=shape), arms.Poisson(mean), arms.Laplace(0, scale=mean)):
        assert 1 < arm.zeta / arm.variance < 2.5


@pytest.mark.parametrize("arm", LIGHT, ids=repr)
def test_lemma_one_holds(arm):
    errors = arm.sample(np.random.default_rng(1), pulls=10, size=100_000) / 10 - arm.mean
    for epsilon in errors.std() * np.array([0.5, 1, 2, 3]):
        worst = max(np.mean(errors >= epsilon), np.mean(errors <= -epsilon))
        assert worst <= tail_bound(epsilon, 10, arm.zeta, arm.u0)


def test_bounds_at_literal_values():
    assert tail_bound(0.2, 100, 2, 0.25) == pytest.approx(math.exp(-1))
    assert tail_bound(1.0, 16, 2, 0.25) == pytest.approx(math.exp(-2))
    assert ucb1_lt_regret([1, 0.5], 100, 2, 0.25) == pytest.approx(591.607, abs=1e-3)
    assert ucb1_lt_regret([3, 0, 3], 100, 2, 0.25) == pytest.approx(307.600, abs=1e-3)
    with pytest.raises(ValueError, match="a1"):
        ucb1_lt_regret([1, 0], 100, 2, 0.25, a1=1)


@pytest.mark.parametrize(
    ("build", "name"),
    [
        (lambda: arms.Exponential(1, u0=1), "u0"),
        (lambda: arms.Laplace(0, u0=math.inf), "u0"),
        (lambda: arms.Poisson(3, u0=50), "u0"),
        (lambda: arms.Poisson(-1), "mean"),
        (lambda: arms.Gaussian(math.nan), "mean"),
        (lambda: arms.Gamma(1, shape=0), "shape"),
    ],
)
def test_bad_arguments(build, name):
    with pytest.raises(ValueError, match=name):
        build()


def problem_of(*listed):
    return make("LightTailedBandit-v0", arms=list(listed)).unwrapped.problem


def test_mixed_arms_share_constants_that_hold_for_each():
    mixed = problem_of(arms.Exponential(1), arms.Laplace(0), arms.Gaussian(0))
    assert (mixed.family, mixed.variance, mixed.u0) == ("mixed", 2, 0.25)
    assert mixed.zeta == pytest.approx(arms.Laplace(0, u0=0.25).zeta)


@pytest.mark.parametrize("family", ["student-t", "pareto"])
def test_heavy_tails_have_no_constants_and_perhaps_no_variance(family):
    finite, infinite = (
        make("HeavyTailedBandit-v0", family=family, shape=s).unwrapped.problem for s in (3, 2)
    )
    assert (finite.zeta, finite.u0, infinite.variance) == (None, None, None)
    assert finite.variance == pytest.approx(3 if family == "student-t" else 1 / 3)
    with pytest.raises(ValueError, match="shape"):
        make("HeavyTailedBandit-v0", family=family, shape=1)


def test_scipy_constants_are_known_or_none():
    assert problem_of(stats.beta(2, 3), stats.uniform(0, 1)).zeta == 0.25
    assert problem_of(stats.expon(3), stats.expon()).zeta == pytest.approx(1.96142, abs=1e-5)
    unknown = problem_of(stats.lognorm(1), stats.norm())
    assert (unknown.zeta, unknown.u0, unknown.family) == (None, None, None)
    assert problem_of(stats.t(2), stats.norm()).variance is None
    with pytest.raises(ValueError, match="finite mean"):
        problem_of(stats.cauchy(), stats.norm())


def test_scipy_arms_pay_their_own_distribution():
    env = make("LightTailedBandit-v0", arms=[stats.binom(4, 0.25), stats.norm()], batch_size=2)
    env.reset(seed=0)
    rewards = [env.step(0)[1] for _ in range(500)]
    assert set(rewards) <= set(range(9))
    assert_sample_mean(rewards, 2)
