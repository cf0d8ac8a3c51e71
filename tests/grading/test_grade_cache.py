"""When `grade` is stopped, its grades are kept and its submissions' processes end."""

import fcntl
import os
import py_compile
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import GREEDY_FILE, ROOT

from agents.files import fingerprint
from agents.files.writing import OutputFolder
from agents.grading import grading
from agents.grading.assignment import read_assignment
from agents.grading.exercises import ExerciseSet
from agents.grading.faults import Kind
from agents.grading.grade_cache import CACHE_FOLDER, GradeCache, decoded
from agents.grading.marking import Mark, Play, score
from agents.grading.submissions.gathering import find_submissions

ASSIGNMENT = """
version = 1
runs = 4
seed = 7
[[problems]]
name = "drawn"
id = "GaussianBandit-v0"
args = { n_arms = 2, horizon = 8, prior = "prior.py:means" }
thresholds = [{ baseline = "reference.py", points = 1 }]
"""
WITH_DATA = """
[[problems]]
name = "observed"
id = "EmpiricalBandit-v0"
args = { data = "rewards.csv", horizon = 8 }
thresholds = [{ baseline = "reference.py", points = 2 }]
"""
PRIOR = """
import pathlib, shift
def means(rng, n_arms):
    scale = float(pathlib.Path(__file__).with_name("scale.txt").read_text())
    return scale * rng.normal(size=n_arms)
"""
COURSE = {
    "course/a.toml": ASSIGNMENT,
    "course/reference.py": GREEDY_FILE,
    "course/prior.py": PRIOR,
    "course/shift.py": "SHIFT = 1",
    "course/scale.txt": "1",
    "course/rewards.csv": "arm,reward\nA,1\nA,3\nB,0\nB,1\n",
    "in/a/agent.py": GREEDY_FILE,
    "in/a/table.txt": "1",
}
GRADE = "grade course/a.toml in --workers 1"


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content)


@pytest.fixture(autouse=True)
def course(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(COURSE)


def prepared():
    assignment = read_assignment(Path("course/a.toml"))
    exercises = ExerciseSet(assignment, assignment.seed).play_baselines()
    kept = GradeCache(Path("grades"), assignment, exercises)
    return kept, exercises, find_submissions(Path("in"))[0][0]


def found():
    kept, _, submission = prepared()
    return kept.find(submission)


def keep_a_mark(meanwhile=lambda: None):
    """The reference's results stand in for the submission's, so that no process is needed."""
    write({"course/a.toml": ASSIGNMENT + WITH_DATA})
    kept, exercises, submission = prepared()
    assert kept.find(submission) is None
    meanwhile()
    attempts = [score(each, Play(each.baselines["reference.py"])) for each in exercises]
    kept.keep(Mark(submission, attempts, []))


def edit(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new, 1))


def results(folder):
    paths = [Path(folder, "gradebook.csv"), *Path(folder).glob("feedback/*")]
    return {path.name: path.read_bytes() for path in paths}


def test_data_is_found_beside_the_assignment():
    write({"course/a.toml": ASSIGNMENT + WITH_DATA, "rewards.csv": "arm,reward\nX,1\nY,2\n"})
    assert prepared()[1][1].env.unwrapped.arm_names == ("A", "B")


@pytest.mark.slow
def test_grading_goes_on_after_ctrl_c_and_after_a_failed_write(cli, monkeypatch):
    write({"in/b.py": "print('hello')\nraise ValueError('oops')", "in/c.py": ""})
    whole, played, mark = cli(f"{GRADE} --out whole"), [], grading.mark

    def interrupted_once(submission, *rest):
        played.append(submission.student.name)
        if played == ["a", "b", "c"]:
            raise KeyboardInterrupt
        return mark(submission, *rest)

    def full_disk(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(grading, "mark", interrupted_once)
    assert cli(GRADE).status == 130
    with monkeypatch.context() as patch:
        patch.setattr(OutputFolder, "replace", full_disk)
        failed = cli(GRADE)
    assert (failed.status, "2 of 3 grades" in failed.err) == (2, True)
    last = cli(GRADE)
    assert (last.status, "3 of 3 grades" in last.err, whole.err) == (0, True, "")
    assert played == ["a", "b", "c", "c"]
    assert len(results("whole")) == 4
    assert results("grades") == results("whole")
    assert [path.name for path in Path("grades", CACHE_FOLDER).iterdir()] == ["a.grade"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("in/a/agent.py", "5.0", "4.0"),
        ("in/a/table.txt", "1", "2"),
        ("course/a.toml", "seed = 7", "seed = 8"),
        ("course/a.toml", "seed = 7", "seed = 7\nlimits.cpu_seconds = 5"),
        ("course/a.toml", "seed = 7", "seed = 7\nagent_class = 'Greedy'"),
        ("course/a.toml", "seed = 7", "seed = 7\nagent_args = { start = 1 }"),
        ("course/a.toml", "seed = 7", "seed = 7\nadapter = 'reference.py'"),
        ("course/a.toml", "seed = 7", "seed = 7\nforbid_built_ins = true"),
        ("course/a.toml", "seed = 7", "seed = 7\nprovide = ['shift.py']"),
        ("course/a.toml", "points = 1", "points = 1, measure = 'reward'"),
        ("course/a.toml", "horizon = 8", "horizon = 9"),
        ("course/a.toml", 'name = "drawn"', 'name = "drawn"\nruns = 5'),
        ("course/prior.py", "import", "import os,"),
        ("course/shift.py", "1", "2"),
        ("course/scale.txt", "1", "2"),
        ("course/rewards.csv", "A,1\nA,3", "A,0\nA,4"),
        (f"grades/{CACHE_FOLDER}/a.grade", '"regrets": [', '"regrets": [1, '),
        (f"grades/{CACHE_FOLDER}/a.grade", "format 1", "format 2"),
        (f"grades/{CACHE_FOLDER}/a.grade", '"reads": null}', ""),
    ],
)
def test_a_stale_or_damaged_grade_is_not_used(name, old, new):
    keep_a_mark()
    assert found().points == 3
    edit(name, old, new)
    assert found() is None


@pytest.mark.slow
@pytest.mark.parametrize("name", ["python", "numpy", fingerprint.PACKAGE])
def test_a_grade_is_not_used_after_an_upgrade(monkeypatch, name):
    with monkeypatch.context() as earlier:
        earlier.setitem(fingerprint.versions(), name, "0.2.0")
        keep_a_mark()
        assert found()
    monkeypatch.setitem(fingerprint.versions(), name, "0.3.0")
    assert found() is None


def test_a_grade_is_not_used_after_any_package_is_installed(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    keep_a_mark()
    assert found()
    Path("plotting-1.0.dist-info").mkdir()
    assert found() is None


def test_a_submission_that_changes_while_it_plays_is_not_kept():
    keep_a_mark(meanwhile=lambda: edit("in/a/agent.py", "5.0", "4.0"))
    assert not Path("grades", CACHE_FOLDER).exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "change"),
    [
        ("float(open(F + '/c.txt').read())", {"c.txt": "2"}),
        ("os.path.exists(F + '/new.txt')", {"new.txt": ""}),
        ("os.listdir(F)", {"new.txt": ""}),
        ("sys.path.append(F); import outer", {"outer.py": "C = 2"}),
        ("os.system('true')", {}),
    ],
)
def test_a_grade_is_not_used_after_a_change_to_anything_that_the_submission_read(code, change):
    top = f"import os, sys\nF = {str(Path('shared').absolute())!r}\n{code}\n"
    write({"shared/c.txt": "1", "shared/outer.py": "C = 1", "in/a/agent.py": top + GREEDY_FILE})
    py_compile.compile("shared/outer.py")
    kept, exercises, submission = prepared()
    kept.find(submission)
    kept.keep(grading.mark(submission, read_assignment(Path("course/a.toml")), exercises))
    assert bool(found()) == bool(change)
    write({f"shared/{name}": content for name, content in change.items()})
    assert found() is None


@pytest.mark.slow
@pytest.mark.parametrize("reader", ["make", "adapter"])
def test_a_grade_is_not_used_after_a_change_to_a_file_that_the_teacher_s_code_read(reader):
    reads = "import pathlib\npathlib.Path(__file__).with_name('other.txt').read_text()\n"
    make = "import gymnasium\ndef env(**args): return gymnasium.make('GaussianBandit-v0', **args)"
    adapter = GREEDY_FILE.replace("start=5.0):", "kind, start=5.0):")
    write({"course/own.py": reads + make + adapter, "course/other.txt": "1"})
    id = 'id = "GaussianBandit-v0"'
    edit(
        "course/a.toml",
        id,
        'make = "own.py:env"' if reader == "make" else f'{id}\nadapter = "own.py"',
    )
    edit("course/own.py", "self.total[arm] += reward", "self.total[arm] += reward; self.act")
    kept, exercises, submission = prepared()
    kept.find(submission)
    kept.keep(grading.mark(submission, read_assignment(Path("course/a.toml")), exercises))
    assert found().status == "ok"
    write({"course/other.txt": "2"})
    assert found() is None


def test_new_thresholds_and_baselines_apply_to_a_kept_grade():
    keep_a_mark()
    edit("course/a.toml", "points = 2", "points = 5")
    assert found().points == 6
    edit("course/reference.py", "np.argmax(self.total / self.pulls)", "0")  # the data's best arm
    assert found().attempts[1].points == 0


def test_a_kept_grade_of_format_1():
    write({"course/a.toml": ASSIGNMENT + WITH_DATA})
    _, exercises, submission = prepared()
    content = (ROOT / "tests/fixtures/kept/format1.grade").read_bytes()
    assert decoded(content, "another key", submission, exercises) is None
    mark = decoded(content, "key", submission, exercises)
    played, crashed = (each.play for each in mark.attempts)
    assert played.result.regrets.tolist() == pytest.approx(
        [1.9909, 0.7098, 3.8716, 0.6007], abs=1e-4
    )
    assert played.result.regret_curve.mean[-1] == pytest.approx(played.result.mean)
    assert (crashed.fault.kind, crashed.output, len(crashed.fault.lines)) == (
        Kind.CRASH,
        "hello",
        1,
    )
    assert [fault.kind for fault in mark.advice] == [Kind.RANDOMNESS]


@pytest.mark.parametrize(("stop", "workers"), [(signal.SIGHUP, 2), (signal.SIGKILL, 1)])
@pytest.mark.slow
def test_a_looping_submission_and_what_it_started_end_with_grade(tmp_path, stop, workers):
    loop = f"""
import fcntl, subprocess
lock = open({str(tmp_path / "lock")!r}, "a")
fcntl.flock(lock, fcntl.LOCK_EX)
subprocess.Popen(["sh", "-c", "sleep 30; echo survived"], stdout=lock)
open({str(tmp_path / "started")!r}, "w").close()
sum(range(10**15))
"""
    write({"in/a/agent.py": loop, "in/b.py": ""})
    os.mkfifo("started")
    command = [sys.executable, "-m", "agents.cli", *GRADE.split()[:-1], str(workers)]
    env = os.environ | {"TMPDIR": str(tmp_path)}

    def hear_hang_up():
        signal.signal(signal.SIGHUP, signal.SIG_DFL)

    with subprocess.Popen(command, env=env, preexec_fn=hear_hang_up) as grade:
        Path("started").read_text()
        grade.send_signal(stop)
    with Path("lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # returns once every holder has ended
        assert lock.read() == ""
