"""A student's `fit_to` gets the environment in `check`, and where an assignment allows that."""

from pathlib import Path

import pytest
from helpers import GREEDY_FILE

import agents
from agents.grading.faults import Kind

STUDENT = f"""{GREEDY_FILE}
class Meta:
    def fit_to(self, env, seed):
        if env.unwrapped.problem.horizon > 100:
            raise ValueError("it is too long")
        return Greedy(start=1.0)
"""
ASSIGNMENT = """
version = 2
runs = 3
[[problems]]
id = "BernoulliBandit-v0"
args = { horizon = 20 }
thresholds = [{ regret = 20, points = 3 }]
"""


@pytest.mark.slow
def test_an_assignment_must_allow_fitting(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("agent.py").write_text(STUDENT)
    Path("a.toml").write_text(ASSIGNMENT)
    refused = agents.check("agent.py", assignment="a.toml")
    assert (refused.points, [each.kind for each in refused]) == (0, [Kind.METHOD])
    Path("a.toml").write_text("allow_fitting = true" + ASSIGNMENT)
    allowed = agents.check("agent.py", assignment="a.toml")
    assert (allowed.points, allowed.ok) == (3, True)
    assert "Meta(), fitted to the problem" in str(allowed)


@pytest.mark.slow
def test_check_goes_on_to_a_problem_that_fit_to_accepts(tmp_path):
    (tmp_path / "agent.py").write_text(STUDENT)
    assert "no problems found on BernoulliBandit-v0 (n_arms=2, horizon=40)" in str(
        agents.check(tmp_path / "agent.py")
    )
