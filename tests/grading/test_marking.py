"""A submission's runs, as the grader plays them in the student's process."""

import pytest
from coursework import request_for
from helpers import make

from agents import evaluate
from agents.grading.faults import Limits
from agents.grading.marking import play
from agents.specs import build_agent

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
    return played(folder, source, runs).result.regrets.tolist()


def played(folder, source, runs):
    env = make("GaussianBandit-v0", **ENV)
    return play(request_for(folder, {"agent.py": source}), Limits.of(20), env, runs, 5)


def test_state_in_a_helper_module_gives_the_same_regrets_as_state_in_the_agent(tmp_path):
    (tmp_path / "memory.py").write_text("sums = pulls = None\n")
    assert regrets(tmp_path, IN_A_MODULE) == regrets(tmp_path, IN_ITSELF)


def with_init(line):
    return IN_ITSELF.replace(
        "class Agent:", f"class Agent:\n    def __init__(self):\n        {line}"
    )


def evaluated(folder):
    agent = build_agent("agent.py", {}, folder=folder)
    return evaluate(agent, make("GaussianBandit-v0", **ENV), runs=30, seed=5).regrets.tolist()


def test_each_run_has_a_fresh_copy_as_in_evaluate(tmp_path):
    source = with_init("self.steps = 0; self.bonus = lambda: 50 / self.steps")
    source = source.replace("observation):", "observation):\n        self.steps += 1")
    source = source.replace("+ 1 /", "+ self.bonus() /")
    assert regrets(tmp_path, source) == evaluated(tmp_path)


def test_the_agent_is_made_only_once(tmp_path):
    assert played(tmp_path, with_init("print('made')"), 30).output == "made"


def test_an_agent_that_cannot_be_copied_is_made_for_each_run(tmp_path):
    source = with_init("self.steps = (step for step in range(100))")
    source = source.replace("observation):", "observation):\n        next(self.steps)")
    assert regrets(tmp_path, source) == regrets(tmp_path, IN_ITSELF)


def test_a_generator_of_the_agent_s_own_does_not_repeat_itself_in_every_run(tmp_path):
    source = with_init("self.rng = np.random.default_rng(1)")
    source = source.replace("rng):", "rng):\n        print(self.rng.random())")
    output = played(tmp_path, source, 9).output
    assert len(set(output.split())) == 9
