"""The advice as an analyst calls it: pulls to a verdict, wrong verdicts, lifts, and speed."""

import math
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import ndtr

from agents import advise, plan
from benchmarks.timing import Row, seconds, time_ratio

LOOKS = 50


def pulls_to_a_verdict(n_arms, size, aim, seed):
    """Follow the advice at rates of 5% and one of 6%. Without an `aim`, the split is equal."""
    rng, rates = np.random.default_rng(seed), np.r_[[0.05] * (n_arms - 1), 0.06]
    split, rows = np.full(n_arms, size // n_arms), []
    for batch in range(1, LOOKS + 1):
        rows += zip(range(n_arms), split, rng.binomial(split, rates), strict=True)
        data = pd.DataFrame(rows, columns=["arm", "pulls", "reward"])
        advice = advise(data, family="bernoulli", split=size, aim=aim or "reward")
        if advice.winner is not None:
            return batch * size
        split = np.array([arm["next_pulls"] for arm in advice.arms]) if aim else split
    return math.inf


def trend(rng, column):
    """Yield the rows after each of 50 days. The rates rise, and so does the second arm's share."""
    day = np.repeat(np.arange(LOOKS), 100)
    rows = pd.DataFrame({"arm": (rng.random(len(day)) < 0.1 + 0.8 * day / LOOKS) * 1})
    rows["reward"] = (rng.random(len(day)) < 0.05 + 0.3 * day / LOOKS) * 1
    if column == "days":
        rows["dt"] = day + 1
    elif column == "clock times":
        rows["dt"] = 1743379200 + 86400 * day + rng.integers(86400, size=len(day))
    for count in range(100, len(day) + 1, 100):
        yield rows[:count].sample(frac=1, random_state=0) if column else rows[:count]


def returning_users(rng):
    user = np.tile(np.arange(100), 100)
    clicks = rng.random(len(user)) < rng.beta(0.3, 2.7, 100)[user]
    rows = pd.DataFrame({"user_id": user, "arm": user % 2, "reward": clicks * 1})
    return (rows[:count] for count in range(200, len(user) + 1, 200))


def totals_to_date(rng):
    day, hits = np.arange(2 * LOOKS) // 2 + 1, rng.binomial(200, 0.1, (LOOKS, 2)).cumsum(0)
    rows = pd.DataFrame({"arm": [0, 1] * LOOKS, "pulls": 200 * day, "reward": hits.ravel()})
    return (rows[:count] for count in range(2, len(day) + 1, 2))


def jackpot(rng):
    paid = np.column_stack([rng.normal(1, 0.1, 2500), 100.0 * (rng.random(2500) < 0.01)])
    rows = pd.DataFrame({"arm": [0, 1] * 2500, "reward": paid.ravel()})
    return (rows[:count] for count in range(100, 5001, 100))


def new_arm(rng):
    sums = np.r_[rng.normal(0, 1, 20), rng.normal(0, 10, LOOKS)] * math.sqrt(500)
    rows = pd.DataFrame({"arm": np.repeat([0, 1], [20, LOOKS]), "pulls": 500, "reward": sums})
    return (rows[:count] for count in range(21, len(sums) + 1))


def stops(looks, options, seed):
    return any(advise(rows, **options).winner for rows in looks(np.random.default_rng(seed)))


def lift_covers(options, seed):
    """Play 25 batches of 100 on two equal arms, by Thompson's shares clipped to 5% and 95%."""
    rng, share, batches = np.random.default_rng(seed), 0.5, []
    pulls, totals = np.zeros((2, 2))
    for batch in range(25):
        arms = np.repeat([0, 1], [100 - round(100 * share), round(100 * share)])
        batches.append(np.column_stack([0 * arms + batch, arms, rewards := rng.normal(size=100)]))
        pulls, totals = pulls + np.bincount(arms), totals + np.bincount(arms, rewards)
        share = np.clip(ndtr(np.diff(totals / pulls)[0] / np.sqrt((1 / pulls).sum())), 0.05, 0.95)
    rows = pd.DataFrame(np.vstack(batches), columns=["batch", "arm", "reward"])
    arm = advise(rows if options else rows[["arm", "reward"]], control=0, **options).arms[1]
    return arm["lift_low"] <= 0 <= arm["lift_high"]


def advising(count):
    rng = np.random.default_rng(0)
    rows = {"day": np.arange(count) // 100, "arm": rng.integers(5, size=count)}
    data = pd.DataFrame(rows | {"reward": rng.normal(size=count)})
    return lambda: advise(data, period_column="day", split=1000)


def statistical_rows(pool):
    def over(runs, function, *arguments):
        return [*pool.map(partial(function, *arguments), range(runs), chunksize=10)]

    for name, arguments, most in (
        ("two arms, equal batches of 2,000", (2, 2000, None), 24_000),
        ("five arms, equal batches of 5,000", (5, 5000, None), 110_000),
        ("five arms, --aim verdict", (5, 5000, "verdict"), 85_000),
    ):
        median = np.median(over(601, pulls_to_a_verdict, *arguments))
        yield Row(f"median pulls to a verdict: {name}", median, at_most=most)
    for name, looks, options in (
        ("a trend, in a column of days", partial(trend, column="days"), {}),
        ("a trend, in clock times", partial(trend, column="clock times"), {}),
        ("a trend, in the rows' order", partial(trend, column=None), {}),
        ("returning users", returning_users, {}),
        ("totals to date", totals_to_date, {"family": "bernoulli"}),
        ("a jackpot", jackpot, {}),
        ("a new arm", new_arm, {}),
    ):
        yield Row(
            f"wrong verdicts: {name}", np.mean(over(200, stops, looks, options)), at_most=0.05
        )
    for name, options in (("with", {"period_column": "batch"}), ("without", {})):
        covered = np.mean(over(4000, lift_covers, options))
        yield Row(f"coverage of a lift, {name} periods", covered, at_least=0.94)


def rows():
    yield time_ratio("time of 10 times the rows", advising(10**6), advising(10**5), at_most=11)
    planning = partial(plan, rates=[0.05] * 4 + [0.06], horizon=100_000, batches=20, runs=1000)
    yield Row("seconds to plan 20 batches of five arms, both aims", seconds(planning), at_most=20)
    with ProcessPoolExecutor() as pool:
        yield from statistical_rows(pool)
