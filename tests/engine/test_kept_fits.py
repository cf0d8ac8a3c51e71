"""Fitted agents are kept, and serve only where a new fit would give the same."""

import subprocess
import sys
import threading
from pathlib import Path

import gymnasium as gym
import pytest
from helpers import GREEDY_FILE, FixedArm, make

from agents import UCB1, Tuned, benchmark
from agents.engine.entries import Entry, fit_entries
from agents.engine.fitting import kept
from agents.engine.fitting.fit import Fit
from agents.files import fingerprint
from agents.specs import build_agent

FILES = {
    "mine.py": GREEDY_FILE
    + """
import early
OFFSET = 0.0

class Meta:
    def __init__(self, start=1.0): self.start = start
    def fit_to(self, env, seed):
        import late
        with open("log.txt", "a") as log:
            log.write("fitted")
        with open("start.txt") as file:
            return Greedy(self.start + OFFSET + early.bonus() + late.BONUS + float(file.read()))
""",
    "early.py": "def bonus(): return 0.0",
    "late.py": "BONUS = 0.0",
    "start.txt": "0.0",
}


@pytest.fixture(autouse=True)
def fits(tmp_path, monkeypatch):
    """Return the list of the fits that have been made."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BANDIT_GYM_CACHE", str(tmp_path))
    for name, text in FILES.items():
        Path(name).write_text(text)
    made, run = [], Fit.run
    monkeypatch.setattr(Fit, "run", lambda self, *rest: made.append(self) or run(self, *rest))
    return made


def fitted(agent=None, env=None, seed=0, keep=True, **arguments):
    agent = agent or build_agent("mine.py", arguments)
    entry = Entry(agent, env or make("BernoulliBandit-v0", horizon=10), runs=2, seed=seed)
    fit_entries([entry], 1, False, keep=keep)
    return entry.agent[0]


def edit(name, old, new):
    assert old in FILES[name]
    Path(name).write_text(FILES[name].replace(old, new))


def test_a_kept_agent_is_not_fitted_again_and_keeps_its_cost(fits, monkeypatch):
    clock = iter([0.0, 90.0])
    monkeypatch.setattr("time.process_time", lambda: next(clock))
    first = fitted()
    edit("mine.py", "import early", "# a comment\n\nimport early")
    Path("other.png").touch()
    again = fitted()
    assert (len(fits), vars(again.agent)) == (1, vars(first.agent))
    assert again.preparation.cpu_seconds == 90


@pytest.mark.parametrize(
    "change",
    [
        ("mine.py", "OFFSET = 0.0", "OFFSET = 1.0"),
        ("mine.py", "start=1.0", "start=2.0"),
        ("mine.py", "self.start + ", "2 * self.start + "),
        ("early.py", "0.0", "1.0"),
        ("late.py", "0.0", "1.0"),
        ("start.txt", "0.0", "1.00"),
    ],
)
def test_a_change_to_the_users_code_or_data_is_fitted(change):
    assert fitted().agent.start == 1
    edit(*change)
    assert fitted().agent.start == 2


SHARING = """
import functools
from helpers import FixedArm

@functools.cache
def arm():
    with open("start.txt") as file:
        return int(float(file.read()))

class First:
    def fit_to(self, env, seed): return FixedArm(arm())

class Second(First): ...
"""


def test_a_file_that_only_the_first_of_two_fits_opens_counts_for_both(fits):
    for arm in (0, 0, 1):
        if arm:
            edit("start.txt", "0.0", "1.00")
        exec(SHARING, script := {"__name__": "__main__"})
        coins = make("BernoulliBandit-v0", horizon=10)
        entries = [Entry(script[name](), coins, runs=2, seed=0) for name in ("First", "Second")]
        fit_entries(entries, 1, False, keep=True)
        assert [entry.agent[0].agent.arm for entry in entries] == [arm, arm]
    assert len(fits) == 4


def test_all_else_that_decides_a_fit(fits, monkeypatch):
    coins = make("BernoulliBandit-v0", horizon=10)
    changes = [
        {},
        {"start": 3},
        {"seed": 1},
        {"env": make("BernoulliBandit-v0", horizon=10, told={"prior": None})},
        *({"env": make("BernoulliBandit-v0", horizon=10, means=[0, p])} for p in (0.5, 1)),
        *({"env": gym.wrappers.TimeLimit(coins, steps)} for steps in (4, 5)),
    ]
    for _ in range(2):
        for change in changes:
            fitted(**change)
        assert len(fits) == len(changes)
    monkeypatch.setattr(fingerprint, "package_digest", lambda: "another release")
    fitted()
    fitted(keep=False)
    assert len(fits) == len(changes) + 2


def test_the_same_name_in_another_folder_is_another_file(monkeypatch):
    agent = build_agent("mine.py", {})
    fitted(agent)
    Path("other").mkdir()
    Path("other/start.txt").write_text("5")
    monkeypatch.chdir("other")
    assert fitted(agent).agent.start == 6


@pytest.mark.parametrize("damage", [lambda b: b[:-9], lambda b: b[:-9] + b"x" + b[-8:]])
def test_a_damaged_file_is_fitted_again(damage, fits, caplog):
    fitted()
    (file,) = kept.folder().path.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert (fitted().agent.start, fitted().agent.start, len(fits)) == (1, 1, 2)
    assert "damaged" in caplog.text


LOCK = threading.Lock()


class Locked(FixedArm):
    def __deepcopy__(self, memo):
        return self


class UsesALock:
    def fit_to(self, env, seed):
        with LOCK:
            return FixedArm(0)


class ReturnsALock:
    def fit_to(self, env, seed):
        agent = Locked(0)
        agent.lock = threading.Lock()
        return agent


class RunsAProgram:
    def fit_to(self, env, seed):
        subprocess.run([sys.executable, "-S", "-c", ""], check=True)
        return FixedArm(0)


@pytest.mark.parametrize(
    ("kind", "reason"),
    [(UsesALock, "a lock"), (ReturnsALock, "can't be pickled"), (RunsAProgram, "another program")],
)
def test_an_agent_that_cannot_be_kept_plays_with_a_note(kind, reason, fits):
    for _ in range(2):
        (caveat,) = fitted(kind()).caveats
        assert "was not kept" in caveat.note
        assert reason in caveat.note
    assert len(fits) == 2


@pytest.mark.slow
def test_a_tuned_agent_is_kept_for_each_objective(fits):
    env = make("BernoulliBandit-v0", horizon=30)
    for rank_by in ("regret", "simple_regret") * 2:
        agent = Tuned(UCB1, grid={"c": [0.3]}, runs=30)
        entry = Entry(agent, env, rank_by=rank_by, runs=2, seed=0)
        fit_entries([entry], 1, False, keep=True)
        assert entry.jobs[0].preparation.objective == rank_by
    assert len(fits) == 2


class StopsOnThreeArms:
    def fit_to(self, env, seed):
        if env.unwrapped.problem.n_arms == 3 and Path("stop").exists():
            raise KeyboardInterrupt
        if env.unwrapped.problem.n_arms == 4:
            raise ValueError("too many arms")
        return FixedArm(0)


def test_a_scorecard_goes_on_from_where_it_was_stopped(fits):
    suite = {f"k{n}": make("BernoulliBandit-v0", n_arms=n, horizon=10) for n in (2, 3, 4)}
    options = {"suite": suite, "reference": FixedArm(1), "runs": 9, "classical": False}
    Path("stop").touch()
    with pytest.raises(KeyboardInterrupt):
        benchmark([StopsOnThreeArms()], **options)
    Path("stop").unlink()
    card = benchmark([StopsOnThreeArms()], **options)
    assert [fit.env.unwrapped.problem.n_arms for fit in fits] == [2, 3, 3, 4]
    assert "too many arms" in str(card)
