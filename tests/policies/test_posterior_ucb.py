"""PosteriorUCB: its formula, what it does with what it is told, and its score."""

import math

import numpy as np
import pytest
from helpers import assert_paths_agree, indices, make, problem, taught
from hypothesis import given
from hypothesis import strategies as st

from agents import PosteriorUCB, benchmark, compare, evaluate, varied_problem
from bandit_gym import Problem

NORMAL = {"mean": 1.0, "std": 0.5}


def bonus(n, left, n_arms=2, batch=1, c=1.75):
    return math.sqrt(c * math.log(1 + left / (math.sqrt(n_arms) * (4 * n + 6 * batch))) / n)


def test_the_gaussian_index_counts_the_prior_as_pulls_of_each_arms_own_variance():
    known = problem(2, 100, family="gaussian", variance=4.0, variances=(1.0, 4.0), prior=NORMAL)
    found = indices(PosteriorUCB(), known, [(0, 8.0, 4)])
    assert found == pytest.approx([1.5 + bonus(8, 95), 1 + 2 * bonus(16, 95)])


def test_with_no_prior_each_arm_is_tried_first_and_then_has_its_sample_mean():
    known = problem(2, 100, family="gaussian", variance=1.0)
    assert taught(PosteriorUCB(), known, [(0, 1e9, 1)]).act(None) == 1
    found = indices(PosteriorUCB(c=3), known, [(0, 8.0, 4), (1, -1.0, 1)])
    assert found == pytest.approx([2 + bonus(4, 94, c=3), -1 + bonus(1, 94, c=3)])


def test_counts_get_their_bonus_on_the_scale_of_the_square_root():
    found = indices(PosteriorUCB(), problem(2, 50, family="poisson"), [(0, 12.0, 3), (1, 0.0, 1)])
    means, bonuses = [12.375 / 3, 0.375], [bonus(3, 45), bonus(1, 45)]
    assert found == pytest.approx((np.sqrt(means) + np.divide(bonuses, 2)) ** 2)


def test_the_bonus_counts_the_pulls_after_this_batch_and_ends_with_the_last():
    known = Problem(2, 111, (1, 10, 100), family="gaussian", variance=1.0, prior=NORMAL)
    second = indices(PosteriorUCB(), known, [(0, 1.0, 1)])
    assert second == pytest.approx([1 + bonus(n, 100, batch=37) for n in (5, 4)])
    assert indices(PosteriorUCB(), known, [(0, 6.0, 1), (1, 3.0, 10)]) == pytest.approx([2, 0.5])


def test_the_bonus_levels_off_near_the_priors_upper_end():
    half_width = 0.5 * math.sqrt(3)  # as wide as the normal prior
    uniform = {"low": 1 - half_width, "high": 1 + half_width}
    free, bounded = (
        indices(PosteriorUCB(), problem(2, 10**5, family="laplace", variance=1.0, prior=each), [])
        for each in (NORMAL, uniform)
    )
    assert 1 + half_width / 2 < bounded[0] < 1 + 1.5 * half_width < free[0]


@pytest.mark.parametrize("alpha", [0.001, 0.01, 1, 100])
@pytest.mark.parametrize("beta", [0.001, 1, 100])
def test_a_coins_index_lies_between_its_mean_and_one(alpha, beta):
    known = problem(2, 10**5, family="bernoulli", prior={"alpha": alpha, "beta": beta})
    assert alpha / (alpha + beta) < indices(PosteriorUCB(), known, [])[0] <= 1


def test_under_a_delay_it_counts_the_pulls_that_are_on_their_way():
    env = make("GaussianBandit-v0", n_arms=4, horizon=100, delay=10)
    agent = taught(PosteriorUCB(), env.unwrapped.problem, [])
    assert sorted(agent.act(None) for _ in range(8)) == [0, 0, 1, 1, 2, 2, 3, 3]


@given(st.integers(0, 2**32))
def test_on_any_problem_the_index_is_finite_and_more_reward_never_lowers_it(seed):
    rng = np.random.default_rng(seed)
    setting = varied_problem(rng).unwrapped.setting
    known, pulls = setting.problem, int(setting.sizes[0])
    mean = setting.draw(rng, 1).means[0, 0, 0]
    low, high = sorted(setting.samplers[0].draw(rng, mean, pulls) for _ in range(2))
    others = [(arm, low, pulls) for arm in range(1, known.n_arms)]
    less, more = (
        indices(PosteriorUCB(), known, [(0, each, pulls), *others]) for each in (low, high)
    )
    assert np.isfinite([less, more]).all()
    if "high" not in (known.prior or {}):  # near an upper end, the bonus falls as the mean rises
        assert more[0] >= less[0] - 1e-12


def test_it_refuses_a_problem_with_no_variance_unless_the_family_has_its_own():
    hidden = {"horizon": 20, "told": {"variance": None}}
    with pytest.raises(ValueError, match="needs a positive variance"):
        evaluate(PosteriorUCB(), make("GaussianBandit-v0", **hidden), compiled=False)
    env = make("LightTailedBandit-v0", **hidden)
    assert evaluate(PosteriorUCB(), env, runs=5, compiled=False).mean > 0


@pytest.mark.slow
@pytest.mark.parametrize(("level", "scale"), [(1000, 1), (-3, 1e-4), (1e9, 1e8)])
def test_level_and_scale_change_no_choice(level, scale):
    def actions(level, scale):
        prior = {"mean": level, "std": 0.4 * scale}
        env = make("GaussianBandit-v0", variance=scale**2, horizon=300, prior=prior)
        return evaluate(PosteriorUCB(), env, runs=20, record=["actions"]).records["actions"]

    assert np.array_equal(actions(level, scale), actions(0, 1))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("id", "arguments"),
    [
        ("Gaussian", {"variance": [0.01, 1, 100], "horizon": 200, "batches": 5, "grid": "minimax"}),
        ("Bernoulli", {"delay": 3}),
        ("LightTailed", {"family": "gamma", "horizon": 100}),
        ("LightTailed", {"family": "poisson", "horizon": 100, "told": {"prior": None}}),
    ],
)
def test_it_plays_compiled_as_it_does_in_python(id, arguments):
    assert_paths_agree(PosteriorUCB(), make(f"{id}Bandit-v0", **arguments))


@pytest.mark.slow
def test_the_prior_helps_it():
    told, hidden = (
        compare([PosteriorUCB()], make("BernoulliBandit-v0", n_arms=10, horizon=30, told=each))
        for each in (None, {"prior": None})
    )
    (told,), (hidden,) = told.values(), hidden.values()
    assert (told.used_prior, hidden.used_prior) == (True, False)
    assert hidden.mean - told.mean > 4 * math.hypot(told.stderr, hidden.stderr)


@pytest.mark.slow
def test_untuned_it_beats_the_suites_reference():
    (score,) = benchmark([PosteriorUCB()], suite=1, seed=5).values()
    assert score.interval[0] < 0.93
    assert max(ratio.low for ratio in score.ratios.values()) < 1.15
