"""Results say what their agents were told, and which of them used a prior."""

import dataclasses
import json
import math
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from helpers import GREEDY_FILE, ROOT, make

from agents import (
    UCB1,
    IndexPolicy,
    Pretrained,
    Thompson,
    Tuned,
    compare,
    evaluate,
    load,
    load_study,
    run_study,
    sweep,
)
from agents.results.table import table_of
from agents.studies.migrations import old_drift

GAUSSIAN = "GaussianBandit-v0"
BERNOULLI = "BernoulliBandit-v0"
NORMAL = "a normal prior (mean 0, std 1)"
FIXTURES = ROOT / "tests" / "fixtures"
QUICK = {"runs": 3, "compiled": False}


def short(id=GAUSSIAN, **arguments):
    return make(id, **{"n_arms": 2, "horizon": 12} | arguments)


class Blind:
    def reset(self, problem, rng):
        self.prior = problem.prior
        self.steps = 0

    def act(self, observation):
        return 0

    def update(self, arm, reward, pulls):
        self.steps += 1


class ReadsLate(Blind):
    def act(self, observation):
        return int(self.steps == 11 and self.prior["mean"] > 0)


class ReadsForMany:
    def reset_many(self, problem, runs, rng):
        self.arms = np.full(runs, int(problem.prior["std"]))

    def act_many(self, observations):
        return self.arms

    def update_many(self, arms, rewards, pulls):
        pass


class Assumes(Thompson):
    def reset(self, problem, rng):
        super().reset(dataclasses.replace(problem, prior={"mean": 0, "std": 3}), rng)


class FollowsThePrior(IndexPolicy):
    """Play the arm whose number is the prior's mean, or else the last."""

    follows: bool = True

    def start_run(self):
        self.favourite = self.problem.prior["mean"] if self.follows else self.problem.n_arms - 1.0

    def index(self, arm, t, rng):
        return -abs(arm.number - self.favourite)


def told_line(result):
    return next(note for note in table_of(result).notes if note.startswith("Told"))


def test_a_table_names_the_agents_that_read_the_prior():
    agents = [UCB1(), Thompson(), Blind(), ReadsLate(), ReadsForMany(), FollowsThePrior()]
    comparison = compare(agents, short(), **QUICK)
    assert [each.used_prior for each in comparison.values()] == [False, True] * 2 + [True] * 2
    pair = compare({"ucb": UCB1(), "ts": Thompson()}, short(), **QUICK)
    assert told_line(pair) == f"Told: {NORMAL}; variance 1. Used the prior: ts."
    frame = pair.to_frame().set_index("agent")
    assert frame["used_prior"].to_dict() == {"ucb": False, "ts": True}
    assert set(frame["was_told"]) == {f"{NORMAL}; variance 1"}


@pytest.mark.parametrize(
    ("id", "arguments", "line"),
    [
        (GAUSSIAN, {"told": {"prior": None}}, f"no prior, in place of {NORMAL}; variance 1."),
        (
            GAUSSIAN,
            {"means": [0, 1], "variance": [1, 4]},
            "no prior; each arm's variance (1 to 4).",
        ),
        (
            GAUSSIAN,
            {"means": [0, 1], "told": {"variance": None}},
            "no prior; no variance, in place of variance 1; zeta 1.",
        ),
        (
            BERNOULLI,
            {"prior": {"alpha": 2, "beta": 8}},
            "a Beta(2, 8) prior; variance at most 0.25. No agent used the prior.",
        ),
        ("DriftingBandit-v0", {}, "no prior; variance 1; drift 0.05."),
    ],
)
def test_a_table_says_what_was_told(id, arguments, line):
    assert told_line(compare([Blind()], short(id, **arguments), **QUICK)) == f"Told: {line}"


def test_an_agent_that_brings_its_own_prior_is_named():
    agents = {"own": Assumes(), "ts": Thompson()}
    comparison = compare(agents, short(told={"prior": None}), **QUICK)
    assert told_line(comparison).endswith("1. Assumed a prior where none was told: own.")
    assert f"told no prior, in place of {NORMAL}" in repr(comparison["ts"])


def test_a_sweep_counts_its_points():
    values = [{}, {"prior": None}, {"prior": {"low": 0, "high": 1}}]
    result = sweep({"own": Assumes(), "blind": Blind()}, short(), "told", values, **QUICK)
    assert told_line(result) == (
        "Told: the true prior at 1 point, no prior at 1 point, a misstated prior at 1 point; "
        "variance 1. Used the prior: own. Assumed a prior where none was told: own."
    )


@pytest.mark.parametrize("variance", [None, 100])
def test_regret_is_scaled_by_the_true_variance(variance):
    env = short(means=[0, 1], variance=4, told={"variance": variance})
    result = evaluate(Blind(), env, **QUICK)
    assert (result.problem.variance, result.true_problem.variance) == (variance, 4)
    assert result.scaled_mean == pytest.approx(12 / math.sqrt(4 * 12))


def test_an_agent_that_ignores_what_is_told_plays_the_same_runs():
    plain, hidden = (evaluate(UCB1(), short(told=told), **QUICK) for told in ({}, {"prior": None}))
    assert plain.regrets.tolist() == hidden.regrets.tolist()


@pytest.mark.filterwarnings("ignore:.*outside its training range")
@pytest.mark.parametrize("wrap", [lambda env: env, gym.Wrapper])
def test_a_network_uses_the_prior_if_its_features_do(wrap):
    class Subclass(Pretrained):
        pass

    agents = {
        "invariant": Pretrained(weights="close-gaussian"),
        "stepped": Subclass(weights="close-gaussian"),
        "general": Pretrained("generalist"),
        "contest": load(FIXTURES / "format3" / "splitting.npz"),
    }
    comparison = compare(agents, wrap(short()), runs=2)
    assert [name for name in agents if comparison[name].used_prior] == ["general", "contest"]


@pytest.mark.slow
@pytest.mark.parametrize(("told_mean", "follows"), [(0, False), (1, True)])
def test_of_a_tuned_and_compiled_policy_only_the_winner_counts(told_mean, follows):
    told = {"prior": {"mean": told_mean, "std": 1}}
    env = short(n_arms=3, means=[0, 1, 0.5], told=told)
    result = evaluate(Tuned(FollowsThePrior, grid={"follows": [True, False]}), env, runs=3)
    assert result.preparation.values == {"follows": follows}
    assert (result.compiled, result.used_prior) == (True, follows)


@pytest.mark.slow
def test_a_read_on_another_process_is_noted():
    agents = {"late": ReadsLate(), "blind": Blind()}
    comparison = compare(agents, short(), runs=4, workers=2)
    assert [each.used_prior for each in comparison.values()] == [True, False]


STUDY = """
version = 1
runs = 3
[[environments]]
id = "GaussianBandit-v0"
args = { n_arms = 2, horizon = 12, variance = 4 }
grid = { told = [{}, { prior = "none", variance = 9 }] }
[[agents]]
use = "thompson"
[[agents]]
use = "greedy.py"
"""


@pytest.mark.slow
def test_a_study_keeps_it_and_its_report_says_it(cli):
    Path("greedy.py").write_text(GREEDY_FILE)
    Path("study.toml").write_text(STUDY)
    first = run_study("study.toml", out="out")
    assert cli("run study.toml --out out").status == 0  # which plays nothing again
    study = load_study("out")
    assert str(study) == str(first)
    told, hidden = (each["thompson"] for each in study.values())
    assert (told.used_prior, hidden.used_prior) == (True, False)
    assert (hidden.problem.variances, hidden.true_problem) == ((9, 9), told.problem)
    assert hidden.scaled_mean == pytest.approx(hidden.mean / math.sqrt(4 * 12))
    assert cli("report out").status == 0
    for ending in ("html", "tex"):
        text = next(Path("out").rglob(f"*.{ending}")).read_text()
        assert "variance 4. Used the prior: thompson." in text


@pytest.mark.slow
def test_the_command_line_takes_told(cli):
    told = """-e 'told={"prior": None}' -e horizon=12"""
    out = cli(f"compare {GAUSSIAN} {told} -a thompson --runs 3 --json").out
    (row,) = json.loads(out)["results"]
    assert (row["used_prior"], row["was_told"][:21]) == (False, "no prior, in place of")


ASSIGNMENT = """
version = 2
title = "Hidden"
runs = 3
seed = 7_306_118_524_903_771_245
[[problems]]
id = "GaussianBandit-v0"
args = { means = [0, 1], horizon = 12, told = { variance = "none" } }
thresholds = [{ regret = 1, points = 3 }]
"""
SUBMISSION = """
class Agent:
    def reset(self, problem, rng):
        self.arm = int(problem.variance is None and problem.variances is None)
    def act(self, observation):
        return self.arm
    def update(self, arm, reward, pulls):
        pass
"""


@pytest.mark.slow
def test_an_assignment_hides_it_from_students(cli):
    Path("class").mkdir()
    Path("class/ann.py").write_text(SUBMISSION)
    Path("assignment.toml").write_text(ASSIGNMENT)
    assert cli("grade assignment.toml class --workers 1").status == 0
    header, row = (
        line.split(",") for line in Path("grades/gradebook.csv").read_text().splitlines()
    )
    assert float(row[header.index("points")]) == 3


@pytest.mark.parametrize("folder", ["format1", "format3"])
def test_a_release_s_store_does_not_claim_to_know_who_used_the_prior(folder):
    for comparison in load_study(FIXTURES / folder / "store").values():
        assert {each.used_prior for each in comparison.values()} == {None}
        assert "used the prior" not in told_line(comparison).lower()


@pytest.mark.parametrize("arguments", [{}, {"drift": 0.5}, {"change_points": [3]}])
def test_a_release_s_store_gets_its_drift_from_the_arguments(arguments):
    point = {"id": "DriftingBandit-v0", "arguments": arguments}
    assert old_drift(point) == make(point["id"], **arguments).unwrapped.problem.drift
