"""Which of a submission's classes and instances plays, and when that is unclear."""

import sys

import pytest
from coursework import played, request_for
from helpers import GREEDY_FILE, ROOT, make, problem

from agents import evaluate
from agents.grading.faults import FaultError, Kind
from agents.grading.worker.choice import AgentChoice
from agents.grading.worker.program import Program
from agents.specs import find_class

NEEDY = GREEDY_FILE.replace("start=5.0", "start")
OTHER = GREEDY_FILE.replace("Greedy", "Other").replace("5.0", "6.0")
TWO = GREEDY_FILE + OTHER
GLOBAL = GREEDY_FILE.replace("= start", "= C")
SWEEP = "for start in (1, 2):\n    agent = Greedy(start)\n"
CHILD = "class Child(Greedy):\n    def __init__(self):\n        self.start = 9\n"
ABSTRACT = GREEDY_FILE.replace("return int(np.argmax(self.total / self.pulls))", "self.pick()")
ADAPTER = ROOT / "examples/adapter/adapter.py"
UNCLEAR = [Kind.UNCLEAR_AGENT]


@pytest.fixture
def choose(tmp_path, monkeypatch):
    """Load a script in this process, and leave none of its modules behind."""
    monkeypatch.setattr(sys, "path", list(sys.path))

    def choice_in(source, others=(), **rules):
        request = request_for(tmp_path, {"mine.py": source, **dict(others)}, **rules)
        program = Program(request)
        program.run_script()
        choice = AgentChoice(program, request, request.adapter and find_class(ADAPTER, None))
        choice.doubt_other_classes(problem())
        return choice

    yield choice_in
    for name in ("_submission", "beside"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    ("source", "rules", "start", "kinds"),
    [
        (GREEDY_FILE + "bad = Greedy(20)", {}, 5, [Kind.UNPLAYED]),
        (GREEDY_FILE + "trial = Greedy()", {}, 5, []),
        (GREEDY_FILE + "agent = Greedy(20)", {}, 20, []),
        (NEEDY + "best = also = Greedy(20)", {}, 20, []),
        (NEEDY + "agent = Greedy(20)\nother = Greedy(1)", {}, 20, []),
        (NEEDY + "a, b = Greedy(1), Greedy(2)", {"name": "b"}, 2, []),
        (NEEDY + "agent = Greedy(20)", {"arguments": {"start": 3}}, 3, []),
        (TWO + "agent = Other(20)", {}, 20, []),
        (TWO + "agent = Other(20)", {"name": "Greedy"}, 5, []),
        (GREEDY_FILE + SWEEP, {}, 5, UNCLEAR),
        (GREEDY_FILE + "agent = Greedy(7)\n" + SWEEP * 2, {}, 7, UNCLEAR),
        (GREEDY_FILE + SWEEP + "agent = Greedy(7)", {}, 7, []),
        (GREEDY_FILE + "agent = Greedy()\nfor c in (1, 2): agent.start = c", {}, 2, UNCLEAR),
        (GLOBAL + "for C in (1, 2): pass", {}, 2, UNCLEAR),
        (GLOBAL + "for C in (1, 2): pass\nC = 3\nfor start in (1, 2): pass", {}, 3, []),
        (NEEDY + SWEEP, {}, 2, UNCLEAR),
        (GREEDY_FILE + "agent = Greedy()" + GREEDY_FILE.replace("5.0", "8"), {}, 8, UNCLEAR),
        (GREEDY_FILE + "agent = Greedy()" + OTHER, {}, 5, UNCLEAR),
        (GREEDY_FILE + CHILD, {}, 9, UNCLEAR),
        (NEEDY + CHILD, {}, 9, UNCLEAR),
        (ABSTRACT + CHILD, {}, 9, []),
        ("import typing" + OTHER.replace("r:", "r(typing.Protocol):") + GREEDY_FILE, {}, 5, []),
    ],
    ids=range(22),
)
def test_which_agent_plays(choose, source, rules, start, kinds):
    choice = choose(source, **rules)
    assert (choice.fresh_agent(0).start, [each.kind for each in choice.findings]) == (start, kinds)
    assert choice.fresh_agent(0) is not choice.fresh_agent(0)


@pytest.mark.parametrize(
    ("source", "is_named", "start", "kinds"),
    [
        ("from beside import Other", True, 6, []),
        ("import beside" + GREEDY_FILE, True, 5, []),
        ("import beside" + GREEDY_FILE, False, 5, UNCLEAR),
    ],
)
def test_an_agent_in_an_imported_module(choose, source, is_named, start, kinds):
    choice = choose(source, {"beside.py": OTHER}, is_named=is_named)
    assert (choice.agent.start, [each.kind for each in choice.findings]) == (start, kinds)


@pytest.mark.parametrize(
    ("source", "rules", "kind", "words"),
    [
        (NEEDY, {}, Kind.SIGNATURE, r"write `agent = Greedy\(...\)`"),
        (NEEDY + "a, b = Greedy(1), Greedy(2)", {}, Kind.UNCLEAR_AGENT, "any of a, b. Call one"),
        (NEEDY, {"arguments": {"c": 2}}, Kind.SIGNATURE, r"makes your agent as Greedy\(c=2\)"),
        (TWO + "trial = Other()", {}, Kind.UNCLEAR_AGENT, "several agents"),
        (TWO, {"name": "Othre"}, Kind.NO_AGENT, "Did you mean 'Other'"),
        ("class A: pass", {"adapter": ADAPTER}, Kind.NO_AGENT, "the course asks"),
    ],
    ids=range(6),
)
def test_an_agent_that_cannot_be_made(choose, source, rules, kind, words):
    with pytest.raises(FaultError, match=words) as caught:
        choose(source, **rules)
    assert caught.value.fault.kind is kind


def test_an_adapter_finds_the_class_by_the_methods_that_it_calls(choose):
    source = """
class Helper:
    def mean(self): pass
class Mine:
    def __init__(self, arms, horizon, arm): self.arm = arm
    def give_pull(self): return self.arm
    def get_reward(self, arm, reward): pass
"""
    agent = choose(source, adapter=ADAPTER, arguments={"arm": 1}).fresh_agent(0)
    assert evaluate(agent, make("BernoulliBandit-v0", means=[0, 1]), runs=2).mean == 0
    choice = choose(source + "class Trial(Mine): pass", adapter=ADAPTER, arguments={"arm": 1})
    assert choice.findings[0].message.startswith("Trial played, but Mine can play too.")


def test_the_agent_is_described_with_its_constants(choose):
    source = GREEDY_FILE.replace("self.total / self.pulls", "self.total / self.pulls + bonus()")
    source += "    decay = 0.5\nCONFIG = {'c': 2}\nUNUSED = 1\ndef bonus(): return CONFIG['c']"
    assert choose(source).what == "Greedy() with decay = 0.5, start = 5.0, CONFIG = {'c': 2}"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "files"),
    [
        ("from agents import START", {"agents.py": "START = 7"}),
        ("from agents.rl import START", {"agents/__init__.py": "", "agents/rl.py": "START = 7"}),
        ("from agents import IndexPolicy, rl\nSTART = rl.START", {"agents/rl.py": "START = 7"}),
    ],
)
def test_a_student_s_own_agents_is_imported_in_place_of_ours(tmp_path, first, files):
    play = played(tmp_path, {"main.py": first + GREEDY_FILE.replace("5.0", "START"), **files})
    assert (play.fault, play.agent) == (None, "Greedy() with start = 7")


@pytest.mark.slow
def test_the_agent_s_own_file_may_be_called_agents_and_import_ours(tmp_path):
    assert played(tmp_path, {"agents.py": "from agents import UCB1" + GREEDY_FILE}).fault is None


@pytest.mark.slow
def test_an_agent_in_a_package_imports_the_rest_of_it(tmp_path):
    source = "from .a import A\nfrom agents.b import B" + GREEDY_FILE.replace("5.0", "A + B")
    files = {"agents/ucb.py": source, "agents/a.py": "A = 1", "agents/b.py": "B = 2"}
    play = played(tmp_path, files | {"agents/__init__.py": "from .ucb import *"}, is_named=False)
    assert (play.agent, play.findings) == ("Greedy() with start = 3", ())
