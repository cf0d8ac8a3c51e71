"""A submission's runs, as the grader plays them in the student's process."""

import pytest
from helpers import make

from agents.grading.faults import Limits
from agents.grading.loading import AgentRequest
from agents.grading.marking import play

pytestmark = pytest.mark.slow

IN_A_MODULE = """
import numpy as np

class Agent:
    def reset(self, problem, rng):
        import memory
        memory.sums, memory.pulls = np.zeros(problem.n_arms), np.zeros(problem.n_arms)

    def act(self, observation):
        import memory
        if memory.pulls.min() == 0:
            return int(memory.pulls.argmin())
        return int(np.argmax(memory.sums / memory.pulls + 1 / np.sqrt(memory.pulls)))

    def update(self, arm, reward, pulls):
        import memory
        memory.sums[arm] += reward
        memory.pulls[arm] += pulls
"""
IN_ITSELF = IN_A_MODULE.replace("        import memory\n", "").replace("memory.", "self.")
ENV = {"n_arms": 5, "horizon": 100}


def regrets(folder, source, runs=30):
    (folder / "agent.py").write_text(source)
    env = make("GaussianBandit-v0", **ENV)
    return play(
        AgentRequest(folder / "agent.py"), Limits.of(20), env, runs, 5
    ).result.regrets.tolist()


def test_state_in_a_helper_module_gives_the_same_regrets_as_state_in_the_agent(tmp_path):
    (tmp_path / "memory.py").write_text("sums = pulls = None\n")
    assert regrets(tmp_path, IN_A_MODULE) == regrets(tmp_path, IN_ITSELF)
