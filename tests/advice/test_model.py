"""The model behind advice: means within periods, chances, losses and floors."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import assert_sample_mean
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from agents import advise
from agents.advice.allocation import rows_for_agent, with_min_shares
from agents.advice.analysis import analyse
from agents.advice.verdict import Rule
from bandit_gym.data import Rewards

RULE = Rule(3, 0.05)


def frame(*rows):
    return pd.DataFrame(rows, columns=["week", "arm", "pulls", "reward"][-len(rows[0]) :])


def random_rows(seed, n_arms=3, count=24):
    rng = np.random.default_rng(seed)
    arms, pulls = rng.integers(n_arms, size=count), rng.integers(1, 40, count)
    periods = np.sort(np.arange(count) % 4)
    hits = rng.binomial(pulls, rng.random(4)[periods] ** 2).astype(float)
    return Rewards(tuple("ABCD"[:n_arms]), arms, hits, pulls, periods=periods)


@pytest.mark.parametrize("seed", range(3))
def test_periods_are_fitted_as_weighted_least_squares_would(seed):
    analysis = analyse(random_rows(seed, n_arms=4, count=40), False, None, RULE)
    fit, history, root = analysis.fit, analysis.history, np.sqrt(analysis.history.pulls)
    design = np.hstack([np.eye(4)[history.arms], np.eye(4)[history.periods]]) * root[:, None]
    shares = np.bincount(history.periods, history.pulls) / history.pulls.sum()
    weights = np.hstack([np.eye(4), np.tile(shares, (4, 1))]) @ np.linalg.pinv(design)
    assert fit.means == pytest.approx(weights @ (history.rewards / root))
    assert fit.degrees + fit.cells.degrees.sum() == 40 - 7
    variances = np.random.default_rng(seed).random(4)
    expected = weights * variances[history.arms] @ weights.T
    assert fit.covariance(variances) == pytest.approx(expected)


@given(st.integers(0, 10**6))
def test_a_level_added_to_a_period_changes_no_gap(seed):
    history = random_rows(seed)
    moved = replace(
        history, rewards=history.rewards + history.pulls * np.array([9, 0, -4, 1])[history.periods]
    )
    before, after = (analyse(each, False, 400, RULE) for each in (history, moved))
    assert np.diff(after.fit.means) == pytest.approx(np.diff(before.fit.means))
    assert after.verdict.low == pytest.approx(before.verdict.low, nan_ok=True)


@given(st.integers(0, 10**6))
def test_agents_get_whole_successes_with_the_levelled_means(seed):
    analysis = analyse(random_rows(seed), True, None, RULE)
    rows = rows_for_agent(analysis)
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
