"""An interval is given only where enough runs differ to show the spread."""

import csv
import io
import json
import math

import numpy as np
import pytest
from helpers import FixedArm, make

from agents import compare, evaluate, sweep
from agents.reports import latex
from agents.results.statistics import (
    Estimate,
    estimate_of,
    paired_estimate,
    tail_terms,
    with_variance_of,
    within_noise,
)
from agents.results.sweep import grid_table
from agents.results.table import rows_of, table_of, to_csv, to_json
from agents.results.tuning import Trial, Tuning

EASY = make("GaussianBandit-v0", means=[0, 10], horizon=4)
TRIALS = 1000


class Alternating(FixedArm):
    def update(self, arm, reward, pulls):
        self.arm = 1 - arm


def has_interval(estimate):
    low, high = estimate.interval
    assert low < high or (math.isnan(low) and math.isnan(high))
    return low < high


def misses(estimates, truth):
    """Return the share of estimates that have an interval, and don't hold the truth in it."""
    return np.mean([each.interval[0] > truth or each.interval[1] < truth for each in estimates])


@pytest.mark.parametrize(
    ("samples", "given"),
    [
        ([5], False),
        ([0] * 100, False),
        ([0.3] * 50 + [0.1 + 0.2] * 50, False),
        ([0] * 991 + [1] * 9, False),
        ([0] * 990 + [1] * 10, True),
        ([3] * 91 + list(range(10, 19)), False),
        ([1, 1, 2], False),
        ([1, 1, 2, 2], True),
        ([1, 2], True),
    ],
)
def test_the_rule(samples, given):
    estimate = estimate_of(samples)
    assert (has_interval(estimate), "±" in format(estimate)) == (given, given)
    assert estimate.mean == pytest.approx(np.mean(samples))


@pytest.mark.parametrize("expected", [0.5, 2, 5, 12, 30])
def test_an_interval_of_a_rare_event_seldom_misses(expected):
    chance = expected / 100
    estimates = map(estimate_of, np.random.default_rng(0).random((TRIALS, 100)) < chance)
    assert misses(estimates, chance) < 0.05 + 3 * math.sqrt(0.05 * 0.95 / TRIALS)


@pytest.mark.parametrize("runs", [20, 40, 200, 2000])
def test_an_interval_of_the_tail_seldom_misses(runs):
    regrets = np.random.default_rng(0).exponential(size=(TRIALS, runs))
    estimates = [estimate_of(tail_terms(each)) for each in regrets]
    assert has_interval(estimates[0]) == (runs > 200)
    assert misses(estimates, 1 + math.log(20)) < 0.05 + 3 * math.sqrt(0.05 * 0.95 / TRIALS)


def test_a_difference_that_is_only_rounding_is_zero():
    regrets = np.arange(1, 100) / 10
    difference = paired_estimate(regrets, np.arange(1, 100) * 0.1)
    assert (difference, within_noise(difference)) == (Estimate(0, 0, 0), True)


def test_a_sum_is_wide_where_a_part_with_no_interval_matters():
    sound = Estimate(0, 1, 99)
    rare = Estimate(0, 100, 0)
    assert with_variance_of(0, [sound, Estimate(0, 0, 0)]).interval == pytest.approx(sound.interval)
    assert with_variance_of(0, [sound, rare]).degrees == pytest.approx(1, abs=0.01)
    assert not has_interval(with_variance_of(0, [rare, rare]))


@pytest.mark.parametrize("seeds", [1, 3])
def test_runs_that_all_find_the_best_arm_give_no_interval_in_any_format(seeds, tmp_path):
    agents = {"finds": [Alternating()] * seeds, "stays": FixedArm()}
    comparison = compare(agents, EASY, runs=100, rank_by="simple_regret")
    table = table_of(comparison)
    assert [row[2:4] for row in table.rows] == [["0", "leader"], ["10", "10 (no interval)"]]
    assert "A mean with no ± has no interval" in str(comparison)
    assert "10 (no interval)" in latex._table(table)
    rows = rows_of(comparison)
    empty = ("low", "high", "simple_regret_low", "simple_regret_high", "behind_low", "within_noise")
    as_json = json.loads(to_json({"results": rows}), parse_constant=pytest.fail)["results"][1]
    as_csv = list(csv.DictReader(io.StringIO(to_csv(rows))))[1]
    assert [(as_json[key], as_csv[key]) for key in empty] == [(None, "")] * len(empty)
    assert comparison.to_frame().loc[1, list(empty)].isna().all()
    assert comparison.to_frame(curves=True)[["regret_low", "reward_high"]].isna().all(axis=None)
    assert comparison["finds"].optimal_curve.low[-1] < 0.97
    bars = comparison.plot(tmp_path / "ranking.svg").axes[0].collections
    assert not any(len(segment) for each in bars for segment in each.get_segments())


@pytest.mark.parametrize(
    ("runs", "cell", "verdict"), [(1, "0 (no interval)", None), (5, "0 (equal in every run)", True)]
)
def test_agents_with_equal_regrets(runs, cell, verdict):
    comparison = compare({"a": FixedArm(), "b": FixedArm()}, "BernoulliBandit-v0", runs=runs)
    leader, twin = rows_of(comparison)
    assert cell in table_of(comparison).rows[1]
    assert (twin["within_noise"], math.isnan(twin["behind_low"])) == (verdict, True)
    assert (leader["behind_low"], leader["behind_high"]) == (0, 0)


def test_a_band_starts_where_the_runs_begin_to_differ():
    class LateGambler(FixedArm):
        def reset(self, problem, rng):
            self.arm = 0
            self.later = rng.integers(2)

        def update(self, arm, reward, pulls):
            self.arm = self.later

    result = evaluate(LateGambler(), make("GaussianBandit-v0", means=[0, 0.1], horizon=3), runs=100)
    for curve in (result.regret_curve, result.reward_curve):
        assert (curve.low < curve.high).tolist() == [False, True, True]
        assert math.isnan(curve.low[0])


def test_a_sweep_says_where_it_has_no_interval():
    result = sweep([FixedArm()], EASY, "horizon", [2, 3], runs=30)
    for table in (table_of(result), grid_table(result)):
        assert any("has no interval" in note for note in table.notes)
        assert not any("±" in cell for row in table.rows for cell in row)
    assert result.to_frame()["worst_high"].isna().all()


@pytest.mark.parametrize("runs", [40, 201])
def test_a_tuning_gives_the_tail_an_interval_only_over_200_runs(runs, tmp_path):
    trial = Trial("mine", "Mine", {"c": 1}, np.arange(float(runs)), True)
    fresh = compare({"mine": FixedArm()}, EASY, runs=2)
    tuning = Tuning([trial], {"mine": FixedArm()}, "mine", fresh)
    (row,) = table_of(tuning).rows
    assert ("±" in row[3], "±" in row[4]) == (True, runs > 200)
    assert ("needs over 200 runs" in str(tuning)) == (runs <= 200)
    assert tuning.plot(tmp_path / "tail.svg", tail=True).axes[0].containers
