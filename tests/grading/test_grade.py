"""`bandit-gym grade`, with real processes."""

import fcntl
import hashlib
import sys
from pathlib import Path

import numpy as np
import pytest
from coursework import LIMITS, request_for, rows_in, write
from helpers import GREEDY_FILE, ROOT, make

from agents import UCB1, evaluate
from agents.cli import run
from agents.grading.assignment import read_assignment
from agents.grading.exercises import ExerciseSet
from agents.grading.faults import FaultError, Kind, Limits
from agents.grading.process import StudentProcess
from agents.grading.proxy import AgentProxy
from agents.grading.submissions.gathering import find_submissions
from agents.specs import build_agent

SAMPLE = ROOT / "examples/assignment"
SEED = 918273645546372819
ASSIGNMENT = f"""
version = 1
runs = 20
seed = {SEED}
[limits]
cpu_seconds = 1
output_mb = 1
[[problems]]
name = "P"
id = "GaussianBandit-v0"
args = {{ n_arms = 3, horizon = 100, batch_size = 2 }}
thresholds = [
    {{ baseline = "random", ratio = 0.5, points = 2 }},
    {{ baseline = "reference.py", name = "reference", points = 1.5 }},
    {{ baseline = "reference.py", name = "reference", ratio = 0.99, points = 4 }},
]
"""
MARKUP = "=1+1 <img src=x>"


def acting(line):
    return GREEDY_FILE.replace("observation):", f"observation):\n        {line}")


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("course")
    write(folder, {"a.toml": ASSIGNMENT, "reference.py": GREEDY_FILE})
    files = {
        "good one.py": "\ufeff" + GREEDY_FILE.replace("\n", "\r\n"),
        "folder/src/agent.py": "import colorsys, helper\n" + acting("return helper.ARM"),
        "folder/src/helper.py": "ARM = 0",
        "folder/__MACOSX/src/agent.py": "def act",
        "colorsys.py": "raise ImportError('shadowed')",
        f"{MARKUP}.py": acting("print('<b>'); raise ValueError('<script>\\x1b\\udcff')"),
        "essay/answer.pdf": "",
        "report.pdf": "",
        ".DS_Store": "",
    }
    for name in ("loops.py", "exits.py", "prints_forever.py"):
        files[name] = (SAMPLE / "submissions" / name).read_text()
    write(folder / "in", files)
    a, source, out = (str(folder / name) for name in ("a.toml", "in", "out"))
    assert run(["grade", a, source, "--out", out, "--workers", "2"]) == 0
    rows = {row["submission"]: row for row in rows_in(Path(out, "gradebook.csv"))}
    for row in rows.values():
        row["page"] = row["feedback"] and Path(out, row["feedback"]).read_text("utf-8")
    return folder, rows


@pytest.mark.slow
def test_a_submission_scores_as_it_does_in_evaluate(graded):
    folder, rows = graded
    env = make("GaussianBandit-v0", n_arms=3, horizon=100, batch_size=2)
    agent = build_agent("reference.py", {}, folder=folder)
    good = rows["good one.py"]
    assert float(good["P: regret"]) == evaluate(agent, env, runs=20, seed=SEED).mean
    assert (good["points"], good["out_of"], good["advice"]) == ("3.5", "7.5", "")
    assert "3.5 of 7.5 points" in good["page"]


@pytest.mark.slow
def test_each_entry_has_a_row_and_a_fault_costs_only_its_own_marks(graded):
    rows = graded[1]
    assert {name: (row["status"], row["points"]) for name, row in rows.items()} == {
        "good one.py": ("ok", "3.5"),
        "folder": ("ok", "0"),
        "colorsys.py": ("crash", "0"),
        f"'{MARKUP}.py": ("crash", "0"),
        "loops.py": ("time limit", "0"),
        "exits.py": ("early exit", "0"),
        "prints_forever.py": ("output limit", "0"),
        "essay": ("no agent", "0"),
        "report.pdf": ("skipped", ""),
        ".DS_Store": ("skipped", ""),
    }
    assert "1 s of processor time" in rows["loops.py"]["page"]
    assert "exits.py, line 16, in update: sys.exit()" in rows["exits.py"]["page"]
    assert "It holds: answer.pdf" in rows["essay"]["page"]
    assert "never played arms 1, 2" in rows["folder"]["page"]
    assert "Still deciding" in rows["prints_forever.py"]["page"]
    assert len(rows["prints_forever.py"]["page"]) < 10_000


@pytest.mark.slow
def test_names_messages_and_output_stay_text(graded):
    page = graded[1][f"'{MARKUP}.py"]["page"]
    for tag in ("img src=x", "script", "b"):
        assert f"<{tag}>" not in page
        assert f"&lt;{tag}&gt;" in page
    assert "\x1b" not in page


@pytest.mark.slow
def test_a_page_holds_neither_the_seed_nor_other_students(graded):
    folder, rows = graded
    page = rows["good one.py"]["page"]
    assert [word for word in (str(SEED), "loops", "colorsys", str(folder)) if word in page] == []


def played(tmp_path, source, limits=LIMITS):
    with StudentProcess(request_for(tmp_path, {"mine.py": source}), limits) as process:
        agent = AgentProxy(process, SEED)
        agent.load()
        evaluate(agent, make("BernoulliBandit-v0", horizon=2), runs=2, seed=SEED)
        agent.finish()
        return process.output


@pytest.mark.slow
def test_the_process_holds_no_environment_and_only_hashed_seeds(tmp_path, monkeypatch):
    monkeypatch.setenv("COURSE_SEED", str(SEED))
    source = """
import gc, os, sys
from bandit_gym.problems.setting import Instances, Setting
from bandit_gym.envs.single import BanditEnv
class Looks:
    def reset(self, problem, rng):
        held = sum(isinstance(each, (BanditEnv, Instances, Setting)) for each in gc.get_objects())
        print(held, "COURSE_SEED" in os.environ, rng.bit_generator.seed_seq.entropy)
    def act(self, observation): return 0
    def update(self, arm, reward, pulls): pass
"""
    digests = [hashlib.sha256(f"bandit-gym agent {SEED} {i}".encode()).digest() for i in (0, 1)]
    expected = [f"0 False {int.from_bytes(digest)}" for digest in digests]
    assert played(tmp_path, source).splitlines() == expected


@pytest.mark.parametrize(
    ("line", "limits", "kind", "words"),
    [
        ("import time; time.sleep(99)", Limits.of(20, 0.3), Kind.TIME, "on the clock"),
        ("sum(range(10**15))", Limits.of(0.1), Kind.TIME, "processor time"),
        ("import os; os._exit(0)", LIMITS, Kind.EXIT, "status 0"),
        ("import os; os.abort()", LIMITS, Kind.CRASH, "Abort"),
        ("input()", LIMITS, Kind.CRASH, "nobody is there"),
        pytest.param(
            "hoard = [bytes(999 + i % 2) for i in range(10**6)]",
            Limits.of(20, memory_mb=256),
            Kind.MEMORY,
            "256 MB",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="a limit of Linux"),
        ),
    ],
)
@pytest.mark.slow
def test_how_a_process_can_end(tmp_path, line, limits, kind, words):
    with pytest.raises(FaultError, match=words) as caught:
        played(tmp_path, acting(line), limits)
    assert caught.value.fault.kind == kind


@pytest.mark.slow
def test_what_a_submission_started_ends_with_it(tmp_path):
    start = f"""
import fcntl, subprocess
lock = open({str(tmp_path / "lock")!r}, "w")
fcntl.flock(lock, fcntl.LOCK_EX)
subprocess.Popen(["sh", "-c", "sleep 20; echo survived"], stdout=lock)
"""
    played(tmp_path, start + GREEDY_FILE)
    with (tmp_path / "lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # returns once every holder has ended
        assert lock.read() == ""


@pytest.mark.slow
def test_an_observation_larger_than_the_pipe_arrives_whole(tmp_path):
    request = request_for(tmp_path, {"mine.py": acting("return int(observation[-1])")})
    with StudentProcess(request, LIMITS) as process:
        agent = AgentProxy(process, 0)
        agent.load()
        agent.renew()
        agent.reset(make("BernoulliBandit-v0", n_arms=10_000).unwrapped.problem)
        assert agent.act(np.arange(20_001) / 4) == 5000


def test_page_names_are_distinct_and_safe(tmp_path):
    names = ["a b.py", "a_b.py", "A-B/x.py", "a b/x.py", "?.py", "!.py", "x" * 250 + ".py", "c.PY"]
    write(tmp_path, dict.fromkeys(names, ""))
    pages = [each.page for each in find_submissions(tmp_path)[0]]
    assert len({page.lower() for page in pages}) == len(names)
    assert "c.html" in pages
    assert max(map(len, pages)) < 80


@pytest.mark.parametrize(
    ("old", "new", "arguments", "words"),
    [
        ("version = 1", "version = 3", "in", "has format 3"),
        (f"seed = {SEED}", "", "in", "has no seed"),
        ("runs = 20", "handout = 'a.toml'", "in", "takes no seed"),
        ("runs = 20", "handout = 'b.toml'", "in", "there is no assignment file b.toml"),
        ("runs = 20", "adapter = 'absent.py'", "in", "there is no adapter file"),
        ("runs = 20", "adapter = 'in/a.py'", "in", "a.py has no class with the methods"),
        ("ratio = 0.5", "regret = 5", "in", "either a baseline or a regret"),
        ('baseline = "random"', "regret = 5", "in", "ratio goes with a baseline"),
        ("version = 1", "", "in", "in version: Field required"),
        ("ratio = 0.5", "ration = 0.5", "in", "Did you mean 'ratio'?"),
        ("points = 2", "points = nan", "in", "thresholds #1 points"),
        ("runs = 20", "runs = 100_001", "in", "100000"),
        ("horizon = 100", "horizon = 20_000_000", "in", "past the limit of 100,000,000"),
        ("n_arms", "narms", "in", "in problems #1: GaussianBandit-v0 has no argument 'narms'"),
        ('"random"', '"randum"', "in", "Did you mean 'random'?"),
        ('"random"', '"bather"', "in", "does not suit"),
        ("", "", "in --site mooodle", "Did you mean 'moodle'?"),
        ("", "", "in --roster a.toml", "has the columns of neither"),
        ("", "", "absent", "no folder of submissions"),
        ("", "", "notes", "holds no .py file"),
        ("", "", "in --out notes", "notes holds something else (keep.txt)"),
        ("", "", "in --out in/grades", "inside the folder of submissions"),
    ],
)
def test_bad_input_stops_before_any_work(cli, monkeypatch, old, new, arguments, words):
    monkeypatch.setattr(ExerciseSet, "play_baselines", lambda _: pytest.fail("the work began"))
    files = {"reference.py": GREEDY_FILE, "in/a.py": "", "notes/keep.txt": ""}
    write(Path(), {"a.toml": ASSIGNMENT.replace(old, new), **files})
    status, _, err = cli(f"grade a.toml {arguments}")
    assert (status, err.count("\n")) == (2, 1)
    assert words in err


@pytest.mark.slow
def test_the_sample_baselines_are_those_of_evaluate():
    assignment = read_assignment(SAMPLE / "assignment.toml")
    assignment = assignment.model_copy(update={"problems": assignment.problems[1:]})
    (exercise,) = ExerciseSet(assignment, assignment.seed).play_baselines()
    expected = evaluate(UCB1(), exercise.env, runs=200, seed=assignment.seed)
    assert exercise.baselines["ucb1"].regrets.tolist() == expected.regrets.tolist()
