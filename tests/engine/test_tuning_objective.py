"""What tuning minimises: the measure that is ranked, unless an objective is given."""

import json

import pytest
from helpers import FixedArm, make

from agents import UCB1, Tuned, compare, evaluate, sweep, tune
from agents.specs import build_agent, split_spec

SIMPLE = "simple_regret"
ENV = make("GaussianBandit-v0", means=[0, 1], horizon=3)
GRID = {"aim": ["learn", "earn"]}


class Either(FixedArm):
    """Plays the best arm and recommends the worst, or the other way round."""

    def __init__(self, aim):
        super().__init__(int(aim == "earn"))

    def recommend(self):
        return 1 - self.arm


def either(**options):
    return Tuned(Either, grid=GRID, runs=2, **options)


def choices(comparison):
    return {name: each.preparation.values["aim"] for name, each in comparison.items()}


@pytest.mark.parametrize(("rank_by", "aim"), [("regret", "earn"), (SIMPLE, "learn")])
def test_tuned_follows_the_ranking_unless_it_has_an_objective(rank_by, aim):
    agents = {"a": either(), "b": either(objective="regret"), "c": either(objective=SIMPLE)}
    comparison = compare(agents, ENV, runs=2, rank_by=rank_by)
    swept = sweep(agents, ENV, "horizon", [2, 4], runs=2, rank_by=rank_by)
    for each in (comparison, *swept.comparisons):
        assert choices(each) == {"a": aim, "b": "earn", "c": "learn"}
    assert "b: Either(aim='earn'), tuned for regret on" in str(comparison)
    assert "c: Either(aim='learn'), tuned for simple regret on" in str(comparison)
    assert "c: tuned for simple regret, anew for each horizon" in str(swept)
    assert comparison.to_frame().set_index("agent").tuned_for["a"] == rank_by


def test_recording_simple_regret_does_not_tune_for_it():
    assert evaluate(either(), ENV, runs=2, record=[SIMPLE]).preparation.objective == "regret"


def test_tune_shows_and_ranks_by_its_objective():
    wrong = Tuned(Either, grid={"aim": ["earn"]})
    tuning = tune({"wrong": wrong, "either": either()}, ENV, runs=2, objective=SIMPLE)
    assert tuning.best is tuning.agents["either"]
    assert (tuning.objective, tuning.comparison.rank_by) == (SIMPLE, SIMPLE)
    frame = tuning.to_frame()
    assert frame["mean"].tolist() == [1, 0, 1]
    assert frame.fresh_mean.dropna().tolist() == [1, 0]
    assert str(tuning).startswith("Tuning for simple regret on")
    assert tune(either(objective=SIMPLE), ENV).objective == SIMPLE


@pytest.mark.slow
def test_the_plots_name_the_objective(tmp_path):
    tuning = tune(either(), ENV, objective=SIMPLE)
    for tail in (False, True):
        (axes,) = tuning.plot(tmp_path / "a.png", tail=tail).axes
        assert axes.get_ylabel().startswith("mean simple regret")


class Right(FixedArm):
    def recommend(self):
        return 1


def test_a_tie_in_simple_regret_goes_to_the_least_regret():
    env = make("GaussianBandit-v0", means=[0, 2, 1], horizon=3)
    assert tune(Right, env, grid={"arm": [0, 1, 2]}, runs=2, objective=SIMPLE).best.arm == 1


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*edge of the grid")
def test_the_choice_names_wrong_arms_as_seldom_as_the_best_of_its_grid():
    env = make("BernoulliBandit-v0", means=[0.5, 0.4], shuffle=True, horizon=200)
    grid = [0.1, 0.3, 1, 3, 10]
    agents = {
        "tuned": Tuned(UCB1, grid={"c": grid}, runs=8000),
        **{str(c): UCB1(c=c) for c in grid},
    }
    comparison = compare(agents, env, runs=8000, rank_by=SIMPLE)
    for c in grid:
        behind = comparison.difference("tuned", str(c))
        assert behind.mean <= 4 * behind.stderr
    greedy = comparison.difference("0.3", "tuned")
    assert greedy.mean > 4 * greedy.stderr


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Tuned(objective="simple"), "unknown objective 'simple'.*simple_regret"),
        (lambda: tune(UCB1, ENV, objective="reward"), "unknown objective"),
        (lambda: tune(either(objective=SIMPLE), ENV, objective="regret"), "one objective"),
    ],
)
def test_bad_objectives(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_an_objective_as_text_is_the_tunings_unless_the_agent_has_its_own(tmp_path):
    assert build_agent(*split_spec("tuned-ucb:objective=simple_regret")).objective == SIMPLE
    (tmp_path / "own.py").write_text(
        "from agents import UCB1\nclass Own(UCB1):\n    objective: str = 'mine'\n"
    )
    own = build_agent(*split_spec("tuned:own.py:objective=other"), folder=tmp_path)
    assert (own.objective, own.args) == (None, {"objective": "other"})


@pytest.mark.slow
def test_the_command_line(cli):
    def rows(line):
        status, out, err = cli(f"{line} -e horizon=20 --runs 40 --json")
        assert status == 0, err
        return json.loads(out)["results"]

    tuned = "-a tuned:ucb1:tuning_runs=40 -a tuned:ucb1:tuning_runs=40,objective=regret"
    ranked = rows(f"compare BernoulliBandit-v0 {tuned} --rank-by simple_regret")
    assert {row["agent"][-6:]: row["tuned_for"] for row in ranked} == {
        "uns=40": SIMPLE,
        "regret": "regret",
    }
    tried = rows("tune BernoulliBandit-v0 -a ucb1 --objective simple_regret")
    assert {row["rank_by"] for row in tried} == {SIMPLE}
