"""Our suites are frozen, suite 2 meets its reference values, and users can bring their own."""

import hashlib
import json
import pickle
import tomllib
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from helpers import ROOT, FixedArm, assert_near, make

from agents import UCB1, BatchUCB, Thompson, benchmark, evaluate, suite
from agents.engine.tuning import search
from agents.scoring import classical, freeze, frozen
from agents.scoring.api import Slow

FOLDER = ROOT / "agents" / "scoring"

# From separate programs: the regret of a tuned UCB that reads no prior, and its standard error.
TUNED_UCB = {
    "blind": (295.4, 1.2),
    "needle": (36.4, 0.4),
    "doses": (39.36, 0.16),
    "hint": (27.09, 0.14),
    "walk": (195.1, 1.6),
    "gusts": (58.1, 0.5),
    "jumps": (181.2, 0.8),
}
# The best regret that they saw, and the share of it that the best classical policy may have.
BEST_SEEN = {"needle": (20.46, 1.03), "doses": (20.65, 1.03), "split": (45.8, 1.03)}


@pytest.fixture
def quick_tuning(monkeypatch):
    monkeypatch.setattr(search, "_COMPILED", (60, 0))


@pytest.mark.parametrize(
    ("name", "digest"),
    [
        ("suite-1.toml", "75c7000e1a4a504e"),
        ("tuned-ucb-1.json", "596d4d7703b1c787"),
        ("suite-2.toml", "c0a2d7843f70d56a"),
        ("tuned-ucb-2.json", "fbcb708fdb1e4973"),
        ("best-classical-2.json", "6b52eccd8caa683c"),
    ],
)
def test_a_frozen_file_never_changes(name, digest):
    content = (json if name.endswith("json") else tomllib).loads((FOLDER / name).read_text())
    assert hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16] == digest


@pytest.mark.parametrize(
    ("name", "first_means"),
    [("mirrored", [0.6965709, 0.3034291]), ("doses", [-0.8175277, 0.4045312])],
)
def test_the_linked_problems_keep_their_instances_when_pickled(name, first_means):
    env = pickle.loads(pickle.dumps(suite(2)[name].make()))
    env.reset(seed=0)
    assert env.unwrapped.means[[0, -1]] == pytest.approx(first_means, abs=1e-6)


def test_every_problem_has_its_sentence_in_the_manual_and_both_rivals():
    page, problems = (ROOT / "docs" / "scorecard.md").read_text(), suite(2)
    for each in problems.values():
        assert f"| {each.group} | `{each.name}` | {each.about} |" in page
    for role in (frozen.TUNED_UCB, frozen.BEST_CLASSICAL):
        assert list(frozen.frozen_choices(role, 2)) == list(problems)
    assert sum(each.make().unwrapped.problem.prior is not None for each in problems.values()) == 8


def test_changing_a_problem_changes_no_other_copy():
    suite(2)["doses"].args["horizon"] = 7
    assert suite(2)["doses"].make().unwrapped.problem.horizon == 100


def test_told_adds_to_what_a_problem_hides():
    problem = suite(2)["blind"].make({"variance": 4}).unwrapped.problem
    assert (problem.prior, problem.variance) == (None, 4)


class FirstArm:
    """Plays many runs at once, so that it is quick and compiles nothing."""

    def reset_many(self, problem, runs, rng):
        pass

    def act_many(self, observations):
        return np.zeros(len(observations), int)

    def update_many(self, arms, rewards, pulls):
        pass


@pytest.mark.slow
def test_tuned_ucb_meets_the_reference_values():
    card = benchmark([FirstArm()], problems=list(TUNED_UCB), runs=1000, classical=False)
    for name, expected in TUNED_UCB.items():
        result = card.reference[name].result
        assert_near(result.mean, result.stderr, *expected)
    assert "is told what every agent is told. It is frozen with the suite." in str(card)


@pytest.mark.slow
def test_the_best_classical_policy_is_replayed_and_shown(tmp_path, monkeypatch):
    monkeypatch.setattr(search, "race", None)  # so that any tuning fails
    card = benchmark({"mine": BatchUCB()}, problems=list(BEST_SEEN))
    frame = card.to_frame().set_index("problem")
    for name, (seen, share) in BEST_SEEN.items():
        best, own = card.best_classical[name], card["mine"]
        assert best.mean < share * seen + 3 * best.stderr
        assert frame.best_classical[name] == best.preparation.outcome
        assert best.preparation.outcome in str(card)
        assert frame.over_best_classical[name] == pytest.approx(own.results[name].mean / best.mean)
        assert own.ratios[name].high < 1.05 * own.ratios[name].value
    over = card["mine"].score / card.ratio("best classical").value
    assert card.ratio("mine", "best classical").value == pytest.approx(over)
    room, cells, _ = card.plot(tmp_path / "card.png").axes
    bars = [each.get_height() + 1 for each in room.patches[2:]]
    assert bars == pytest.approx(list(frame.best_classical_ratio))
    assert cells.get_yticklabels()[0].get_text().startswith("best classical")


@pytest.mark.slow
def test_quick_mode_plays_the_best_classical_policy_only_when_it_is_read():
    card = pickle.loads(pickle.dumps(benchmark([BatchUCB()], problems="needle", quick=True)))
    assert ("classical" in str(card), "_classical" in vars(card)) == (False, False)
    assert len(card.best_classical["needle"].regrets) == 300


@pytest.mark.slow
def test_a_slow_agent_has_fewer_runs_and_no_other_agent_or_problem_moves_it():
    both = benchmark([FirstArm(), BatchUCB()], problems=["clicks", "needle"], classical=False)
    alone = benchmark([FirstArm()], suite={"needle": suite(2)["needle"]}, classical=False)
    assert both["FirstArm"].ratios["needle"] == alone["FirstArm"].ratios["needle"]
    rows = both.to_frame().query("problem == 'needle'").set_index("agent")
    assert dict(rows.runs) == {"FirstArm": 3000, "BatchUCB()": 6000}
    assert list(rows["mean"] / rows.tuned_ucb_mean) == pytest.approx(list(rows.ratio))
    assert "suite 2: 1 of 20 problems" in str(alone)
    slowed = benchmark({"a": Slow(BatchUCB())}, problems="needle", classical=False)["a"].results
    assert list(slowed["needle"].regrets) == list(
        both["BatchUCB()"].results["needle"].regrets[:3000]
    )


@pytest.mark.slow
def test_tuned_ucb_is_told_what_the_agents_are(quick_tuning):
    options = {"problems": ["short", "needle"], "runs": 50, "classical": False}
    told, hidden = (benchmark([UCB1()], told=each, **options) for each in (None, {"prior": None}))
    assert [card.reference["short"].result.used_prior for card in (told, hidden)] == [True, False]
    assert told.reference["needle"].result.mean == hidden.reference["needle"].result.mean
    assert "tuned anew where told changes the problem" in str(hidden)


@pytest.mark.slow
def test_a_changed_problem_loses_its_frozen_rivals(quick_tuning):
    changed = replace(suite(2)["short"], args={"n_arms": 3, "horizon": 30})
    card = benchmark([UCB1()], suite={"short": changed}, runs=20)
    assert (card.version, "tuned anew on each problem" in str(card)) == (None, True)
    assert card.reference["short"].result.preparation.env.endswith("(n_arms=3, horizon=30)")


class Fitter:
    """Refuses more than two arms, and notes each fit in a file."""

    def __init__(self, log):
        self.log = str(log)

    def fit_to(self, env, seed):
        if env.unwrapped.problem.n_arms > 2:
            raise ValueError("two arms only")
        with Path(self.log).open("a") as file:
            file.write("x")
        return [FirstArm(), FirstArm()]


COINS = {"two": make("BernoulliBandit-v0", n_arms=2, horizon=20), "five": "BernoulliBandit-v0"}


@pytest.mark.slow
def test_a_fitted_agent_has_its_cost_beside_its_result_and_is_kept(tmp_path):
    for _ in range(2):
        card = benchmark([Fitter(tmp_path / "log")], suite=COINS, reference=Thompson(), runs=20)
    assert (tmp_path / "log").read_text() == "x"
    assert card["Fitter"].refused == {"five": "two arms only"}
    row = card.to_frame().iloc[0]
    assert (row.preparation, row.reference) == ("fitted", "Thompson()")
    assert f"  {row.preparation_cpu_seconds:.1f} CPU-s" in str(card).splitlines()[3]
    assert "tuned UCB" not in str(card)


@pytest.mark.slow
def test_any_agent_can_be_the_reference_but_must_play_every_problem(tmp_path):
    options = {"suite": COINS, "reference": {"mine": Fitter(tmp_path / "log")}}
    with pytest.raises(ValueError, match=r"the reference refuses five; .* two arms only"):
        benchmark([UCB1()], **options)
    card = benchmark([UCB1(), FirstArm()], problems="two", **options)
    assert card["FirstArm"].score == pytest.approx(1)
    assert len(card["UCB1()"].results["two"].regrets) == 1000  # as many as the slow reference
    assert "The reference, mine, was fitted to each problem's simulator" in str(card)


@pytest.mark.slow
def test_a_problem_where_the_reference_has_no_regret_counts_in_no_score(tmp_path):
    problems = {"$known$": make("BernoulliBandit-v0", means=[0.9, 0.1]), "score": COINS["two"]}
    card = benchmark([UCB1()], suite=problems, reference=FixedArm(0), runs=50)
    score = card["UCB1()"]
    assert (score.score, score.worst) == (score.ratios["score"].value, "score")
    assert "No score counts $known$, where the reference has no regret." in str(card)
    card.plot(tmp_path / "card.png")
    nothing = benchmark([UCB1()], suite=problems, reference=FixedArm(0), problems="$known$", runs=2)
    assert str(nothing["UCB1()"]) == "-"


@pytest.mark.slow
def test_told_reaches_a_users_environments():
    card = benchmark([Thompson()], suite=COINS, reference=UCB1(), told={"prior": None}, runs=2)
    results = [card["Thompson()"].results["two"], card.reference["five"].result]
    assert [(each.problem.prior, each.problem.horizon) for each in results] == [
        (None, 20),
        (None, 100),
    ]


@pytest.mark.slow
def test_a_suite_file_on_the_command_line(cli):
    fixture = (
        ROOT / "tests" / "fixtures" / "suite2" / "mine.toml"
    )  # its prior is in a file beside it
    status, out, err = cli(f"benchmark -a ucb1 --suite {fixture} --reference thompson --json")
    assert (status, err) == (0, "Saved scorecard.png\n")
    content = json.loads(out)
    rows = [(row["problem"], row["group"], row["runs"]) for row in content["results"]]
    assert rows == [("plain", "all", 10_000), ("linked", "tail", 300), ("few", "tail", 50)]
    (scores,) = content["scores"]
    assert scores["tail_group_score"] != scores["tail_score"]
    assert content["reference"] == "thompson"


PROBLEM = '[[problems]]\nname = "a"\nid = "BernoulliBandit-v0"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "there is no suite file mine.toml"),
        ("", "in problems: Field required"),
        ("problems = [", "not valid TOML"),
        (f"version = 3\n{PROBLEM}", "has format 3"),
        (PROBLEM * 2, "has 2 problems named 'a'"),
        (f"{PROBLEM}run = 5", "Did you mean 'runs'"),
        (f"{PROBLEM}runs = 9\ncompiled_runs = 5", "fewer compiled_runs than runs"),
        (f"{PROBLEM}runs = 1", "in problems #1 runs"),
        (f"{PROBLEM}args = {{ arm = 2 }}", "That was on the problem a"),
    ],
)
def test_a_bad_suite_file(cli, text, message):
    if text is not None:
        Path("mine.toml").write_text(text)
    status, _, err = cli("benchmark -a ucb1 --suite mine.toml")
    assert (status, message in err) == (2, True), err


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "number of problems"),
        (["BernoulliBandit-v0"], "a dict of environments by name"),
        ({1: "BernoulliBandit-v0"}, "a problem's name"),
        ({"a": gym.make("CartPole-v1")}, "one bandit_gym environment"),
    ],
)
def test_a_bad_suite(given, message):
    with pytest.raises((TypeError, ValueError), match=message):
        benchmark([UCB1()], suite=given)


@pytest.mark.slow
def test_a_problem_is_an_environment_on_the_command_line(cli):
    out = cli("sweep mirrored -a ucb1 --over horizon=10,20 --runs 30 --json").out
    env = make("BernoulliBandit-v0", **suite(2)["mirrored"].args, horizon=20)
    assert json.loads(out)["results"][1]["mean"] == evaluate(UCB1(), env, runs=30).mean


@pytest.fixture
def few_policies(monkeypatch):
    """Compiling every policy takes minutes."""
    names = ["ucb1", "bayes-optimal", "joint-ucb", "base", "generalist"]
    monkeypatch.setattr(classical, "BUILT_IN", {name: classical.BUILT_IN[name] for name in names})
    for stage in ("_ROUGH", "_HEATS", "_FINE", "_FINAL"):
        monkeypatch.setattr(classical, stage, classical._Stage(0, 200, 200))


@pytest.mark.slow
def test_the_best_classical_policy_is_found_for_a_users_problem(few_policies):
    needle = make("GaussianBandit-v0", means=[1] + [0] * 9, shuffle=True, horizon=300)
    card = benchmark([UCB1()], suite={"a": needle}, reference=UCB1(), runs=200, keep=False)
    assert card.best_classical["a"].preparation.outcome.startswith("JointUCB(")
    assert card.ratio("best classical").high < 0.5


@pytest.mark.slow
def test_freezing_adds_what_is_missing_and_replaces_nothing(
    few_policies, quick_tuning, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(frozen, "FOLDER", tmp_path)
    monkeypatch.setattr(freeze, "suite", lambda _: {n: suite(2)[n] for n in ("needle", "hint")})
    kept = {"use": "ucb1", "args": {"c": 99}}
    for role in (frozen.TUNED_UCB, frozen.BEST_CLASSICAL):
        frozen.frozen_file(role, 2).write_text(json.dumps({"problems": {"hint": kept}}))
        freeze.freeze(role, 2, workers=1)
        assert frozen.frozen_choices(role, 2)["hint"] == kept
    card = benchmark([UCB1()], problems="needle", runs=200)
    assert card.ratio("best classical").high < 1 < card["UCB1()"].score
    assert card.reference["needle"].agent in capsys.readouterr().out
