"""Output that is redirected under an encoding which lacks some of its characters."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

PROGRAM = """
import gymnasium as gym
from agents import compare, sweep
from agents.results.preparation import Preparation
from helpers import FixedArm

env = gym.make("GaussianBandit-v0", means=[0, 1], horizon=10)
agents = {"ε-жадный": FixedArm(0), "café": FixedArm(1)}
comparison = compare(agents, env, runs=3)
print(comparison, comparison.floor, comparison["café"].estimate, sep="\\n")
print(sweep(agents, "CloseGaussianBandit-v0", "gap", [1, 2], runs=3))
print(Preparation("tuned", "Жадный(c=1)", {}, "coins", 10, 1.0))
assert "ε-жадный" in comparison._repr_html_() and "± is" in comparison._repr_html_()
assert "Lai–Robbins" in comparison._repr_html_()
"""


def redirected(encoding, *arguments, folder=None):
    env = os.environ | {"PYTHONIOENCODING": encoding}
    done = subprocess.run([sys.executable, *arguments], env=env, cwd=folder, capture_output=True)
    assert b"Traceback" not in done.stderr, done.stderr.decode(errors="replace")
    return done


@pytest.mark.parametrize(("encoding", "name"), [("cp1252", "café"), ("ascii", r"caf\xe9")])
def test_results_print_with_escapes_for_what_the_encoding_lacks(encoding, name):
    header, _, *rows = redirected(encoding, "-c", PROGRAM).stdout.decode(encoding).splitlines()[1:5]
    assert name in rows[0]
    assert r"\u03b5-\u0436" in rows[1]
    assert rows[0].index("100.0%") == rows[1].index("0.0%") > header.index("agent")


def test_the_command_writes_utf_8(tmp_path):
    rows = ["arm,reward", "Контроль,1", "Контроль,2", "Скидка,8", "Скидка,9"]
    (tmp_path / "r.csv").write_text("\n".join(rows), "utf-8")
    advise = ("cp1252", "-m", "agents.cli", "advise", "r.csv")
    assert "Next batch: Скидка" in redirected(*advise, folder=tmp_path).stdout.decode()
    refusal = redirected(*advise, "--arm-column", "вариант", folder=tmp_path)
    assert "no column 'вариант'" in refusal.stderr.decode()
