"""Tables are built once, in view, and no fault in their folder stops the work."""

import itertools
import logging
import os
import re
import subprocess
import sys

import numpy as np
import pytest
from filelock import FileLock
from helpers import make

from agents import Gittins, sweep
from agents import progress as slow_work
from agents.optimal import bayes, bayes_reward, cache, gittins, minimax


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("BANDIT_GYM_CACHE", str(tmp_path))
    return tmp_path


def builds(size):
    """Ask for a table as a new process would. Return whether it had to be built."""
    calls = []

    def table(size):
        calls.append(size)
        return np.arange(size)

    assert cache.cached(table)(size).tolist() == list(range(size))
    return bool(calls)


def test_a_damaged_table_is_built_again_with_one_notice(folder, caplog):
    assert (builds(5000), builds(np.int64(5000)), caplog.messages) == (True, False, [])
    (entry,) = folder.iterdir()
    whole = entry.read_bytes()
    shorter = whole.replace(b"(5000,)", b"(1000,)")  # one bit
    for damaged in (b"", whole[:900], whole[:900] + b"x" + whole[901:], shorter):
        entry.write_bytes(damaged)
        assert (builds(5000), builds(5000)) == (True, False)
    (notice,) = caplog.messages
    assert f"damaged in the cache of tables, {folder}" in notice


def test_a_folder_that_cannot_be_written_gets_one_notice(folder, monkeypatch, caplog):
    (folder / "file").touch()
    monkeypatch.setenv("BANDIT_GYM_CACHE", str(folder / "file" / "tables"))
    assert (builds(5), builds(5)) == (True, True)
    (notice,) = caplog.messages
    assert str(folder / "file" / "tables") in notice
    assert "BANDIT_GYM_CACHE" in notice


def test_the_tables_unused_for_longest_are_trimmed_and_nothing_else(folder, monkeypatch):
    monkeypatch.setattr(cache, "_LIMIT", 250_000)  # three tables
    foreign, unfinished = folder / "data-v1-final.npz", folder / f".{'0' * 32}.partial"
    for size in (10_001, 10_002, 10_003):
        builds(size)
    for path in (foreign, unfinished):
        path.write_bytes(bytes(10**6))
    for age, path in enumerate(sorted(folder.iterdir())):
        os.utime(path, (age, age))
    assert (builds(10_001), builds(10_004)) == (False, True)
    kept = [f"table-v1-{size}.npz" for size in (10_001, 10_003, 10_004)]
    assert sorted(os.listdir(folder)) == [foreign.name, *kept]
    assert (builds(50_000), builds(50_000)) == (True, False)  # the newest stays, even if too large


def test_a_process_waits_for_another_and_uses_its_table(folder, monkeypatch):
    class FinishOnNotice(logging.Handler):
        def emit(self, record):
            np.savez(folder / "table-v1-5.npz", **{"table-v1-5": np.arange(5)})
            other.release()

    monkeypatch.setattr(cache, "QUIET_SECONDS", 0)
    monkeypatch.setattr(logging.getLogger(cache.__name__), "handlers", [FinishOnNotice()])
    with FileLock(folder / "table-v1-5.lock") as other:
        assert not builds(5)


def test_a_builder_that_never_ends_is_not_waited_for(folder, monkeypatch, caplog):
    monkeypatch.setattr(cache, "QUIET_SECONDS", 0)
    monkeypatch.setattr(cache, "_LOCK_TIMEOUT", 0)
    with FileLock(folder / "table-v1-5.lock"):
        assert builds(5)
    assert caplog.messages == [f"Waiting for another process to build {folder / 'table-v1-5.npz'}"]


FILL = """
from agents.optimal import bayes
induct, built = bayes._backward_induction, []
bayes._backward_induction = lambda horizon: built.append(horizon) or induct(horizon)
print(flush=True)
input()
rewards = [bayes.bayes_reward(n) for n in range(1, 40)]
print(len(built), rewards)
"""


@pytest.mark.slow
def test_two_processes_share_the_building(folder):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    both = [subprocess.Popen([sys.executable, "-c", FILL], **pipes) for _ in range(2)]
    for process in both:
        process.stdout.readline()
    for process in both:
        print(file=process.stdin, flush=True)
    counts, rewards = zip(*(each.communicate()[0].split(" ", 1) for each in both), strict=True)
    assert sum(map(int, counts)) == len(os.listdir(folder)) == 39
    assert set(rewards) == {f"{[bayes_reward(n) for n in range(1, 40)]}\n"}


def test_a_sweep_over_the_variance_of_fixed_means_builds_one_table(folder):
    env = make("GaussianBandit-v0", means=[0, 1], horizon=23)
    sweep([Gittins()], env, "variance", [0.5, 1, 2], runs=2, compiled=False)
    assert os.listdir(folder) == ["gaussian_indices-v1-23-1.0.npz"]


def tick(monkeypatch, seconds):
    """Make that many seconds pass at each look at the clock."""
    monkeypatch.setattr(slow_work, "monotonic", itertools.count(0, seconds).__next__)


def test_slow_work_is_quiet_at_first_and_then_speaks_now_and_again(monkeypatch, caplog):
    tick(monkeypatch, 1)
    with slow_work.slow_work("Quick", 1) as advance:
        advance(1)
    with slow_work.slow_work("Slow", 20, note="A note.") as advance:
        for _ in range(22):
            advance(1)
    assert caplog.messages == [
        "Slow: 10% after 2 s. A note.",
        "Slow: 60% after 12 s.",
        "Slow: 99% after 22 s.",
        "Slow: done in 23 s.",
    ]


@pytest.mark.parametrize(
    ("table", "arguments", "name"),
    [
        (gittins.gaussian_indices, (21, 2.0), "Gittins table for 21 Gaussian steps"),
        (gittins.bernoulli_indices, (21, 1.0, 1.0), "Gittins table for 21 Bernoulli pulls"),
        (bayes._bayes_reward, (21,), "Bayes-optimal table for 21 pulls"),
        (bayes._bayes_choices, (21,), "Bayes-optimal table for 21 pulls"),
        (minimax.two_point_risk, (21, 3.0), "Bayes risk at a gap of 3 for 21 batches"),
        (minimax.least_favourable, (21,), "minimax risk for 21 batches"),
        (minimax._minimax_thresholds, (21,), "minimax table for 21 batches"),
    ],
)
@pytest.mark.slow
def test_a_slow_table_says_what_how_far_and_where(
    table, arguments, name, folder, monkeypatch, caplog
):
    tick(monkeypatch, 10)
    table.__wrapped__(*arguments)
    *lines, _ = [line for line in caplog.messages if name in line]
    percents = [int(re.search(r"(\d+)%", line)[1]) for line in lines]
    assert str(folder) in lines[0]
    assert percents[len(percents) // 4] < 90
    assert percents[-1] == 99
