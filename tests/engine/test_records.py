import io
import json
import math
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from helpers import FixedArm, assert_near, assert_sample_mean, make
from hypothesis import given
from hypothesis import strategies as st

from agents import (
    UCB1,
    EpsilonGreedy,
    IndexPolicy,
    Random,
    Thompson,
    compare,
    evaluate,
    load_study,
    sweep,
)
from agents.engine import api
from agents.engine.job import Job


class Dice:
    """A user's agent, whose play follows its generator and the whole observation."""

    def reset(self, problem, rng):
        self.rng, self.n_arms = rng, problem.n_arms

    def act(self, observation):
        shares, means = np.split(observation[:-1], 2)
        return int(np.argmax(means - shares + observation[-1] * self.rng.random(self.n_arms)))

    def update(self, arm, reward, pulls):
        pass


class Predictor:
    """It stands for a Stable-Baselines3 model, and plays in step with the other runs."""

    def predict(self, observations, **_):
        shares, means = np.split(observations[:, :-1], 2, axis=1)
        return (means - 3 * shares).argmax(axis=1), None


COINS = "BernoulliBandit-v0"
ALL = ["means", "pulls", "reward", "switches", "simple_regret", "actions", "rewards"]
PATHS = {
    "compiled": (Thompson(), False),
    "python": (Dice(), False),
    "wrapped": (Dice(), True),
    "in step": (Predictor(), False),
    "in step, wrapped": (Predictor(), True),
}


@pytest.mark.slow
@pytest.mark.parametrize("path", PATHS)
def test_records_agree_with_each_other_and_change_no_regret(path):
    agent, wrapped = PATHS[path]
    env = make("GaussianBandit-v0", n_arms=3, horizon=26, batch_size=4)
    env, sizes = gym.Wrapper(env) if wrapped else env, np.array([4] * 6 + [2])
    result = evaluate(agent, env, runs=9, record=ALL)
    means, pulls, reward, switches, simple, actions, rewards = result.records.values()
    assert result.compiled == (path == "compiled")
    assert result.regrets.tolist() == evaluate(agent, env, runs=9).regrets.tolist()
    played, gaps = actions[..., None] == np.arange(3), means.max(axis=1, keepdims=True) - means
    assert pulls.tolist() == (played * sizes[:, None]).sum(axis=1).tolist()
    assert (pulls * gaps).sum(axis=1) == pytest.approx(result.regrets)
    assert reward == pytest.approx(rewards.sum(axis=1))
    assert switches.tolist() == np.count_nonzero(np.diff(actions), axis=1).tolist()
    seen = np.where(pulls, (played * rewards[..., None]).sum(axis=1) / pulls.clip(1), -np.inf)
    assert simple.tolist() == gaps[np.arange(9), seen.argmax(axis=1)].tolist()
    expected = np.take_along_axis(means, actions, axis=1)
    assert result.reward_curve.mean == pytest.approx(expected.mean(axis=0))
    margin = 2.306004 * expected.std(axis=0, ddof=1) / 3
    assert result.reward_curve.high == pytest.approx(expected.mean(axis=0) + margin, abs=1e-5)


@pytest.mark.slow
@given(st.sampled_from([COINS, "DriftingBandit-v0"]), st.integers(1, 30), st.integers(0, 2**40))
def test_the_compiled_loop_records_what_python_does(id, horizon, seed):
    options = {"runs": 4, "seed": seed, "record": ALL}
    fast, slow = (
        evaluate(UCB1(), make(id, horizon=horizon), compiled=on, **options) for on in (True, False)
    )
    assert fast.to_frame().equals(slow.to_frame())


def test_records_depend_on_neither_workers_nor_the_number_of_runs():
    env = make(COINS, horizon=6)
    few, many = (evaluate(UCB1(), env, runs=n, workers=2, record=ALL) for n in (1200, 2500))
    assert few.to_frame().equals(many.to_frame()[:1200])


@pytest.mark.slow
def test_the_average_reward_on_the_testbed():
    result = evaluate(
        EpsilonGreedy(epsilon=1 / 16), "GaussianBandit-v0", runs=10_000, record="reward"
    )
    row = compare({"it": FixedArm()}, make(COINS, means=[1, 0]), record=["reward"]).to_frame()
    rewards = result.records["reward"] / 1000
    assert_near(rewards.mean(), rewards.std() / math.sqrt(len(rewards)), 1.328, 0.003)
    assert row["reward"].tolist() == [100]


def test_simple_regret_is_of_a_tried_arm_and_fair_in_a_tie():
    untried = evaluate(FixedArm(), make("GaussianBandit-v0", means=[-9, 0]), runs=2, record=ALL)
    assert untried.records["simple_regret"].tolist() == [9, 9]
    env = make(COINS, means=[1e-9, 2e-9], horizon=2)
    tied = evaluate(UCB1(), env, record=["simple_regret"]).records["simple_regret"]
    assert_sample_mean(tied > 0, 0.5)


def test_drifting_means_are_recorded_at_the_start_and_judged_at_the_end():
    env = make("DriftingBandit-v0", means=[3, 1], change_points=[5], horizon=9)
    records = evaluate(FixedArm(), env, runs=1, record=ALL).records
    assert (records["means"].tolist(), records["simple_regret"].tolist()) == ([[3, 1]], [2])
    early = evaluate(FixedArm(), gym.wrappers.TimeLimit(env, 2), runs=1, record=ALL).records
    assert (early["actions"].tolist(), early["simple_regret"][0]) == ([[0, 0] + [-1] * 7], 0)


def test_rewards_are_the_environments_own_under_a_wrapper():
    env = gym.wrappers.TransformReward(make(COINS, means=[1, 0], horizon=5), lambda r: -r)
    with pytest.warns(UserWarning, match="TransformReward changes the rewards"):
        result = evaluate(FixedArm(), env, runs=1, record=["reward"])
    assert result.records["reward"].tolist() == [5]


class Contrary(IndexPolicy):
    def index(self, arm, t, rng):
        return rng.random()

    def recommend(self):
        return np.argmin(np.array([arm.mean for arm in self.arms]))


class Whimsical(Dice):
    def recommend(self):
        return int(self.rng.random() * 0)


class ManyContrary:
    def reset_many(self, problem, runs, rng):
        self.arms = np.zeros(runs, int)

    def act_many(self, observations):
        return self.arms + 1

    def update_many(self, arms, rewards, pulls):
        pass

    def recommend(self):
        return self.arms


@pytest.mark.slow
@pytest.mark.parametrize(
    "agent", [Contrary(), Whimsical(), ManyContrary()], ids=lambda a: type(a).__name__
)
def test_an_agents_own_recommendation(agent):
    env = make("GaussianBandit-v0", means=[0, 0.5], variance=1e-6, horizon=20)
    result = evaluate(agent, env, runs=5, record=["simple_regret"])
    assert result.records["simple_regret"].tolist() == [0.5] * 5
    assert result.compiled == isinstance(agent, Contrary)
    assert result.regrets.tolist() == evaluate(agent, env, runs=5).regrets.tolist()


@pytest.mark.parametrize("kind", [Contrary, Whimsical, ManyContrary])
@pytest.mark.parametrize("arm", [None, 5])
def test_a_recommendation_that_is_no_arm(kind, arm):
    wrong = type("Wrong", (kind,), {"recommend": lambda self: arm})()
    with pytest.raises((TypeError, ValueError), match=r"Wrong\.recommend must"):
        evaluate(wrong, COINS, runs=1, record=["simple_regret"])


def test_training_seeds():
    env = make(COINS, means=[0, 1], horizon=3)
    comparison = compare({"rl": [FixedArm(0), FixedArm(1)]}, env, runs=2, record=ALL)
    result, frame = comparison["rl"], comparison.to_frame(per_run=True)
    assert result.records["pulls"].tolist() == [[1.5, 1.5]] * 2
    assert result.seed_records["actions"][:, 0].tolist() == [[0, 0, 0], [1, 1, 1]]
    assert result.reward_curve.mean.tolist() == [0.5] * 3
    assert frame[["replicate", "run", "pulls_1"]].to_numpy().tolist() == [
        [0, 0, 0],
        [0, 1, 0],
        [1, 0, 3],
        [1, 1, 3],
    ]
    assert comparison.to_frame()["reward_high"][0] == pytest.approx(1.5 + 12.7062 * 1.5)
    with pytest.raises(KeyError, match="seed_records"):
        result.records["actions"]


def test_refusals():
    with pytest.raises(ValueError, match="Did you mean 'switches'"):
        evaluate(UCB1(), COINS, record=["switchs"])
    with pytest.raises(ValueError, match="200,000,000 values, past the limit of 150,000,000"):
        evaluate(UCB1(), COINS, runs=2 * 10**6, record=["actions"])
    with pytest.raises(ValueError, match="past the limit"):
        compare([UCB1(), Random()], COINS, runs=10**6, record=["actions"])


def test_a_data_set_for_in_context_rl_is_within_the_limit():
    env, record = make(COINS, horizon=500), ["actions", "rewards", "means"]
    assert Job(UCB1(), env, runs=100_000, seed=0, record=record).recorded_values == 100_500_000


def test_a_sweep_past_the_limit_is_refused_before_its_environments_are_all_made():
    with pytest.raises(ValueError, match="past the limit"):
        sweep([UCB1()], COINS, "horizon", [1000] * 300 + ["no number"], record="actions")


def test_a_sweep_over_numbers_is_refused_from_a_sample_of_them(monkeypatch):
    made = []
    monkeypatch.setattr(api, "make", lambda id, **own: made.append(own) or make(id, **own))
    with pytest.raises(ValueError, match="past the limit"):
        sweep([UCB1()], COINS, "horizon", range(1, 10_001), runs=6, record="actions")
    assert len(made) == 100


def test_a_sweep():
    result = sweep([UCB1()], make(COINS), "means", [[0, 1], [1, 0, 0]], runs=2, record=["pulls"])
    frame = result.to_frame(per_run=True)
    assert frame["means"].tolist() == ["[0, 1]"] * 2 + ["[1, 0, 0]"] * 2
    assert frame.filter(like="pulls_").sum(axis=1).tolist() == [100] * 4
    assert len(result.to_frame(curves=True)) == 200


@pytest.mark.slow
def test_on_the_command_line(cli):
    command = f"compare {COINS} -e horizon=4 -a random --runs 30 --record pulls,switches"
    direct = compare(
        {"random": Random()}, make(COINS, horizon=4), runs=30, record=["pulls", "switches"]
    )
    assert cli(command).out == f"{direct}\n"
    assert "pulls by arm" in str(direct)
    for flag, options in (
        ("csv", {}),
        ("per-run", {"per_run": True}),
        ("curves", {"curves": True}),
    ):
        printed, frame = (
            pd.read_csv(io.StringIO(cli(f"{command} --{flag}").out)),
            direct.to_frame(**options),
        )
        pd.testing.assert_frame_equal(*(each.dropna(axis=1) for each in (printed, frame)))
    content = json.loads(cli(f"{command} --record actions --per-run --json").out)
    assert (len(content["runs"]), content["runs"][0]["actions_3"] in range(5)) == (30, True)
    assert "add --per-run" in cli(f"{command} --record actions").err
    assert "switches" in cli(f"sweep {COINS} --over n_arms=2,3 -a ucb1 --record switches").out


@pytest.mark.slow
def test_in_a_study(cli):
    def played(record, *more):
        Path("study.toml").write_text(
            f"runs = 1500\nrecord = {record}\nagents = [{{use = 'ucb1'}}]\n"
            f"environments = [{{id = '{COINS}', name = 'a', grid = {{horizon = [6, 7]}}}}]"
        )
        status, out, err = cli("run study.toml --out out --workers 1")
        return out.split("Played ")[1].split()[0] if status == 0 else err

    assert [played([]), played(ALL), played(["pulls"]), played(ALL)] == ["4,500", "3,000", "0", "0"]
    stored = load_study("out")["a (horizon=6)"]
    direct = compare({"ucb1": UCB1()}, make(COINS, horizon=6), runs=1500, record=ALL)
    for options in ({}, {"per_run": True}, {"curves": True}):
        assert stored.to_frame(**options).equals(direct.to_frame(**options))
    assert load_study("out").to_frame(per_run=True)["actions_6"].count() == 1500
    assert cli("report out").status == 0
    assert "simple_regret_high" in Path("out/report/results.csv").read_text("utf-8-sig")
    assert "Did you mean 'pulls'" in played(["puls"])
