"""What an assignment warns of, and what students can try."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from coursework import request_for
from helpers import GREEDY_FILE, ROOT, make

from agents import evaluate
from agents.grading.assignment import read_assignment
from agents.grading.exercises import ExerciseSet
from agents.grading.faults import Kind, Limits
from agents.grading.marking import play
from agents.specs import build_agent

PROBLEM = """
version = 2
runs = 5
seed = 3
{top}
[[problems]]
name = "P"
id = "{id}Bandit-v0"
args = {{ {args} }}
thresholds = [{{ regret = 1e6, points = 1 }}, {{ regret = 0.001, points = 2 }}]
"""
LEADER = """
import numpy as np
class Leader:
    def reset(self, problem, rng):
        self.n = problem.n_arms
    def allocate(self, observation, pulls):
        split = np.ones(self.n, int)
        split[observation[self.n : -1].argmax()] += pulls - self.n
        return split
    def update(self, arm, reward, pulls):
        pass
"""


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def request(source, **rules):
    return request_for(Path(), {"mine.py": source}, **rules)


def assignment(top="", id="Gaussian", args="n_arms = 3, horizon = 12"):
    Path("a.toml").write_text(PROBLEM.format(top=top, id=id, args=args))
    return read_assignment(Path("a.toml"))


@pytest.mark.slow
def test_the_adapter_example_plays_a_class_for_each_problem(cli):
    folder = ROOT / "examples/adapter"
    assert cli(f"grade {folder}/assignment.toml {folder}/submissions").status == 0
    row = pd.read_csv("grades/gradebook.csv", keep_default_na=False).iloc[0]
    assert (row["points"], row["advice"]) == (6, "")
    assert row["UCB: regret"] > 2 * row["Thompson sampling: regret"]


@pytest.mark.parametrize(
    ("source", "used"),
    [
        ("import agents\nclass Agent(agents.Thompson): pass", ("Thompson",)),
        ("import agents\nagent = agents.Pretrained()", ("Pretrained",)),
        (
            "from agents import UCB1\n"
            + GREEDY_FILE.replace("rng):", "rng):\n        UCB1().reset(problem, rng)"),
            ("UCB1",),
        ),
        (
            "import agents\nagents.evaluate(agents.UCB1(), 'BernoulliBandit-v0', runs=2, "
            "compiled=False)\nclass Agent(agents.IndexPolicy):\n"
            "    def index(self, arm, t, rng): return arm.mean",
            (),
        ),
    ],
)
@pytest.mark.slow
def test_a_built_in_agent_is_noticed_only_when_it_plays(source, used):
    env = make("BernoulliBandit-v0", horizon=12)
    findings = play(request(source), Limits.of(20), env, 2, 0).findings
    assert [each.message.split(".")[0].split()[-1] for each in findings] == list(used)


@pytest.mark.parametrize(
    ("top", "expected"),
    [("", (1, "ok", "built-in agent")), ("forbid_built_ins = true", (0, "built-in agent", ""))],
)
@pytest.mark.slow
def test_a_built_in_agent_is_flagged_or_forbidden(cli, top, expected):
    assignment(top)
    Path("in").mkdir()
    Path("in/a.py").write_text("import agents\nclass Agent(agents.Thompson): pass")
    assert "built-in agent" in cli("grade a.toml in --workers 1").out
    row = pd.read_csv("grades/gradebook.csv", keep_default_na=False).iloc[0]
    assert (row["points"], row["status"], row["advice"]) == expected


@pytest.mark.parametrize(
    ("id", "args", "arm"),
    [
        ("Bernoulli", "means = [0.1, 0.5, 0.9]", 2),
        ("Bernoulli", "instances = [[0.9, 0.1], [0.6, 0.4]]", 0),
        ("Drifting", "means = [0, 1]", 1),
        ("Bernoulli", "means = [0.1, 0.5, 0.9], shuffle = true", None),
        ("Bernoulli", "instances = [[0.9, 0.1], [0.4, 0.6]]", None),
        ("Drifting", "means = [0, 0]", None),
        ("CloseGaussian", "gap = 3", None),
        ("Gaussian", "", None),
    ],
)
def test_a_problem_that_one_arm_wins(id, args, arm):
    found = list(ExerciseSet(assignment(id=id, args=args), 0).one_arm_warnings())
    assert [f"arm {arm} " in each for each in found] == [True] * (arm is not None)


def test_the_teacher_is_warned_before_anything_is_played(cli, monkeypatch):
    def stop(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(ExerciseSet, "play_baselines", stop)
    assignment(args="means = [0, 1]")
    Path("in").mkdir()
    Path("in/a.py").touch()
    assert "warning: in the problem 'P', arm 1 is the best" in cli("grade a.toml in").err


@pytest.mark.parametrize("source", [LEADER, GREEDY_FILE], ids=["allocate", "act"])
@pytest.mark.slow
def test_split_batches_score_as_in_evaluate(source):
    env = make("BernoulliBandit-v0", n_arms=3, horizon=100, batches=5, split=True, delay=1)
    played = play(request(source), Limits.of(20), env, 6, 4)
    expected = evaluate(build_agent("mine.py", {}), env, runs=6, seed=4)
    assert played.result.regrets.tolist() == expected.regrets.tolist()


@pytest.mark.slow
def test_a_split_that_does_not_add_up():
    env = make("BernoulliBandit-v0", n_arms=3, horizon=100, batches=5, split=True)
    fault = play(request(LEADER.replace("pulls - self.n", "pulls")), Limits.of(20), env, 2, 0).fault
    assert fault.kind is Kind.SPLIT
    assert "which sum to 23. That was at step 1 of run 1." in fault.message


@pytest.mark.slow
def test_check_finds_a_problem_for_an_agent_that_only_splits(cli):
    request(LEADER.replace("np.ones(self.n, int)", "np.arange(self.n).clip(0, 1)").replace(
        "observation[self.n : -1].argmax()] += pulls - self.n", "1] += pulls - self.n + 1"
    ))  # fmt: skip
    status, out, _ = cli("check mine.py")
    assert (status, "split=True" in out, "never played arm 0." in out) == (1, True, True)


@pytest.mark.slow
def test_a_starter_assignment_from_the_teacher_to_the_student_and_back(cli):
    assert (cli("new-assignment hw").status, cli("new-assignment hw2").status) == (0, 0)
    assert "holds something else" in cli("new-assignment hw").err
    seed, other = (read_assignment(Path(each, "assignment.toml")).seed for each in ("hw", "hw2"))
    assert seed != other
    private, secret = Path("hw/assignment.toml"), 2**62 + 1  # so that the test repeats
    private.write_text(private.read_text().replace(f"{seed:_}", str(secret)))
    handout = Path("hw/handout/assignment.toml")
    handout.write_text(handout.read_text().replace("runs = 200", "runs = 4").replace("1000", "50"))
    student = shutil.copytree("hw/handout", Path("student"))
    tried = cli(f"check {student}/agent.py --assignment {student}/assignment.toml --seed 5")
    assert (tried.status, "of 8 points on seed 5" in tried.out) == (0, True)
    assert cli(f"check {student} --assignment hw/assignment.toml --seed 5") == tried
    Path("hw/submissions/ada.py").write_text(GREEDY_FILE)
    assert cli("grade hw/assignment.toml hw/submissions --workers 1")[::2] == (0, "")
    row = pd.read_csv("grades/gradebook.csv").iloc[0]
    assert (row["out_of"], row["status"]) == (10, "ok")
    agent, env = build_agent("hw/submissions/ada.py", {}), make("GaussianBandit-v0", horizon=50)
    expected = evaluate(agent, env, runs=4, seed=secret).mean
    assert row["Ten arms: regret"] == pytest.approx(expected)
