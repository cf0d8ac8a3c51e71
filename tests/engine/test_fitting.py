"""The `fit_to` hook: who calls it, with what, and what the results say of it."""

import json
import os
import pickle
import runpy
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from helpers import GREEDY_FILE, ROOT, FixedArm, make
from hypothesis import given
from hypothesis import strategies as st

import agents
from agents import UCB1, FittableAgent, Tuned, compare, evaluate, report_fit, sweep, tune
from agents.engine.entries import Entry, fit_entries
from agents.engine.seeding import fitting_seed
from agents.results.statistics import paired_estimate
from agents.specs import build_agent

COINS = make("BernoulliBandit-v0", n_arms=3, horizon=10)


class Calls:
    """Is fitted by a function of the environment and the seed."""

    def __init__(self, function):
        self.function = function

    def fit_to(self, env, seed):
        return self.function(env, seed)


class Log(list):
    """A list that the copies of an agent share."""

    def __deepcopy__(self, memo):
        return self


@given(st.integers(0, 2**63 - 1) | st.integers(2**29, 2**30))
def test_the_seed_for_fitting_suits_every_library_and_is_far_from_that_for_scoring(seed):
    assert 2**29 <= fitting_seed(seed) < 2**30
    assert abs(fitting_seed(seed) - seed) >= 2**24


@pytest.mark.parametrize("scoring_seed", [0, 7])
def test_fitting_meets_no_scored_instance(scoring_seed):
    seen = Log()

    def fit(env, seed):
        for each in (seed, scoring_seed):  # the second is what a forgotten seed= may give
            result = evaluate(FixedArm(0), env, runs=20, seed=each, record=["means"])
            seen.extend(result.records["means"].ravel())
            env.reset(seed=each)
            seen.extend(env.unwrapped.means)
        return FixedArm(0)

    options = {"runs": 20, "seed": scoring_seed, "record": ["means"]}
    scored = evaluate(Calls(fit), COINS, **options).records["means"]
    assert len(set(seen)) == 2 * 21 * 3
    assert not set(seen) & set(scored.ravel())
    assert np.array_equal(scored, evaluate(FixedArm(0), COINS, **options).records["means"])


def test_nor_does_it_on_its_own_workers():
    seen = Log()

    def means(env):
        return evaluate(FixedArm(0), env, runs=5, record=["means"]).records["means"].ravel()

    def fit(env, seed):
        with ThreadPoolExecutor(1) as pool:
            for each in (env, pickle.loads(pickle.dumps(env))):  # as another process gets it
                seen.extend(pool.submit(means, each).result())
        return FixedArm(0)

    evaluate(Calls(fit), COINS, runs=5)
    assert len(seen) == 2 * 5 * 3
    assert not set(seen) & set(means(COINS))


class FitsItself(FixedArm):
    def fit_to(self, env, seed):
        assert evaluate(self, env, runs=2).preparation is None  # it is not fitted again
        env.reset()
        self.arm, self.first_means = 2, env.unwrapped.means
        return self


def test_fitting_changes_copies_and_repeats():
    agent, env = FitsItself(0), make("BernoulliBandit-v0", n_arms=3, horizon=10)
    entries = [Entry(agent, env, runs=5, seed=1) for _ in range(2)]
    fit_entries(entries, 1, False)
    first, second = (entry.agent[0].agent for entry in entries)
    assert isinstance(agent, FittableAgent)
    assert (agent.arm, first.arm) == (0, 2)
    assert np.array_equal(first.first_means, second.first_means)
    with pytest.raises(Exception, match="reset"):
        env.unwrapped.means  # noqa: B018


def test_a_sweep_fits_once_for_each_point_and_confirms_with_the_same_agent():
    horizons = Log()

    def fit(env, seed):
        horizons.append(env.unwrapped.problem.horizon)
        return FixedArm(0)

    result = sweep({"mine": Calls(fit)}, COINS, "horizon", [5, 9], runs=5)
    assert horizons == [5, 9]
    assert "mine: fitted anew for each horizon, in " in str(result)


def test_a_list_stands_for_training_seeds_and_shares_the_cost(monkeypatch):
    clock = iter([10.0, 16.0])
    monkeypatch.setattr(time, "process_time", lambda: next(clock))
    both = [FixedArm(0), FixedArm(1)]
    result = evaluate(Calls(lambda *_: both), COINS, runs=9)
    assert np.array_equal(result.seed_regrets, evaluate(both, COINS, runs=9).seed_regrets)
    assert (result.preparation.steps, result.preparation.cpu_seconds) == (None, 3.0)
    assert "fitted on BernoulliBandit-v0 (n_arms=3, horizon=10) in 3.0 CPU-s" in repr(result)


def test_what_a_fit_reports_belongs_to_the_agent_that_it_reported():
    def fit(env, seed):
        report_fit(FixedArm(0), steps=5)
        return report_fit(FixedArm(1), steps=70, values={"c": np.float64(0.5)})

    unreported = Calls(lambda *_: report_fit(FixedArm(0), steps=5) and FixedArm(1))
    result = compare({"told": Calls(fit), "untold": unreported}, COINS, runs=3)
    assert result["told"].preparation[:3] == ("fitted", "FixedArm(c=0.5)", {"c": 0.5})
    assert [each.preparation.steps for each in result.values()] == [70, None]
    with pytest.raises(TypeError, match="the value of c"):
        report_fit(FixedArm(0), values={"c": object()})


def test_optional_keywords_go_to_a_fit_that_names_them():
    class Asks:
        def fit_to(self, env, seed, *, workers, rank_by):
            return report_fit(FixedArm(0), values={"workers": workers, "rank_by": rank_by})

    entry = Entry(Asks(), COINS, rank_by="simple_regret", runs=2, seed=0)
    fit_entries([entry], 3, False)
    assert entry.jobs[0].preparation.values == {"workers": 3, "rank_by": "simple_regret"}


def test_a_result_says_when_fitting_could_give_the_best_arm_away():
    agent = Calls(lambda *_: FixedArm(1))
    for shuffle in (False, True):
        env = make("GaussianBandit-v0", means=[0, 1], horizon=5, shuffle=shuffle)
        assert ("arm 1 is always the best" in repr(evaluate(agent, env, runs=2))) != shuffle


@pytest.mark.parametrize(
    ("returned", "hint"),
    [
        (None, "Is a return missing"),
        ([], "reset, act and update"),
        ([FixedArm(0), 3], "got 3"),
        (FixedArm, r"return FixedArm\(\)"),
        (Tuned(), "must be fitted too"),
    ],
)
def test_a_bad_return_value(returned, hint):
    with pytest.raises(TypeError, match=f"Calls.fit_to must return the agent that plays.*{hint}"):
        evaluate(Calls(lambda *_: returned), COINS)


def test_mistakes_are_found_before_any_fit():
    class NoSeed:
        def fit_to(self, env):
            pass

    never = Calls(lambda *_: pytest.fail("it was fitted"))
    for call, message in [
        (lambda: compare([never, NoSeed()], COINS), r"must take \(self, env, seed\)"),
        (lambda: evaluate(never, COINS, runs=0), "runs"),
        (lambda: evaluate(never, COINS, record=["nothing"]), "record"),
        (lambda: evaluate([never, never], COINS), "give a Calls agent by itself"),
        (lambda: evaluate(Calls, COINS), "not a class"),
        (lambda: Tuned(Calls, grid={"function": [print]}), "can't be tuned"),
        (lambda: agents.advise(ROOT / "examples/data/simulated-pulls.csv", agent=never), "to fit"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            call()


def refuse(env, seed):
    raise ValueError("too few arms")


def test_a_refusal_is_left_in_its_entry_and_raised_by_compare():
    splits = Calls(lambda *_: agents.EqualSplit())
    players = [Calls(refuse), splits, Calls(lambda *_: FixedArm(0))]
    entries = [Entry(each, COINS, runs=2, seed=0) for each in players]
    fit_entries(entries, 1, False)
    assert [len(each.jobs) for each in entries] == [0, 0, 1]
    assert (entries[0].refusal, entries[2].refusal) == ("too few arms", None)
    assert "split=True" in entries[1].refusal
    with pytest.raises(ValueError, match="too few arms"):
        compare({"a": players[0], "b": Calls(lambda *_: pytest.fail("it went on"))}, COINS)


@pytest.mark.slow
def test_tuned_chooses_alike_by_itself_in_tune_and_in_a_comparison():
    agent = Tuned(UCB1, grid={"c": np.linspace(0.05, 0.6, 12)}, runs=2)
    env = make("BernoulliBandit-v0", horizon=60)
    with pytest.warns(UserWarning, match="edge"):  # noqa: PT031
        for seed in range(6):
            chosen = agent.fit_to(env, seed)
            assert chosen.c == tune(agent, env, seed=seed).best.c
            assert evaluate(agent, env, runs=2, seed=seed).preparation.values == {"c": chosen.c}


META_FILE = (
    GREEDY_FILE
    + """
import os
from agents import report_fit
SCALE = 2.0

class Meta:
    def __init__(self, start=1.0): self.start = start
    def fit_to(self, env, seed):
        if env.unwrapped.problem.n_arms > 5:
            raise ValueError("too many arms")
        start = self.start * SCALE * np.random.default_rng(seed).random()
        return report_fit(Greedy(start), steps=12, values={"process": os.getpid()})
"""
)


@pytest.mark.slow
def test_fits_share_the_workers_and_leave_the_users_classes_alone(tmp_path):
    (tmp_path / "mine.py").write_text(META_FILE)
    agent = build_agent("mine.py", {}, folder=tmp_path)
    method = type(agent).fit_to
    envs = [make("BernoulliBandit-v0", n_arms=n, horizon=10) for n in (2, 3, 6)]
    here, there = ([Entry(agent, env, runs=2, seed=0) for env in envs] for _ in range(2))
    fit_entries(here, 1, False)
    fit_entries(there, 2, False)
    assert there[2].refusal == "too many arms"
    for ours, theirs in zip(here[:2], there[:2], strict=True):
        assert vars(theirs.agent[0].agent) == vars(ours.agent[0].agent)
        assert type(theirs.agent[0].agent) is type(ours.agent[0].agent)
        assert theirs.agent[0].preparation.values["process"] != os.getpid()
    assert type(agent).fit_to is method


def test_the_command_line_finds_the_class_with_fit_to(cli):
    Path("mine.py").write_text(META_FILE)
    problem = "BernoulliBandit-v0 -e horizon=10 -a mine.py:start=2"
    (row,) = json.loads(cli(f"compare {problem} --runs 3 --workers 1 --json").out)["results"]
    assert (row["preparation"], row["preparation_steps"]) == ("fitted", 12)
    assert "step 10" in cli(f"watch {problem}").out
    assert "too many arms" in cli(f"watch {problem} -e n_arms=6").err


@pytest.mark.slow
def test_the_example_learns_that_the_coins_are_mirrored():
    example = runpy.run_path(str(ROOT / "examples/meta_learner.py"))
    players = {"meta": example["MetaLearner"](generations=15), "ucb": UCB1(c=0.3)}
    result = compare(players, agents.suite()["mirrored"].make(), runs=5000)
    assert result["meta"].interval[0] < 1.22 * 1.1  # the optimum
    assert paired_estimate(result["meta"].regrets, result["ucb"].regrets).interval[1] < -0.3
    assert result["meta"].preparation.steps == 15 * 1000 * 100
