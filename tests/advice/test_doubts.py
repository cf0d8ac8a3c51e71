"""Rows that allow another reading: the verdict is withheld, and an option settles it."""

import numpy as np
import pandas as pd
import pytest

from agents import advise

DAYS = [(1, "A", 900, 45), (1, "B", 100, 5), (2, "A", 100, 20), (2, "B", 900, 181)]


def pulls_with_a_trend():
    rows = [(day, arm, int(i < hits)) for day, arm, pulls, hits in DAYS for i in range(pulls)]
    return pd.DataFrame(rows, columns=["dt", "arm", "reward"])


def clock_times(rows):
    seconds = 86400 * rows.dt + np.random.default_rng(0).integers(86400, size=len(rows))
    return pd.to_datetime(1743379200 + seconds, unit="s")


def users(seed):
    rng, user = np.random.default_rng(seed), np.repeat(np.arange(100), 30)
    clicks = rng.random(len(user)) < rng.beta(0.3, 2.7, 100)[user]
    rows = pd.DataFrame({"kunde": user, "arm": user % 2, "reward": clicks * 1})
    return rows.sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    ("form", "options"),
    [
        (lambda rows: rows, {"period_column": "dt"}),
        (lambda rows: rows.sort_values("arm", kind="stable"), {"period_column": "dt"}),
        (lambda rows: rows.sample(frac=1, random_state=0), {"period_column": "dt"}),
        (lambda rows: rows.assign(dt=rows.dt.map({1: "lun", 2: "mar"})), {"period_column": "dt"}),
        (
            lambda rows: rows.assign(dt=clock_times(rows)).sample(frac=1, random_state=0),
            {"period_column": "dt", "period": "day"},
        ),
        (lambda rows: rows.drop(columns="dt"), {"period": "round"}),
        (
            lambda rows: rows.sample(frac=1, random_state=0).sort_values("dt").drop(columns="dt"),
            {"period": "round"},
        ),
    ],
    ids=["in order", "by arm", "shuffled", "words", "clock", "blocks of rows", "mixed rows"],
)
def test_a_trend_under_changing_shares(form, options):
    rows = form(pulls_with_a_trend())
    blind, told = advise(rows, split=100), advise(rows, **options)
    assert (blind.winner, blind.withheld, told.winner, told.withheld) == (None, True, None, False)
    assert all(f"({key}={value!r})" in blind.warnings[0] for key, value in options.items())
    assert blind.to_frame().next_pulls.min() > 0
    assert advise(rows, dismiss="trend").winner == "B"


def test_an_arm_that_is_only_good_enough_within_periods_is_no_winner():
    advice = advise(pulls_with_a_trend(), tolerance=0.2)
    assert (advice.winner, "B is good enough" in advice.warnings[0]) == (None, True)


def test_the_lift_allows_for_shares_that_changed_along_the_rows():
    rows = pulls_with_a_trend().drop(columns="dt")
    assert advise(rows, control="A").arms[1]["lift"] == pytest.approx((181 / 900 - 0.2) / 2)


def test_arms_that_were_played_one_after_the_other():
    rows = pulls_with_a_trend()
    rows = rows.assign(dt=rows.arm.map({"A": "2025-01-05", "B": "2025-02-05"}))
    assert "one after the other" in advise(rows).warnings[0]
    assert (advise(rows).winner, advise(rows, dismiss="trend").winner) == (None, "B")


@pytest.mark.parametrize("last_day", ["C", "CD"])
def test_arms_that_came_only_after_the_others(last_day):
    rows = [("2025-01-0" + day, arm, 1000, 50) for day in "12" for arm in "AB"]
    rows += [("2025-01-09", arm, 1000, 200 if arm == "C" else 50) for arm in last_day]
    rows = pd.DataFrame(rows, columns=["dt", "arm", "pulls", "reward"]).sort_values("arm")
    found = [advise(rows, family="bernoulli", dismiss=each).winner for each in (None, "trend")]
    assert found == [None, "C"]


def test_a_real_lead_under_changing_shares_stops():
    rows = pulls_with_a_trend()
    rows["reward"] |= (rows.arm == "B") & (rows.index % 3 == 0)
    assert advise(rows).winner == "B"


@pytest.mark.parametrize("order", [None, "reward", "arm"])
def test_flags_and_sorted_files_raise_no_doubt(order):
    rng, arm = np.random.default_rng(0), np.arange(160) % 2
    flag = rng.random(160) < 0.2 + 0.5 * arm
    rows = pd.DataFrame({"arm": arm, "repeated_year": flag * 1, "age": rng.integers(15, 22, 160)})
    rows["reward"] = rng.normal(58 - 23 * flag, 10)
    advice = advise(rows if order is None else rows.sort_values(order))
    assert (advice.winner, advice.warnings) == ("0", [])


def test_rows_of_one_user_are_not_independent():
    seed = next(seed for seed in range(99) if advise(users(seed), dismiss="units").winner)
    blind, told = advise(users(seed)), advise(users(seed), unit_column="kunde")
    assert (blind.winner, told.winner, told.warnings) == (None, None, [])
    assert "--unit-column 'kunde'" in blind.warnings[0]


def test_units_give_the_intervals_of_their_means():
    rows = users(0).assign(reward=lambda rows: 5.0 * rows.reward - 1)
    told = advise(rows, unit_column="kunde").to_frame().set_index("arm").sort_index()
    means = advise(rows.groupby(["kunde", "arm"]).mean()).to_frame().set_index("arm")
    pd.testing.assert_frame_equal(told[["mean", "low", "high"]], means[["mean", "low", "high"]])


def test_users_whose_rows_are_independent_raise_no_doubt():
    rows = users(0)
    rows["reward"] = np.random.default_rng(0).random(len(rows)) < 0.1 + 0.08 * rows.arm
    assert (advise(rows).winner, advise(rows).warnings) == ("1", [])


@pytest.mark.parametrize("family", ["bernoulli", None])
def test_totals_to_date(family):
    def totals(seed):
        hits, day = np.random.default_rng(seed).binomial(200, 0.1, (30, 2)), np.arange(60) // 2 + 1
        return pd.DataFrame(
            {"arm": [*"ab"] * 30, "pulls": 200 * day, "reward": hits.cumsum(0).flat}
        )

    rows = next(
        rows
        for rows in map(totals, range(99))
        if advise(rows, family=family, dismiss="cumulative").winner
    )
    blind, told = advise(rows, family=family), advise(rows, family=family, cumulative=True)
    assert (blind.winner, told.winner, told.warnings) == (None, None, [])
    assert "--cumulative" in blind.warnings[0]
    assert told.to_frame().pulls.tolist() == [6000, 6000]


@pytest.mark.parametrize("names", [[1, 2, None], ["1.0", "2.0", None]])
def test_numbered_arms_keep_their_names(names):
    rows = pd.DataFrame({"arm": names, "pulls": [2000, 2000, 3], "reward": [100, 300, 0]})
    advice = advise(rows, family="bernoulli", skip_incomplete=True, arm=[1, 2.0], control=1)
    assert (len(advice.arms), float(advice.winner)) == (2, 2)
