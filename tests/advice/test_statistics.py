"""The statistics behind advice: ranges that survive repeated looks, periods, chances and losses."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from campaigns import KINDS, Campaign
from helpers import assert_sample_mean
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from agents import advise
from agents.advice.allocation import period_adjusted, with_min_shares
from agents.advice.analysis import analyse, binomial_range, normal_margin
from agents.advice.model import fit_means
from bandit_gym.data import Rewards


def frame(*rows):
    return pd.DataFrame(rows, columns=["week", "arm", "pulls", "reward"][-len(rows[0]) :])


def at_most(share, level, runs):
    return share <= level + 2 * math.sqrt(level * (1 - level) / runs)


def random_rows(seed, n_arms=3, count=24):
    rng = np.random.default_rng(seed)
    arms, pulls = rng.integers(n_arms, size=count), rng.integers(1, 40, count)
    periods = np.sort(np.arange(count) % 4)
    hits = rng.binomial(pulls, rng.random(4)[periods] ** 2).astype(float)
    return Rewards(tuple("ABCD"[:n_arms]), arms, hits, pulls, periods=periods)


@pytest.mark.parametrize("kind", KINDS)
def test_a_range_holds_at_every_look_under_adaptive_sizes(kind):
    """The next batch is large while the mean runs high. Plain intervals fail here."""
    runs, rng = 1000, np.random.default_rng(0)
    pulls, totals, squares = np.zeros((3, runs))
    missed, plainly_missed = np.zeros((2, runs), bool)
    for rows in range(1, 51):
        size = np.where(totals > 0.3 * pulls, 60, 5)
        new = rng.normal(0.3 * size, np.sqrt(0.21 * size))
        new = rng.binomial(size, 0.3) if kind == "bernoulli" else new
        pulls, totals, squares = pulls + size, totals + new, squares + new**2 / size
        errors = abs(totals / pulls - 0.3)
        plainly_missed |= errors > 1.96 * np.sqrt(0.21 / pulls)
        if kind == "bernoulli":
            low, high = binomial_range(totals, pulls, 0.05)
            missed |= (low > 0.3) | (high < 0.3)
        elif kind == "known":
            missed |= errors > normal_margin(0.21, pulls, 0.05)
        elif rows > 1:
            variance = (squares - totals**2 / pulls) / (rows - 1)
            missed |= errors > normal_margin(variance, pulls, 0.05, degrees=rows - 1)
    assert 0.005 < missed.mean() <= 0.05 < 0.2 < plainly_missed.mean()


@given(st.integers(1, 10**6), st.floats(0, 1), st.floats(1e-6, 0.5))
def test_the_binomial_range_ends_where_its_definition_does(pulls, rate, alpha):
    hits = round(rate * pulls)
    low, high = binomial_range(hits, pulls, alpha)
    assert (low == 0, high == 1) == (hits == 0, hits == pulls)
    for end in {float(low), float(high)} - {0, 1}:
        assert (pulls + 1) * stats.binom.pmf(hits, pulls, end) == pytest.approx(alpha, rel=0.01)


def test_an_estimated_variance_widens_the_margin_until_its_degrees_are_many():
    one, few, many, known = (normal_margin(2, 50, 0.05, degrees=d) for d in (1, 9, 1e7, math.inf))
    assert one == math.inf > few > many == pytest.approx(known, rel=1e-5)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("setting", [{}, {"trend": 0.2, "periods": True}], ids=["flat", "trend"])
@pytest.mark.slow
def test_equal_arms_rarely_get_a_verdict(kind, setting):
    assert at_most(Campaign(kind, batches=12, **setting).outcomes(50)[0], 0.05, 50)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("periods", [False, True])
def test_a_clearly_better_arm_is_found_under_the_usual_split(kind, periods):
    wrong, batches = Campaign(kind, gap=0.15, periods=periods).outcomes(7)
    assert (wrong, np.median(batches) <= 20) == (0, True)


def test_the_verdict_follows_its_formulas():
    rows = frame((1, "A", 400, 10), (1, "B", 100, 60), (2, "A", 100, 90), (2, "B", 400, 500))
    rows = pd.concat([rows, frame((2, "C", 50, 0))])
    plain = advise(rows[:2], variance=1, confidence=0.9, arm="C", exclude="C").arms[0]
    margin = normal_margin(1, np.array([400, 100]), 0.1 / 3).sum()
    assert (plain["behind_low"], plain["behind_high"]) == pytest.approx(
        0.575 + margin * np.r_[-1, 1]
    )
    within = advise(rows, variance=4, period_column="week").arms[0]
    margin = normal_margin(4, 160, 0.05 / 3)
    assert within["behind_low"] == pytest.approx((0.575 + 0.35) / 2 - margin)


def test_gaps_that_stray_too_little_for_a_warning_still_widen_the_range():
    def judged(stray):
        rows = [(1, "A", 500, 100), (1, "B", 500, 130 + stray)]
        rows += [(2, "A", 500, 100), (2, "B", 500, 130 - stray)]
        return advise(frame(*rows), family="bernoulli", period_column="week")

    steady, straying = judged(0), judged(25)
    assert not straying.warnings
    assert straying.arms[0]["behind_low"] < steady.arms[0]["behind_low"] - 0.02


@pytest.mark.parametrize("seed", range(3))
def test_periods_are_fitted_as_weighted_least_squares_would(seed):
    fit = fit_means(random_rows(seed, n_arms=4, count=40))
    history, root = fit.history, np.sqrt(fit.history.pulls)
    design = np.hstack([np.eye(4)[history.arms], np.eye(4)[history.periods]]) * root[:, None]
    shares = np.bincount(history.periods, history.pulls) / history.pulls.sum()
    weights = np.hstack([np.eye(4), np.tile(shares, (4, 1))]) @ np.linalg.pinv(design)
    assert fit.means == pytest.approx(weights @ (history.rewards / root))
    assert fit.degrees.sum() == pytest.approx(40 - 7)
    variances = np.random.default_rng(seed).random((4, 4))
    expected = weights * variances[history.periods, history.arms] @ weights.T
    assert fit.covariance(variances) == pytest.approx(expected)


@given(st.integers(0, 10**6))
def test_a_level_added_to_a_period_changes_no_gap(seed):
    history = random_rows(seed)
    moved = replace(
        history, rewards=history.rewards + history.pulls * np.array([9, 0, -4, 1])[history.periods]
    )
    before, after = (analyse(each, "gaussian", 400, 0.95, 3) for each in (history, moved))
    assert np.diff(after.fit.means) == pytest.approx(np.diff(before.fit.means))
    assert after.gaps.low == pytest.approx(before.gaps.low, nan_ok=True)


@given(st.integers(0, 10**6))
def test_agents_get_whole_successes_with_the_levelled_means(seed):
    analysis = analyse(random_rows(seed), "bernoulli", None, 0.95, 3)
    rows = period_adjusted(analysis)
    pulls = rows.by_arm(rows.pulls)
    assert rows.counts.all()
    assert rows.by_arm(rows.rewards) == pytest.approx(
        analysis.fit.means.clip(0, 1) * pulls, abs=0.51
    )


@pytest.mark.parametrize("periods", [None, "week"])
def test_chances_under_a_known_variance(periods):
    rows = frame((1, "A", 36, 18), (1, "B", 9, 3.6), (1, "C", 4, 0))
    advice = advise(rows, variance=0.36, period_column=periods).to_frame()
    assert advice.chance_best.tolist() == pytest.approx([0.640455, 0.316537, 0.043008], abs=2e-3)
    draws = np.random.default_rng(0).normal([0.5, 0.4, 0], [0.1, 0.2, 0.3], (10**5, 3))
    for arm, loss in enumerate(advice.expected_loss):
        assert_sample_mean(draws.max(1) - draws[:, arm], loss)


@pytest.mark.parametrize("periods", [None, "week"])
def test_chances_allow_for_an_estimated_variance(periods):
    rows = pd.DataFrame({"week": 1, "arm": [*"AAABBB"], "reward": [1, 2, 4, 4, 5, 7]})
    chance = advise(rows, period_column=periods).arms[0]["chance_best"]
    expected = stats.ttest_ind([1, 2, 4], [4, 5, 7], alternative="less").pvalue
    assert chance == pytest.approx(expected, abs=1e-3)


def test_chances_and_losses_of_rare_successes():
    rows = frame(("A", 12, 0), ("B", 5000, 150), ("C", 300, 11))
    advice = advise(rows, family="bernoulli").to_frame()
    draws = np.random.default_rng(0).beta([1, 151, 12], [13, 4851, 290], (10**5, 3))
    for arm in range(3):
        assert_sample_mean(draws.argmax(1) == arm, advice.chance_best[arm])
        assert_sample_mean(draws.max(1) - draws[:, arm], advice.expected_loss[arm])


@given(st.lists(st.integers(0, 10**6), min_size=2, max_size=6).filter(any), st.floats(0, 1))
def test_floors_keep_the_total_and_the_order(split, part):
    split, share = np.array(split), part / len(split)
    raised = with_min_shares(split, share, np.random.default_rng(0))
    assert raised.sum() == split.sum()
    assert raised.min() >= min(share * split.sum() - 1e-6, split.sum() // len(split))
    assert (np.diff(raised[split.argsort()]) >= -1).all()
    assert split.min() < share * split.sum() or raised.tolist() == split.tolist()
