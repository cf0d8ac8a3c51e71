"""Every kind of agent under splits and delay, on every path of the engine."""

import math

import gymnasium as gym
import numpy as np
import pytest
from helpers import FixedArm, assert_near, make

import agents
from agents import EqualSplit, IndexPolicy, SplitPolicy, Thompson, compare, evaluate
from agents.engine.job import Job
from agents.engine.workers import run_jobs
from agents.policies.base import BUILT_IN

RECORDS = ["pulls", "reward", "switches", "simple_regret", "actions", "rewards"]
EXACT = {"means": [1, 20, 300], "variance": 1e-30, "horizon": 46, "batch_size": 10}


def assert_same(one, other):
    assert one.regrets == pytest.approx(other.regrets, rel=1e-12)
    for curve in ("regret_curve", "optimal_curve", "reward_curve"):
        assert getattr(one, curve).mean == pytest.approx(getattr(other, curve).mean)
    for name in RECORDS:
        np.testing.assert_allclose(one.records[name], other.records[name], err_msg=name)


class Hopeful(SplitPolicy):
    """It uses every hook, and what it is still waiting for."""

    opening_rounds = 2

    def start_run(self):
        self.mood = 0.0

    def learn(self, arm, reward, pulls):
        self.mood = (self.mood + reward / pulls + arm.awaited) / 2

    def time_term_at(self, t):
        return math.log(t)

    def plan(self, pulls, earlier, rng):
        self.mood += rng.random() * pulls / earlier

    def index(self, arm, t, rng):
        return max(arm.mean + arm.variance - self.mood, 0) * self.time_term / (t + arm.awaited)


class Patient(IndexPolicy):
    opening_rounds = 2

    def time_term_at(self, t):
        return math.log(t)

    def index(self, arm, t, rng):
        return arm.mean + math.sqrt(arm.variance * self.time_term / (arm.steps + arm.awaited))

    def recommend(self):
        return int(self.arms[0].steps) % 3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent", "steps"),
    [
        *((Hopeful(), {"split": True, "delay": delay}) for delay in (0, 2, 99)),
        *((Patient(), {"delay": delay}) for delay in (1, 7, 99)),
        (Patient(), {"delay": 3, "split": True}),
        (agents.GradientBandit(), {"delay": 5}),
        (Thompson(), {"split": True}),
    ],
    ids=str,
)
def test_the_compiled_loop_plays_as_python_does(agent, steps):
    arms = {"variance": [1, 2, 3], "horizon": 205, "batch_size": 7}
    env = make("GaussianBandit-v0", **arms, **steps)
    fast, slow = (evaluate(agent, env, runs=6, record=RECORDS, compiled=on) for on in (True, False))
    assert (fast.compiled, slow.compiled) == (True, False)
    assert fast.regrets.tolist() == slow.regrets.tolist()
    assert_same(fast, slow)


def test_one_arm_a_batch_has_the_same_regrets_where_batches_may_be_split():
    whole, split = (
        evaluate(Thompson(), make("GaussianBandit-v0", batches=9, split=on), record=RECORDS)
        for on in (False, True)
    )
    assert whole.regrets.tolist() == split.regrets.tolist()
    assert np.array_equal(split.records["actions"].argmax(axis=2), whole.records["actions"])


@pytest.mark.slow
def test_thompsons_reference_regret_under_a_delay():
    env = make("GaussianBandit-v0", means=[1] + [0] * 9, shuffle=True, delay=100)
    result = evaluate(Thompson(), env, runs=5000, record="simple_regret")
    assert_near(result.mean, result.stderr, 158.7, 0.3)


def test_no_built_in_policy_stays_on_one_untried_arm():
    for name, kind in BUILT_IN.items():
        if issubclass(kind, IndexPolicy):
            family = "Gaussian" if name == "minimax" else "Bernoulli"
            steps = {"n_arms": 2, "horizon": 40, "delay": 40, "split": hasattr(kind, "allocate")}
            env = make(f"{family}Bandit-v0", **steps)
            result = evaluate(kind(), env, runs=1, record="pulls", compiled=False)
            assert result.records["pulls"].min() >= 10, name


class Scripted:
    """It gives a third of each batch to the arm that has paid least, and notes its updates."""

    heard = None

    def reset(self, problem, rng):
        self.totals, Scripted.heard = np.zeros(3), []

    def allocate(self, observation, pulls):
        split = [0, 0, pulls - pulls // 3]
        split[self.totals.argmin()] += pulls // 3
        return split

    def update(self, arm, reward, pulls):
        self.totals[arm] += reward
        self.heard.append((arm, round(reward), pulls))


class ManyScripted:
    def reset_many(self, problem, runs, rng):
        self.rows, self.totals = np.arange(runs), np.zeros((runs, 3))

    def allocate_many(self, observations, pulls):
        return [0, 0, pulls - pulls // 3] + pulls // 3 * np.eye(3)[self.totals.argmin(axis=1)]

    def update_many(self, arms, rewards, pulls):
        self.totals[self.rows, arms] += rewards


class Poorest(Scripted):
    allocate = None

    def act(self, observation):
        return self.totals.argmin()


class ManyPoorest(ManyScripted):
    allocate_many = None

    def act_many(self, observations):
        return self.totals.argmin(axis=1)


def test_updates_come_late_in_order_and_one_for_each_part():
    env = make("GaussianBandit-v0", split=True, delay=1, **EXACT)
    records = evaluate(Scripted(), env, runs=1, record=RECORDS).records
    splits = [[3, 0, 7], [3, 0, 7], [0, 3, 7], [0, 3, 7], [2, 0, 4]]
    assert records["actions"][0].tolist() == splits
    assert records["rewards"][0] == pytest.approx(np.dot(splits, EXACT["means"]))
    parts = [(arm, n) for split in splits for arm, n in enumerate(split) if n]
    assert Scripted.heard == [(arm, n * EXACT["means"][arm], n) for arm, n in parts]


@pytest.mark.parametrize("wrap", [lambda env: env, gym.Wrapper], ids=["plain", "wrapped"])
@pytest.mark.parametrize(
    ("one", "many", "steps"),
    [
        (Scripted, ManyScripted, {"split": True}),
        (Scripted, ManyScripted, {"split": True, "delay": 2}),
        (Poorest, ManyPoorest, {"split": True}),
        (Poorest, ManyPoorest, {"split": True, "delay": 1}),
        (Poorest, ManyPoorest, {"delay": 2}),
    ],
)
def test_many_runs_in_step_play_as_one_does(one, many, steps, wrap):
    env = wrap(make("GaussianBandit-v0", shuffle=True, **EXACT, **steps))
    options = {"runs": 9, "seed": 0, "record": RECORDS}
    assert_same(*run_jobs([Job(kind(), env, **options) for kind in (one, many)], 1, False))


def test_both_kinds_share_a_table():
    env = make("GaussianBandit-v0", split=True, **EXACT)
    table = compare({"fixed": FixedArm(2), "scripted": Scripted()}, env, runs=2)
    assert table["fixed"].optimal_curve.mean[0] == 1
    assert table["scripted"].optimal_curve.mean[0] == pytest.approx(0.7)


@pytest.mark.parametrize("kind", [EqualSplit, Scripted, ManyScripted])
def test_an_agent_that_only_splits_asks_for_it(kind):
    with pytest.raises(ValueError, match="needs split=True"):
        evaluate(kind(), "GaussianBandit-v0")


@pytest.mark.parametrize(
    "split", [[5, 5], [5, 4, 0], [11, -1, 0], [0.5, 0.5, 9], [np.nan] * 3, 2, None, [[1], 9]]
)
def test_a_wrong_split_is_named(split):
    agent = Scripted()
    agent.allocate = lambda observation, pulls: split
    with pytest.raises((TypeError, ValueError), match=r"Scripted\.allocate must return 3 whole"):
        evaluate(agent, make("GaussianBandit-v0", split=True, **EXACT))


def test_a_negative_weight_is_refused():
    class Negative(SplitPolicy):
        def index(self, arm, t, rng):
            return -arm.mean

    with pytest.raises(ValueError, match="finite, and 0 or more"):
        evaluate(Negative(), make("GaussianBandit-v0", split=True, **EXACT), compiled=False)


def test_a_wrapper_that_update_cannot_follow_is_warned_of():
    env = make("GaussianBandit-v0", delay=2, **EXACT)
    assert evaluate(Poorest(), gym.Wrapper(env), runs=1).notes == ()
    with pytest.warns(UserWarning, match="update is told which arms were really played"):
        evaluate(Poorest(), gym.wrappers.ClipReward(env, 0, 1), runs=1)


def test_a_splitter_that_seeds_itself_is_warned_of():
    class Seeded(Scripted):
        def reset(self, problem, rng):
            super().reset(problem, rng)
            self.own = np.random.default_rng(0)

        def allocate(self, observation, pulls):
            return self.own.multinomial(pulls, [1 / 3] * 3)

    with pytest.warns(UserWarning, match="is seeded alike at each reset"):
        evaluate(Seeded(), make("GaussianBandit-v0", split=True, **EXACT), runs=2)
