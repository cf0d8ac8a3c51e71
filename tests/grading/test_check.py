"""`bandit-gym check`, with real processes."""

from pathlib import Path

import pytest
from helpers import GREEDY_FILE, ROOT

SAMPLES = ROOT / "examples/assignment/submissions"
SHORT = "--env BernoulliBandit-v0 -e n_arms=3,horizon=40"
CHOICE = "return int(np.argmax(self.total / self.pulls))"

OBSERVER = """
class Observer:
    def reset(self, problem, rng):
        self.n, self.horizon = problem.n_arms, problem.horizon
    def act(self, seen):
        return (seen[self.n : -1] + (seen[: self.n] * self.horizon + 0.01) ** -0.5).argmax()
    def update(self, *ignored):
        pass
"""
UNIFORM = """
import numpy as np
class Uniform:
    def reset(self, problem, rng):
        self.n, self.child = problem.n_arms, np.random.default_rng(rng.integers(2**32))
    def act(self, observation):
        return self.child.integers(self.n)
    def update(self, a, r, n):
        pass
"""
CORRECT = {
    "optimist": GREEDY_FILE,
    "example": (ROOT / "examples/own_agent.py").read_text(),
    "observer": OBSERVER,
    "uniform": UNIFORM,
    "built-in": "from agents import Thompson\nclass Mine(Thompson): pass",
}


def drawing(top="", init="pass", reset="pass", act="0"):
    """An agent that takes the arms in turn, and skips some by the number that `act` draws."""
    return f"""import random, numpy as np
{top}
class Drawing:
    def __init__(self):
        {init}
    def reset(self, problem, rng):
        self.n, self.arm = problem.n_arms, 0
        {reset}
    def act(self, seen):
        self.arm += 1 + int({act} > 0.5)
        return self.arm % self.n
    def update(self, arm, reward, pulls):
        pass
"""


def checked(cli, source, options=SHORT):
    Path("mine.py").write_text(source)
    status, out, _ = cli(f"check mine.py {options}")
    headings = [line for line in out.splitlines()[1:] if line[:1].isalpha()]
    assert status == bool(headings)
    return headings, " ".join(out.split())


@pytest.mark.parametrize("name", CORRECT)
@pytest.mark.slow
def test_a_correct_agent_is_not_accused(cli, name):
    headings, text = checked(cli, CORRECT[name], "")
    assert headings == []
    assert "no problems found" in text


@pytest.mark.parametrize(
    ("name", "heading", "words"),
    [
        ("no_update", "Missing method", "def update(self, arm, reward, pulls)"),
        ("invalid_arm", "Invalid arm", "act returned 3 at step"),
        ("keeps_state", "State survives reset", "not in __init__"),
        (
            "ignores_seed",
            "Randomness ignores the seed",
            "uses NumPy's global generator, which does not start",
        ),
        ("skips_an_arm", "Arm never tried", "never played arm 2."),
        ("ignores_batches", "Batches ignored", "reward / pulls"),
        ("crashes", "Crash", "division by zero mine.py, line 10, in act: means ="),
    ],
)
@pytest.mark.slow
def test_each_sample_has_its_own_fault_and_no_other(cli, name, heading, words):
    headings, text = checked(cli, (SAMPLES / f"{name}.py").read_text())
    assert headings == [heading]
    assert words in text


@pytest.mark.parametrize(
    ("old", "new", "heading", "words"),
    [
        ("observation):", "observation)", "Syntax error", "mine.py, line 9: def act"),
        ("reward, pulls)", "reward)", "Wrong signature", "update has the wrong arguments"),
        ("arm, reward,", "reward, arm,", "Wrong signature", "update has the wrong arguments"),
        ("start=5.0", "start", "Wrong signature", "Greedy(), with no arguments"),
        ("def update", "def updat", "Missing method", "Rename updat"),
        ("return int", "int", "Invalid arm", "returned None at step 1 of run 1"),
        ("+= reward", "+= [0, 1][int(reward)]", "Crash", "once steps were batches"),
    ],
)
@pytest.mark.slow
def test_a_slip_is_named(cli, old, new, heading, words):
    headings, text = checked(cli, GREEDY_FILE.replace(old, new))
    assert headings == [heading]
    assert words in text


@pytest.mark.parametrize(
    ("where", "words"),
    [
        ({"top": "G = np.random.default_rng(1)", "act": "G.random()"}, "(the global G)"),
        ({"init": "self.g = np.random.default_rng()", "act": "0 * self.g.random()"}, "not start"),
        ({"init": "self.g = [np.random.Generator(np.random.PCG64(1))]",
          "act": "self.g[0].random()"}, "(self.g[0])"),
        ({"reset": "self.g = np.random.default_rng()", "act": "self.g.random()"}, "not start"),
        ({"act": "np.random.default_rng().random()"}, "or the clock"),
        ({"init": "self.x = np.random.rand(99)", "act": "self.x[self.arm % 99]"}, "in __init__"),
        ({"act": "random.random()"}, "the random module, which does not start"),
        ({"reset": "self.g = np.random.default_rng(7)", "act": "self.g.beta(1 + seen[3], 1)"},
         "a generator of its own (self.g), which is seeded alike"),
        ({"reset": "np.random.seed(0)", "act": "np.random.rand()"}, "NumPy's global generator"),
        ({"reset": "random.seed(0); self.x = random.random()", "act": "self.x"}, "random module"),
        ({"reset": "self.g = np.random.RandomState(42)", "act": "self.g.rand()"}, "seeded alike"),
        ({"reset": "self.g = random.Random(42)", "act": "self.g.random()"}, "seeded alike"),
    ],
)  # fmt: skip
@pytest.mark.slow
def test_a_generator_that_does_not_come_from_rng(cli, where, words):
    headings, text = checked(cli, drawing(**where))
    assert headings == ["Randomness ignores the seed"]
    assert words in text


@pytest.mark.slow
def test_generators_that_come_from_rng_or_lie_idle_are_not_accused(cli):
    source = drawing(
        top="IDLE = np.random.default_rng(0)",
        init="self.rng, self.python = np.random.default_rng(), random.Random()",
        reset="self.rng = np.random.default_rng(rng); "
        "self.child, seed = rng.spawn(1)[0], int(rng.integers(2**32)); "
        "np.random.seed(seed); self.python.seed(seed)",
        act="self.rng.random() * self.child.random() * np.random.rand() * self.python.random() "
        "* np.random.RandomState(self.rng.integers(2**32)).rand()",
    )
    assert checked(cli, source)[0] == []


@pytest.mark.slow
def test_an_agent_is_told_of_both_np_random_and_its_state(cli):
    source = drawing(
        init="self.seen = []",
        reset="self.seen.append(0)",
        act="np.random.rand() * len(self.seen) / 3",
    )
    assert checked(cli, source)[0] == ["Randomness ignores the seed", "State survives reset"]


@pytest.mark.slow
def test_a_loop_that_catches_everything_is_stopped_and_located(cli):
    loop = "while True:\n            try: sum(range(9999))\n            except BaseException: pass"
    headings, text = checked(cli, GREEDY_FILE.replace(CHOICE, loop), "--cpu-seconds 0.2")
    assert headings == ["Time limit"]
    assert ", in act: " in text


@pytest.mark.slow
def test_a_built_in_agent_that_refuses_a_problem_gets_another(cli):
    source = """
from agents import UCB1
from agents.policies.index_policy import require_family
class Mine(UCB1):
    def reset(self, problem, rng):
        super().reset(problem, rng)
        require_family(self, "gaussian")
"""
    assert "no problems found on GaussianBandit-v0" in checked(cli, source, "")[1]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("absent.py", "there is no agent file absent.py"),
        ("mine.pdf", "not a .py file"),
        ("mine.py --seed 3", "a seed needs an assignment"),
        ("mine.py --assignment a.toml --cpu-seconds 3", "sets its own problems and limits"),
        ("mine.py -e n_arms=3", "--env-arg needs --env"),
        ("mine.py --cpu-seconds 0", "cpu_seconds must be"),
    ],
)
def test_bad_arguments(cli, arguments, words):
    Path("mine.py").touch()
    Path("mine.pdf").touch()
    status, _, err = cli(f"check {arguments}")
    assert (status, err.count("\n")) == (2, 1)
    assert words in err
