import threading
from contextlib import nullcontext
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from helpers import GREEDY_FILE, make

from agents import compare, evaluate, load_study

COINS = "BernoulliBandit-v0"
MANY_FILE = """
import numpy as np

class ManyGreedy:
    def reset_many(self, problem, runs, rng):
        self.rows = np.arange(runs)
        self.total = np.full((runs, problem.n_arms), 5.0)
        self.pulls = np.ones((runs, problem.n_arms))
    def act_many(self, observations):
        return np.argmax(self.total / self.pulls, axis=1)
    def update_many(self, arms, rewards, pulls):
        self.total[self.rows, arms] += rewards
        self.pulls[self.rows, arms] += pulls
"""
exec(GREEDY_FILE + MANY_FILE, scope := {"__name__": "mine"})
Greedy, ManyGreedy = scope["Greedy"], scope["ManyGreedy"]


@pytest.mark.parametrize("wrap", [lambda env: env, gym.Wrapper], ids=["plain", "wrapped"])
def test_it_meets_the_same_instances_as_an_agent_of_one_run(wrap):
    env = wrap(make("GaussianBandit-v0", variance=1e-20, horizon=70, batch_size=3))
    agent = ManyGreedy()
    both = compare([agent, Greedy()], env, runs=20)
    assert both["ManyGreedy"].regrets.tolist() == both["Greedy"].regrets.tolist()
    assert vars(agent) == {}


@pytest.mark.slow
def test_runs_depend_on_neither_workers_nor_their_number():
    env = make(COINS, horizon=20)
    few, many = (
        evaluate(ManyGreedy(), env, runs=7),
        evaluate(ManyGreedy(), env, runs=1500, workers=2),
    )
    assert few.regrets.tolist() == many.regrets[:7].tolist()


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (None, "must return 1000 integers, an arm for each run; got None"),
        (np.zeros(1000), r"got float64 of shape \(1000,\)"),
        (np.zeros((1000, 1), int), r"of shape \(1000, 1\)"),
        (np.full(1000, -1), "from 0 to 4; got -1"),
        (np.full(1000, 5), "from 0 to 4; got 5"),
    ],
)
def test_a_wrong_answer_is_named(answer, words):
    class Wrong(ManyGreedy):
        def act_many(self, observations):
            return answer

    with pytest.raises((TypeError, ValueError), match=rf"Wrong\.act_many .*{words}"):
        evaluate(Wrong(), COINS)


@pytest.mark.parametrize("fails", [None, "reset", "step"])
def test_every_copy_of_the_environment_is_closed(fails):
    closed = []

    class Noting(gym.Wrapper):
        def close(self):
            closed.append(self)

    env = Noting(make(COINS, horizon=2))
    if fails:
        setattr(Noting, fails, lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError) if fails else nullcontext():
        evaluate(ManyGreedy(), env, runs=3)
    assert env not in closed
    assert len(set(map(id, closed))) == 4  # each run's, and one that tries the rewards


def test_what_cannot_be_copied_is_named():
    agent = ManyGreedy()
    agent.guard = threading.Lock()
    with pytest.raises(TypeError, match=r"ManyGreedy\.guard is a lock"):
        evaluate(agent, COINS)


def test_a_missing_method_is_named():
    with pytest.raises(TypeError, match="Half lacks update_many"):
        evaluate(type("Half", (), {"reset_many": print, "act_many": print})(), COINS)


@pytest.mark.slow
def test_from_a_file_in_every_command(cli):
    Path("many.py").write_text(MANY_FILE)
    Path("study.toml").write_text(
        f'runs = 9\nenvironments = [{{id = "{COINS}"}}]\nagents = [{{use = "many.py"}}]'
    )
    Path("data.csv").write_text("arm,reward\nA,0\nB,1\n")
    assert cli("run study.toml --out out").status == 0
    assert load_study("out")[COINS]["many.py"].mean == evaluate(ManyGreedy(), COINS, runs=9).mean
    assert "no problems found" in cli("check many.py").out
    assert "step 100" in cli(f"watch {COINS} -a many.py").out
    assert "Next batch: B" in cli("advise data.csv -a many.py").out
    Path("many.py").write_text(MANY_FILE.replace("+= rewards", "+= reward"))
    for command in (f"compare {COINS}", f"watch {COINS}"):
        status, _, err = cli(f"{command} -a many.py")
        assert (status, "in update_many" in err) == (1, True)
