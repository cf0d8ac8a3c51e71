"""`plan`, which simulates experiments that follow the advice."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import assert_sample_mean

from agents import advise, plan
from agents.advice.simulation import TrueArms

RATES = {"rates": [0.3, 0.38, 0.3], "horizon": 2400, "batches": 4}


def followed(aim, rng):
    """Return whether an experiment that calls `advise` itself gets a verdict, and its regret."""
    rates, split, rows, regret = np.array(RATES["rates"]), np.full(3, 200), [], 0
    for batch in range(4):
        rows += zip([batch] * 3, "ABC", split, rng.binomial(split, rates), strict=True)
        regret += split @ (0.38 - rates)
        data = pd.DataFrame(rows, columns=["batch", "arm", "pulls", "reward"])
        advice = advise(data, family="bernoulli", period_column="batch", split=600, aim=aim)
        if advice.winner is not None:
            break
        split = np.array([arm["next_pulls"] for arm in advice.arms])
    return advice.winner is not None, regret


@pytest.mark.slow
@pytest.mark.parametrize("aim", ["reward", "verdict"])
def test_it_simulates_the_advice_itself(aim):
    rng = np.random.default_rng(0)
    ended, regrets = np.array([followed(aim, rng) for _ in range(30)]).T
    (row,) = plan(aim=aim, runs=2000, **RATES).rows
    assert_sample_mean(ended, row["chance_of_verdict"])
    assert_sample_mean(regrets, row["regret"])


def test_one_batch_costs_what_an_equal_split_does():
    given = {"means": [1, 0], "variance": 1e6, "horizon": 100, "batches": 1, "runs": 20}
    for minimize in (False, True):
        assert plan(minimize=minimize, **given).to_frame().regret.tolist() == [50, 50]


def test_equal_arms_need_a_horizon_or_a_tolerance():
    given = {"rates": [0.5, 0.5], "batches": 5, "aim": "verdict", "runs": 300}
    with pytest.raises(ValueError, match=r"--horizon.*--tolerance"):
        plan(**given)
    (bare,), (tolerant,) = plan(horizon=1000, **given).rows, plan(tolerance=0.1, **given).rows
    assert bare["chance_wrong"] == bare["chance_of_verdict"] <= 0.05
    assert bare["median_pulls"] is None
    assert (tolerant["chance_of_verdict"] > 0.9, tolerant["chance_wrong"]) == (True, 0)


def test_a_pilot_is_resampled_with_its_tail():
    paid = np.random.default_rng(0).lognormal(0, 2, (2, 5000))
    arms = TrueArms.resampling(paid)
    assert (arms.chances * arms.values).sum(1) == pytest.approx(paid.mean(1))
    assert arms.variances == pytest.approx(paid.var(1), rel=0.01)


def test_a_pilot_of_counts_gives_its_rates():
    pilot = pd.DataFrame({"version": [*"ABC"], "pulls": 100, "reward": [30, 38, 30]})
    given = {"horizon": 2400, "batches": 4, "runs": 50}
    found = plan(pilot, arm_column="version", family="bernoulli", **given)
    assert found.rows == plan(rates=RATES["rates"], **given).rows
    with pytest.raises(ValueError, match="too short to give a variance"):
        plan(pilot, arm_column="version", **given)


@pytest.mark.slow
def test_python_and_the_command_give_the_same(cli):
    Path("r.csv").write_text("arm,paid\n" + "A,1\nA,5\nA,2\nB,2\nB,7\nB,4\n" * 3)
    line = "plan r.csv --reward-column paid --batches 2,3 --runs 30 --minimize"
    result = plan("r.csv", reward_column="paid", batches=[3, 2], runs=30, minimize=True)
    assert json.loads(cli(f"{line} --json --plot p.svg").out) == vars(result)
    assert cli(line).out == f"{result}\n"
    assert "aim verdict, 3 batches" in Path("p.svg").read_text()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "give one of"),
        ("--rates 0.1,0.2 --means 1,2", "give one of"),
        ("--rates 5,6", "a rate must be a number from 0 to 1"),
        ("--rates 5%,6%", "numbers such as 0.05,0.06"),
        ("--rates 0.1", "a list of 2 to 50"),
        ("--means 1,2", "give --variance"),
        ("--rates 0.1,0.2 --horizon 10", "two pulls for each arm in each batch"),
        ("--rates 0.1,0.2 --batches 1000", "from 1 to 200"),
        ("--rates 0.1,0.2 --aim fast", "--aim"),
        ("--rates 0.1,0.2 --cumulative", "without a pilot's file"),
    ],
)
def test_mistakes(cli, flags, message):
    outcome = cli(f"plan {flags}")
    assert (outcome.status, message in outcome.err) == (2, True)
