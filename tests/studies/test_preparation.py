"""Tuning and training in a study, at home and away."""

import warnings
from pathlib import Path

import numpy as np
import pytest
from helpers import GREEDY_FILE, make

from agents import UCB1, Tuned, evaluate, load_study, run_study
from agents.engine.tuning.search import Search
from agents.reports import write_report
from agents.specs import build_agent

ENVIRONMENTS = """
runs = 30
seed = 2
[[environments]]
name = "home"
id = "BernoulliBandit-v0"
args = { horizon = 40 }
[[environments]]
name = "away"
id = "BernoulliBandit-v0"
grid = { n_arms = [3, 5] }
"""
TUNED = """
[[agents]]
name = "each"
use = "tuned:ucb1:tuning_runs=200"
[[agents]]
name = "once"
use = "tuned:ucb1:tuning_runs=200"
on = "home"
[[agents]]
name = "own"
use = "mine.py"
tune = { start = [0, 1, 99] }
args = { tuning_runs = 60 }
only = ["home"]
"""
TRAINED = """
[[train]]
name = "rl"
on = "home"
only = ["away"]
seeds = [0]
settings = { steps = 500, copies = 16, batch_size = 64, evaluations = 1, selection_runs = 10 }
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(GREEDY_FILE)

    def run(agents):
        Path("study.toml").write_text(ENVIRONMENTS + agents)
        return run_study("study.toml", "out")

    return run


@pytest.mark.slow
def test_a_study_tunes_as_compare_does_and_on_names_where(run):
    study = run(TUNED)
    away = study["away (n_arms=3)"]
    expected = evaluate(
        Tuned(UCB1, runs=200), make("BernoulliBandit-v0", n_arms=3), runs=30, seed=2
    )
    assert np.array_equal(away["each"].regrets, expected.regrets)
    assert away["once"].preparation == study["home"]["each"].preparation != away["each"].preparation
    assert study["home"]["own"].preparation.values == {"start": 1}
    assert repr(load_study("out")) == repr(study)


@pytest.mark.slow
def test_tuning_is_kept_until_what_decides_it_changes(run, cli, monkeypatch):
    first, tuned, tune = repr(run(TUNED)), [], Search.run
    monkeypatch.setattr(Search, "run", lambda self, *rest: tuned.append(self) or tune(self, *rest))
    assert (repr(run(TUNED)), tuned) == (first, [])
    assert "To tune" not in cli("run study.toml --out out --dry-run").out
    Path("mine.py").write_text(GREEDY_FILE.replace("np.ones", "2 * np.ones"))
    assert cli("run study.toml --out out --dry-run").out.count("To tune: own on home") == 1
    with warnings.catch_warnings(action="ignore"):
        run(TUNED)
        run(TUNED.replace("99", "50"))
    assert len(tuned) == 2


EITHER = """
class Either:
    def __init__(self, aim): self.arm = int(aim == "earn")
    def reset(self, problem, rng): pass
    def act(self, observation): return self.arm
    def update(self, arm, reward, pulls): pass
    def recommend(self): return 1 - self.arm
"""
BOTH_RANKINGS = """
runs = 2
environments = [
  { name = "earn", id = "GaussianBandit-v0", args = { means = [0, 1], horizon = 3 } },
  { name = "learn", id = "GaussianBandit-v0", args = { means = [0, 1], horizon = 3 }, RANK },
]
agents = [
  { name = "each", USE }, { name = "once", USE, on = "earn" }, { USE, objective = "regret" },
]
""".replace("USE", 'use = \'tuned:either.py:aim=["learn","earn"],tuning_runs=2\'')


@pytest.mark.slow
def test_tuning_follows_each_ranking_and_is_not_kept_for_another(run):
    def aims(ranking):
        Path("study.toml").write_text(BOTH_RANKINGS.replace("RANK", f"rank_by = '{ranking}'"))
        run_study("study.toml", "out")
        return {
            label: [each.preparation.values["aim"] for each in comparison.values()]
            for label, comparison in load_study("out").items()
        }

    Path("either.py").write_text(EITHER)
    assert aims("regret") == {"earn": ["earn"] * 3, "learn": ["earn"] * 3}
    assert aims("simple_regret") == {"earn": ["earn"] * 3, "learn": ["learn", "learn", "earn"]}


@pytest.mark.slow
def test_training_on_one_environment_to_play_on_others(run):
    with pytest.warns(UserWarning, match="outside its training range") as caught:
        study = run(TRAINED)
    assert (list(study), len(caught)) == (["away (n_arms=3)", "away (n_arms=5)"], 2)
    assert len(list(Path("out/agents").iterdir())) == 1
    assert "horizon=40" in study["away (n_arms=3)"]["rl"].preparation.env


def test_a_trained_agents_refusal_comes_before_any_work(run):
    with pytest.raises(ValueError, match=r"rl on away \(n_arms=3\).*only play 5 arms"):
        run(TRAINED + 'algo = "recurrent-ppo"')
    assert not Path("out").exists()


@pytest.mark.slow
def test_warnings_and_costs_reach_every_form_of_the_report(run):
    with pytest.warns(UserWarning, match="outside its training range"):
        run('[[agents]]\nname = "ppo"\nuse = "ppo:weights=bernoulli"\n' + TUNED)
    folder = write_report("out", figure={"agents": ["own"], "title": False}).parent
    for name in ("index.html", "report.md", "tables.tex"):
        text = (folder / name).read_text("utf-8")
        assert "ppo is outside its training range at 2 of 3 points" in text
        assert "horizon is 40 (trained with 100)" in text
        assert "Greedy(start=1), tuned for regret on" in text
    assert (folder / "results.csv").read_text("utf-8").count("outside its training range") == 2
    assert len(list(folder.glob("figures/*"))) == 2  # own plays at one point


@pytest.mark.parametrize(
    ("agents", "message"),
    [
        (TUNED.replace('on = "home"', 'on = "hom"'), "Did you mean 'home'"),
        ('[[agents]]\nuse = "ucb1"\non = "home"', "not tuned"),
        ('[[agents]]\nuse = "ucb1"\nobjective = "regret"', "not tuned"),
        ('[[agents]]\nuse = "tuned:ucb1"\nobjective = "simple"', "unknown objective"),
        ('[[agents]]\nuse = "ucb1:c=1"\ntune = { c = [1, 2] }', "given twice"),
        ('[[agents]]\nuse = "ucb1"\ntune = { c = [1, -2] }', "c must be"),
        ('[[agents]]\nuse = "tuned:mine.py"', "no default grid"),
        ('[[agents]]\nuse = "tuned:minimax"', "does not suit"),
    ],
)
def test_mistakes(run, agents, message):
    with pytest.raises(ValueError, match=message):
        run(agents)
    assert not Path("out").exists()


META = """
class Meta:
    def fit_to(self, env, seed):
        n_arms = env.unwrapped.problem.n_arms
        if n_arms > 5:
            raise ValueError("too many arms")
        with open("log.txt", "a") as log:
            log.write(str(n_arms))
        return [Greedy(0.5), Greedy(np.random.default_rng(seed).random())]
"""
FITTED = """
[[agents]]
name = "each"
use = "mine.py"
only = ["away"]
[[agents]]
name = "once"
use = "mine.py"
on = "home"
"""


@pytest.mark.slow
def test_a_study_fits_a_users_agent_as_compare_does_and_keeps_it(run, cli, monkeypatch):
    monkeypatch.setenv("BANDIT_GYM_CACHE", "cache")
    Path("mine.py").write_text(GREEDY_FILE + META)
    study = run(FITTED)
    assert repr(run(FITTED)) == repr(load_study("out")) == repr(study)
    assert sorted(Path("log.txt").read_text()) == ["3", "5", "5"]
    assert ", 0 runs to play" in cli("run study.toml --out out --dry-run").out
    env = make("BernoulliBandit-v0", n_arms=3)
    expected = evaluate(build_agent("mine.py", {}), env, runs=30, seed=2)
    assert np.array_equal(study["away (n_arms=3)"]["each"].seed_regrets, expected.seed_regrets)
    assert "horizon=40" in study["away (n_arms=3)"]["once"].preparation.env
    Path("mine.py").write_text(GREEDY_FILE + META.replace("> 5", "> 4"))
    assert cli("run study.toml --out out --dry-run").out.count("To fit: ") == 3
    assert "too many arms" in cli("run study.toml --out out --workers 1").err
