import inspect
import json
import warnings
from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest
from helpers import GREEDY_FILE, VARIANCE_UCB_FILE, FixedArm, assert_near, make
from hypothesis import given
from hypothesis import strategies as st

from agents import (
    MOSS,
    UCB1,
    UCB1LT,
    AdaUCB,
    BatchUCB,
    DiscountedUCB,
    EpsilonGreedy,
    Exp3,
    IndexPolicy,
    Online,
    Pretrained,
    Random,
    SlidingWindowUCB,
    Thompson,
    Tuned,
    compare,
    evaluate,
    sweep,
    tune,
)
from agents.engine import job
from agents.engine.tuning import candidates
from agents.engine.tuning.candidates import candidates_of, deviation_of
from agents.engine.tuning.search import Racer, Search, race, rounds
from agents.policies.base import BUILT_IN
from agents.results.records import Block

COINS = "BernoulliBandit-v0"
FIXED = make("GaussianBandit-v0", means=[0, 1, 3, 2], horizon=3)
WITH_A_CONSTANT = [
    kind
    for kind in BUILT_IN.values()
    if inspect.signature(kind).parameters
    and kind not in (Pretrained, Online)
    and not hasattr(kind, "fit_to")
]


def own_class(source, name):
    exec(source, namespace := {"__name__": "mine"})
    return namespace[name]


def test_tuning_finds_the_reference_optimum_and_scores_it_on_fresh_runs():
    tuning = tune(UCB1, COINS)
    fresh = tuning.comparison["UCB1"]
    assert 0.2 < tuning.best.c < 0.4
    assert_near(fresh.mean, fresh.stderr, 5.81, 0.03)
    frame = tuning.to_frame().set_index("c")
    assert frame.runs[tuning.best.c] == frame.runs.max() >= 16 * frame.runs.min()
    assert frame.fresh_mean.dropna().to_dict() == {tuning.best.c: fresh.mean}
    assert fresh.preparation.steps == 100 * frame.runs.sum()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env", "expected", "stderr"),
    [(make(COINS), 5.514, 0.01), (make("CloseGaussianBandit-v0", gap=3.5), 48.09, 0.13)],
)
def test_the_suites_five_kinds_meet_the_reference(env, expected, stderr, monkeypatch):
    monkeypatch.setattr(candidates, "_UCB_KINDS", (UCB1, BatchUCB, UCB1LT, MOSS, AdaUCB))
    result = evaluate(Tuned().fit_to(env, 0), env, runs=50_000)
    assert_near(result.mean, result.stderr, expected, stderr)


@pytest.mark.slow
def test_tuned_ucb_uses_a_prior_that_is_told():
    result = evaluate(Tuned(runs=4000), COINS, runs=10_000)
    assert (result.preparation.outcome.startswith("PosteriorUCB"), result.used_prior) == (
        True,
        True,
    )
    assert result.mean < 4.85 + 4 * result.stderr


@pytest.mark.parametrize(
    ("env", "forgets"),
    [
        (make("GaussianBandit-v0"), False),
        (make("DriftingBandit-v0"), True),
        (make("DriftingBandit-v0", change_points=[500]), True),
    ],
)
def test_tuned_ucb_tries_the_policies_that_forget_where_the_means_change(env, forgets):
    kinds = {each.kind for each in candidates_of(Tuned(), env.unwrapped.setting)}
    forgetting = {SlidingWindowUCB, DiscountedUCB}
    assert kinds & forgetting == (forgetting if forgets else set())


def test_tuned_makes_the_choice_of_tune_whatever_the_workers_and_the_path():
    best = tune(UCB1, COINS, runs=300, seed=3).best
    expected = evaluate(best, COINS, runs=20, seed=3).regrets
    for options in ({}, {"workers": 2}, {"compiled": False}):
        result = evaluate(Tuned(UCB1, runs=300), COINS, runs=20, seed=3, **options)
        assert result.preparation.values == {"c": best.c}
        assert np.array_equal(result.regrets, expected)


def test_compiled_candidates_share_each_draw_of_instances(monkeypatch):
    search = Search(Tuned(UCB1, grid={"c": [0.01, 0.3, 3]}, runs=50), make(COINS), 0)
    draws, draw = [], job.draw_instances
    monkeypatch.setattr(job, "draw_instances", lambda *given: draws.append(given) or draw(*given))
    search.run(1, False)
    assert len(draws) == 1


class Spy(FixedArm):
    paid: ClassVar = []

    def update(self, arm, reward, pulls):
        Spy.paid.append(reward)


def test_choosing_and_scoring_share_no_reward_under_any_seed():
    def rewards(work):
        Spy.paid.clear()
        work()
        return list(Spy.paid)

    env, grid = make("GaussianBandit-v0", horizon=1), {"arm": [0]}
    tuning = [rewards(lambda s=s: tune(Spy, env, grid=grid, runs=40, seed=s)) for s in (0, 1)]
    scoring = [rewards(lambda s=s: evaluate(Spy(), env, runs=200, seed=s)) for s in (0, 1)]
    assert len(tuning[0]) == 40 + 40
    everything = np.concatenate([*tuning, *scoring])
    assert len(set(everything)) == len(everything)


class Gamble:
    """Stands in for a job: a usual regret, and a disaster now and then."""

    compiled = True

    def __init__(self, seed, usual, chance):
        self.seed, self.usual, self.chance = seed, usual, chance

    def blocks(self, runs):
        return [runs]

    def play(self, runs):
        rng = np.random.default_rng([self.seed, self.usual, runs.start])
        disasters = rng.random(len(runs)) < self.chance
        return Block(rng.normal(self.usual, 1, len(runs)) + 500 * disasters, 0, {})


def test_a_lucky_greedy_candidate_does_not_end_the_race():
    fooled_early = 0
    for seed in range(60):
        greedy, safe, reckless, slow = racers = [
            Racer(Gamble(seed, *each)) for each in [(15, 0.016), (20, 0), (10, 0.3), (200, 0)]
        ]
        assert race(racers, 8000, 1, lambda _: None) is safe
        assert len(slow.losses) == len(reckless.losses) == 125 < len(safe.losses)
        fooled_early += greedy.losses[:125].mean() < 20
    assert fooled_early > 10


@given(st.integers(2, 10**7))
def test_rounds_rise_to_the_runs(runs):
    plan = rounds(runs)
    assert (plan[-1], plan) == (runs, sorted(set(plan)))
    assert plan[0] >= min(runs, 30)


@pytest.mark.parametrize("kind", WITH_A_CONSTANT, ids=lambda kind: kind.__name__)
@pytest.mark.parametrize(
    "env",
    [make(COINS, horizon=2), make("HeavyTailedBandit-v0", family="pareto", shape=1.5)],
    ids=["short", "no variance"],
)
def test_every_built_in_with_a_constant_has_a_valid_default_grid(kind, env):
    agents = [each.build() for each in candidates_of(Tuned(kind), env.unwrapped.setting)]
    assert len(set(map(repr, agents))) == len(agents) > 0


@pytest.mark.parametrize("kind", [UCB1, UCB1LT, BatchUCB, MOSS, Thompson])
def test_the_default_search_follows_the_scale(kind):
    def regret(scale):
        means, variance = [0, scale], scale**2
        env = make("GaussianBandit-v0", means=means, variance=variance, horizon=50, shuffle=True)
        return evaluate(Tuned(kind, runs=500), env, runs=200).mean / scale

    assert regret(1000) == pytest.approx(regret(0.001))


def test_the_scale_of_rare_coins_and_of_arms_with_no_variance():
    rare = make(COINS, means=[1e-4, 4e-4]).unwrapped.setting
    assert deviation_of(rare) == pytest.approx(0.02, rel=0.01)
    small, large = (
        make("HeavyTailedBandit-v0", shape=1.5, means=[0, 1], scale=scale).unwrapped.setting
        for scale in (1, 1000)
    )
    assert deviation_of(large) == pytest.approx(1000 * deviation_of(small))


@pytest.mark.slow
def test_tuned_ucb_leaves_out_a_policy_that_does_not_suit():
    env = make("HeavyTailedBandit-v0", horizon=40)
    classes = set(tune(Tuned(runs=60), env).to_frame()["class"])
    assert classes == {"UCB1", "BatchUCB", "MOSS", "AdaUCB", "PosteriorUCB"}


@pytest.mark.parametrize(("values", "advice"), [([2, 4, 8], "smaller"), ([0.001, 0.2], "larger")])
def test_a_best_at_the_edge_is_warned_of_once_and_noted(values, advice):
    with pytest.warns(UserWarning, match=f"edge of the grid; try {advice}") as caught:
        tuning = tune(UCB1, COINS, grid={"c": values}, runs=4000)
    assert (len(caught), str(tuning).count("edge of the grid")) == (1, 1)
    with pytest.warns(UserWarning, match="edge of the grid"):
        assert "edge" in evaluate(Tuned(UCB1, grid={"c": values}, runs=4000), COINS).notes[0]


def test_whole_numbers_for_a_real_argument_still_have_an_edge():
    with pytest.warns(UserWarning, match="the best variance, 1, lies at the edge"):
        tune(MOSS, COINS, grid={"variance": [1, 2, 4]}, runs=100)


def test_an_edge_that_is_the_arguments_limit_needs_no_warning():
    env = make("GaussianBandit-v0", means=[0, 50], horizon=20)
    tuning = tune(EpsilonGreedy, env, grid={"epsilon": [0, 0.5]}, args={"initial": 99})
    assert repr(tuning.best) == "EpsilonGreedy(epsilon=0.0, initial=99.0)"


def test_ucb1_lt_says_once_that_it_left_its_theorem_and_never_warns():
    tuning = tune(UCB1LT, COINS, runs=500)
    comparison = compare({"a": Tuned(UCB1LT, runs=500), "b": Random()}, COINS, runs=5)
    assert [str(each).count("on purpose") for each in (tuning, comparison)] == [1, 1]
    assert "on purpose" in evaluate(tuning.best, COINS, runs=2, compiled=False).notes[0]


def test_ones_own_policy_with_two_parameters(tmp_path):
    kind, grid = (
        own_class(VARIANCE_UCB_FILE, "VarianceUCB"),
        {"a": [0.01, 0.1, 20], "b": [0, 0.2, 9]},
    )
    with warnings.catch_warnings(action="ignore"):
        tuning = tune(kind, COINS, grid=grid, runs=4000)
    assert (tuning.best.b, len(tuning.to_frame())) == (0.2, 9)
    assert tuning.comparison["VarianceUCB"].compiled
    line = tuning.plot(tmp_path / "b.png", over="b").axes[0].lines[0]
    assert list(line.get_xdata()) == grid["b"]


class Many:
    def __init__(self, arm):
        self.arm = arm

    @classmethod
    def default_grid(cls, problem, deviation):
        return {"arm": range(problem.n_arms)}

    def reset_many(self, problem, runs, rng):
        self.runs = runs

    def act_many(self, observations):
        return np.full(self.runs, self.arm)

    def update_many(self, arms, rewards, pulls):
        pass


@pytest.mark.slow
def test_plain_classes_many_agents_and_their_own_default_grid():
    tuning = tune({"plain": Tuned(FixedArm, grid={"arm": [1]}), "many": Many}, FIXED)
    assert {name: agent.arm for name, agent in tuning.agents.items()} == {"plain": 1, "many": 2}
    assert tuning.best is tuning.agents["many"]
    assert tune(FixedArm, FIXED, grid={"arm": np.arange(4)}, workers=2).best.arm == 2


def test_an_error_in_the_runs_names_the_candidate():
    with pytest.raises(ValueError, match=r"the candidate FixedArm\(arm=7\)"):
        tune(FixedArm, FIXED, grid={"arm": [0, 7]})


def test_a_result_shows_tuning_beside_training():
    comparison = compare({"ucb": Tuned(UCB1, runs=100), "ppo": Pretrained()}, COINS, runs=5)
    tuned, text = comparison["ucb"].preparation, str(comparison)
    chosen = f"UCB1(c={tuned.values['c']})"
    assert f"ucb: {chosen}, tuned for regret on {COINS} in {tuned.steps:,} steps" in text
    assert f"ppo: trained on {COINS} in 6.0 million steps and 177 CPU-seconds" in text
    assert set(comparison.to_frame().preparation) == {"tuned", "trained"}


def test_a_sweep_tunes_at_each_value_and_says_so():
    env = make("GaussianBandit-v0", means=[0, 1], horizon=50, shuffle=True)
    result = sweep({"ucb": Tuned(UCB1, runs=500)}, env, "variance", [0.25, 4], runs=50)
    low, high = (each["ucb"].preparation.values["c"] for each in result.comparisons)
    assert low < high
    assert "tuned for regret, anew for each variance" in str(result)


class Unused(IndexPolicy):
    c: float = 1.0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Tuned(UCB1()), "needs the agent's class"),
        (lambda: Tuned(Random), "no constant to tune"),
        (lambda: Tuned(Unused), "no default grid.*any of c"),
        (lambda: Tuned(grid={"c": [1]}), "does not apply to tuned UCB"),
        (lambda: Tuned(UCB1, grid={"cc": [1]}), "Did you mean 'c'"),
        (lambda: Tuned(UCB1, grid={"c": 1}), "the grid of c must be a list"),
        (lambda: Tuned(UCB1, grid={"c": [1, 1]}), "repeats a value"),
        (lambda: Tuned(UCB1, grid={}), "empty"),
        (lambda: Tuned(UCB1, grid=[1, 2]), "a dict"),
        (lambda: Tuned(UCB1, grid={"c": [1]}, args={"c": 2}), "in both"),
        (lambda: Tuned(UCB1, runs=1), "runs must be"),
        (lambda: Tuned(BatchUCB, grid=dict.fromkeys(["a", "variance"], range(999))), "limit"),
        (lambda: Tuned().reset(None, None), r"fit_to\(env, seed\)"),
        (lambda: tune(UCB1, COINS, grid={"c": [1, -1]}), "c must be"),
        (lambda: tune(UCB1, COINS, args={"c": 1}), "nothing left to tune"),
        (lambda: tune(Exp3, "GaussianBandit-v0"), "needs bounded rewards"),
        (lambda: evaluate([Tuned(), Tuned()], COINS), "by itself"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_nothing_is_tuned_before_every_agent_is_checked():
    Spy.paid.clear()
    with pytest.raises(ValueError, match="bounded rewards"):
        compare({"spy": Tuned(Spy, grid={"arm": [0]}), "unfit": Exp3()}, FIXED)
    assert Spy.paid == []


@pytest.mark.slow
def test_the_plots(tmp_path):
    tuning = tune([UCB1, BatchUCB, Thompson], COINS, runs=500)
    (axes,) = tuning.plot(tmp_path / "over.png").axes
    labels = axes.get_legend_handles_labels()[1]
    assert axes.get_xscale() == "log"
    assert {"UCB1: c", "BatchUCB: a", "Thompson: variance=None", "chosen"} < set(labels)
    (axes,) = tuning.plot(tmp_path / "tail.png", tail=True, agents=["UCB1"]).axes
    frame = tuning.to_frame().query("agent == 'UCB1'")
    drawn = set(zip(*axes.lines[0].get_data(), strict=True))
    assert {*zip(frame["mean"], frame.worst_5_percent_mean, strict=True)} > drawn != set()
    with pytest.raises(ValueError, match="unknown parameter 'cc'"):
        tuning.plot(over="cc")


@pytest.mark.slow
def test_the_command_line(cli):
    Path("mine.py").write_text(GREEDY_FILE)
    status, out, err = cli(f"tune {COINS} -a ucb1 -a tuned:moss --runs 300 --plot t.png --tail")
    assert (status, err, out.count("chosen\n"), Path("t.png").exists()) == (0, "", 2, True)
    rows = json.loads(cli(f"tune {COINS} -a mine.py --grid start=0,1,99 --runs 60 --json").out)
    assert [row["start"] for row in rows["results"] if row["best"]] == [1]
    agents = "-a tuned-ucb:tuning_runs=60 -a 'tuned:mine.py:Greedy:start=[0,1,99],tuning_runs=60'"
    status, out, _ = cli(f"compare {COINS} {agents} --runs 20 --csv")
    assert (status, out.count(",tuned,"), "Greedy(start=1)" in out) == (0, 2, True)
    assert cli(f"watch {COINS} -a tuned:ucb1:tuning_runs=60").status == 0


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"compare {COINS} -a tuned", "Did you mean 'tuned-ucb'"),
        (f"compare {COINS} -a tuned:ucb", "Did you mean 'ucb1'"),
        (f"compare {COINS} -a tuned:ppo.npz", "saved agent"),
        (f"tune {COINS} -a ucb1:c=1 --grid c=1,2", "given twice"),
        (f"tune {COINS} -a ucb1 --grid c=1,2 --grid c=3", "twice"),
        (f"tune {COINS} -a ucb1 --tail", "add --plot"),
        ("advise data.csv --agent tuned-ucb", "no environment to tune on"),
    ],
)
def test_mistakes_on_the_command_line(cli, line, message):
    status, _, err = cli(line)
    assert (status, message in err) == (2, True)
