"""The verdict: its formula, how often it is wrong, how soon it comes, and the lifts."""

import math

import numpy as np
import pandas as pd
import pytest
from campaigns import KINDS, Campaign, cells_of_runs
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from agents import advise
from agents.advice.gaps import RHOS, Pairs, mixture_boundary
from agents.advice.model import KNOWN
from agents.advice.simulation import TrueArms, simulate
from agents.advice.verdict import Rule

COINS = {"family": "bernoulli"}


def frame(*rows):
    return pd.DataFrame(rows, columns=["week", "arm", "pulls", "reward"][-len(rows[0]) :])


def at_most(share, level, runs):
    return share <= level + 2 * math.sqrt(level * (1 - level) / runs)


@given(st.floats(0.5, 1e9), st.floats(1, 1e5) | st.just(KNOWN), st.floats(1e-9, 0.5))
def test_the_boundary_is_where_the_mixture_passes_its_threshold(information, degrees, alpha):
    squared = min(float(mixture_boundary(information, degrees, alpha)), 1e30)
    priors = np.array([rho / (information + rho) for rho in RHOS])
    growth = np.log1p(squared / degrees) - np.log1p(priors * squared / degrees)
    mixture = np.exp(np.log(priors) / 2 + (degrees + 1) / 2 * growth) @ [*RHOS.values()]
    assert mixture * alpha <= 1 if squared == 1e30 else mixture * alpha == pytest.approx(1, 1e-3)


def test_the_ranges_follow_their_formula():
    rows = frame((1, "A", 400, 10), (1, "B", 100, 60), (2, "A", 100, 90), (2, "B", 400, 500))
    plain = advise(rows[:2], variance=1, confidence=0.9, arm="C", exclude="C").arms[0]
    margin = np.sqrt(mixture_boundary(80, KNOWN, 0.2 / 3) / 80)
    assert [plain["behind_low"], plain["behind_high"]] == pytest.approx(
        [0.575 - margin, 0.575 + margin]
    )
    within = advise(rows, variance=4, period_column="week").arms[0]
    margin = np.sqrt(mixture_boundary(160, KNOWN, 0.05) * 4 / 160)
    assert within["behind_low"] == pytest.approx((0.575 + 0.35) / 2 - margin)


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("setting", [{}, {"trend": 0.2, "periods": True}], ids=["flat", "trend"])
def test_equal_arms_rarely_get_a_verdict(kind, setting):
    assert Campaign(kind, batches=15, **setting).outcomes(300)[0] <= 0.05


@pytest.mark.parametrize(
    "paid",
    [
        np.r_[100.0, np.zeros(99)],
        np.r_[110.0, np.full(99, -10 / 99)],
        stats.lognorm(2).ppf(np.arange(0.0005, 1, 0.001)),
    ],
    ids=["jackpot", "jackpot less a cost", "lognormal"],
)
@pytest.mark.parametrize("sign", [1, -1])
def test_a_skewed_arm_is_not_ruled_out_for_a_dry_spell(paid, sign):
    """The means are equal. Without the allowance for skew, the steady arm wins too often."""
    steady = paid.mean() + np.array([-0.1, 0.1])
    arms, rng = TrueArms.resampling([sign * steady, sign * paid]), np.random.default_rng(0)
    outcomes = simulate(arms, [300] * 8, Rule(2, 0.05, sign=sign), "verdict", None, 600, rng)
    assert (outcomes.choices == 0).mean() <= 0.025


def test_sums_of_one_sign_are_taken_to_be_skewed():
    """Few batches hardly show their skew. But a mean near 0 leaves room on one side only."""
    rows = frame(
        *[(w, a, 100, r) for w in range(12) for a, r in (("A", 50), ("B", 1 + w % 2 * 40))]
    )
    rows.loc[::4, "reward"] += 1
    amounts, shifted = (
        advise(rows.assign(reward=rows.reward - level), period_column="week").arms[1]
        for level in (0, 20)
    )
    assert amounts["behind_low"] < shifted["behind_low"] - 0.01


def test_an_arm_does_not_borrow_anothers_variance():
    rng = np.random.default_rng(0)
    steady = pd.DataFrame({"arm": "old", "pulls": 500, "reward": rng.normal(500, 22, 20)})
    for new in ([("new", 500, 100)], [("new", 500, 900)], [("new", 1, 0)] * 100):
        advice = advise(pd.concat([steady, frame(*new)]))
        assert (advice.winner, advice.pulls_to_verdict) == (None, None)
        assert "No two rows of new differ" in str(advice)
    assert advise(pd.concat([steady, frame(("new", 500, 100))]), variance=1).winner == "old"


def test_an_arm_that_always_pays_much_can_win():
    rewards = [*[10.0] * 100, *np.random.default_rng(0).exponential(1, 100)]
    assert advise(pd.DataFrame({"arm": np.repeat([*"AB"], 100), "reward": rewards})).winner == "A"


@pytest.mark.slow
def test_a_verdict_comes_within_the_pulls_that_the_docs_give():
    two = Campaign("bernoulli", rate=0.05, gap=0.01, aim="verdict", size=2000, batches=12)
    five = Campaign("bernoulli", 5, rate=0.05, gap=0.01, aim="verdict", size=5000, batches=17)
    for campaign in (two, five):
        wrong, batches = campaign.outcomes(1000, confirm=False)
        assert at_most(wrong, 0.001, 1000)
        assert np.isfinite(batches).mean() > 0.5


@pytest.mark.parametrize("options", [COINS, {"variance": 0.1}, {"deviation_column": "sd"}])
@pytest.mark.parametrize("minimize", [False, True])
def test_a_clear_lead_stops_though_its_size_varies(options, minimize):
    hits = enumerate([700, 1500, 3000])
    rows = frame(*[(w, *row) for w, b in hits for row in (("A", 10**4, 500), ("B", 10**4, b))])
    given = {"period_column": "week", "minimize": minimize, "control": "A", **options}
    advice = advise(rows.assign(sd=0.3), **given)
    assert (advice.winner, advice.arms[1]["lift_low"] > 0) == ("BA"[minimize], True)
    rows.loc[1, "reward"] = 100
    assert advise(rows.assign(sd=0.3), **given).winner is None


def test_gaps_that_stray_too_little_for_a_warning_still_widen_the_range():
    def judged(stray):
        rows = [(1, "A", 500, 100), (1, "B", 500, 130 + stray)]
        rows += [(2, "A", 500, 100), (2, "B", 500, 130 - stray)]
        return advise(frame(*rows), period_column="week", **COINS)

    steady, straying = judged(0), judged(25)
    assert not straying.warnings
    assert straying.arms[0]["behind_low"] < steady.arms[0]["behind_low"] - 0.02


def test_a_tie_is_one_in_any_order():
    rows = frame(("a", 900, 0), ("b", 60, 0))
    first, second = (advise(each, split=100, **COINS) for each in (rows, rows[::-1]))
    assert (first.leader, first.tied, str(first)) == (None, ["a", "b"], str(second))
    assert "a and b are tied" in str(first)


def test_a_tolerance_ends_an_experiment_of_equal_arms():
    rows = frame(("A", 10**8, 5 * 10**6), ("B", 10**8, 5 * 10**6))
    assert "give --tolerance" in str(advise(rows, **COINS))
    advice = advise(rows, tolerance=0.001, **COINS)
    assert (advice.winner, advice.good_enough, advice.pulls_to_verdict) == (None, "A", 0)
    assert str(advice).startswith("Stop: no arm beats A by 0.001")
    assert advise(rows, tolerance=0.0001, **COINS).good_enough is None
    assert advise(rows, tolerance=0.001, arm="new", **COINS).good_enough is None


def test_the_forecast_is_where_the_same_rates_would_stop():
    def after(pulls):
        return advise(frame(("A", pulls, pulls // 20), ("B", pulls, pulls * 3 // 50)), **COINS)

    more = after(2000).pulls_to_verdict // 2
    assert [after(2000 + int(part * more)).winner for part in (0.75, 1.02)] == [None, "B"]


def test_the_split_for_a_verdict_goes_to_the_open_questions():
    rows = frame(("A", 9000, 540), ("B", 9000, 500), ("C", 9000, 470), ("D", 9000, 200))
    soonest, usual = (advise(rows, split=1000, aim=aim, **COINS) for aim in ("verdict", "reward"))
    first, second, third, fourth = soonest.to_frame().next_pulls
    assert first >= second > third > fourth == 0
    assert soonest.pulls_to_verdict < usual.pulls_to_verdict


def test_the_lift_is_that_of_batched_least_squares():
    batches = [([1, 3], [2, 6]), ([2], [3, 5, 7]), ([0, 1, 5], [8])]
    rows = [(w, a, 1, r) for w, b in enumerate(batches) for a, paid in enumerate(b) for r in paid]
    control, arm = advise(frame(*rows), period_column="week", control=0, variance=16 / 3).arms
    assert control["lift"] is None
    assert arm["lift"] == pytest.approx(3.584936)
    assert arm["lift_high"] - arm["lift"] == pytest.approx(1.959964 * 1.464102)


def test_the_lift_of_one_batch_is_newcombes():
    advice = advise(frame(("A", 80, 48), ("B", 70, 56)), control="A", minimize=True, **COINS)
    arm = advice.arms[1]
    assert [arm[f"lift{end}"] for end in ("", "_low", "_high")] == pytest.approx(
        [0.2, 0.0524, 0.3339], abs=1e-4
    )
    assert 0 < arm["lift_percent_low"] < arm["lift_percent"] == pytest.approx(100 / 3)
    assert "runs high" in str(advice)


@pytest.mark.parametrize("binomial", [False, True])
def test_the_lift_covers_under_adaptive_shares(binomial):
    runs, rng = 4000, np.random.default_rng(0)
    pulls, sums = np.zeros((2, runs, 25, 2))
    share = np.full(runs, 0.5)
    for batch in range(25):
        first = (100 * share.clip(0.05, 0.95)).round()
        sizes = pulls[:, batch] = np.column_stack([first, 100 - first]).astype(int)
        sums[:, batch] = rng.binomial(sizes, 0.3) if binomial else rng.normal(0, np.sqrt(sizes))
        means, errors = sums.sum(1) / pulls.sum(1), (0.21 if binomial else 1) / pulls.sum(1)
        share = stats.norm.cdf((means[:, 0] - means[:, 1]) / np.sqrt(errors.sum(1)))
    pairs = Pairs(cells_of_runs(pulls, sums, True), np.zeros(runs, int), binomial, None, 0.5)
    margins = (
        pairs.margins(sign, lambda count: stats.t.ppf(0.975, count) ** 2) for sign in (1, -1)
    )
    down, up = (np.hypot(*each)[:, 1] for each in margins)
    missed = ((pairs.gaps[:, 1] > down) | (pairs.gaps[:, 1] < -up)).mean()
    assert 0.025 < missed <= 0.06


def test_summaries_with_deviations_agree_with_their_pulls():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"arm": [*"AB"] * 200, "reward": rng.normal([0, 1] * 200, [1, 3] * 200)})
    groups = rows.assign(week=rows.index // 100).groupby(["week", "arm"]).reward
    summary = groups.agg(pulls="size", reward="mean", sd="std").reset_index()
    advice = advise(summary, reward_is="mean", deviation_column="sd")
    keys = ["pulls", "mean", "low", "high", "chance_best"]
    pd.testing.assert_frame_equal(advice.to_frame()[keys], advise(rows).to_frame()[keys])
    assert advice.winner == "B"
