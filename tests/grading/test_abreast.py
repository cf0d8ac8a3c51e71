"""Runs that are graded side by side must end as they would one after another."""

import pytest
from helpers import GREEDY_FILE, make

from agents.engine import abreast_path
from agents.engine.abreast_path import OutOfStepError, can_play_abreast
from agents.grading import playing
from agents.grading.faults import Limits
from agents.grading.request import Request

CHOICE = "return int(np.argmax(self.total / self.pulls))"
RESET = "def reset(self, problem, rng):"
SHORT = {"n_arms": 3, "horizon": 32}
# Legacy normals come in pairs, so a run that lost the second would play otherwise.
NOISY = "import random\n" + GREEDY_FILE.replace(RESET, f"{RESET}\n        self.rng = rng").replace(
    CHOICE,
    "noise = np.random.randn(3) + self.rng.random(3) * random.gauss(0, 1)\n"
    "        return int(np.argmax(observation[3:6] + noise / self.pulls))",
)


def changed(top="", reset="pass", act="0"):
    return f"import random\n{top}\n" + GREEDY_FILE.replace(
        RESET, f"{RESET}\n        {reset}"
    ).replace(CHOICE, f"return (int(np.argmax(self.total / self.pulls)) + int({act})) % 3")


@pytest.fixture
def play(tmp_path):
    def played(source, env, runs=9, **how):
        (tmp_path / "mine.py").write_text(source)
        given = Request(tmp_path / "mine.py"), Limits.of(20), env, runs, 5
        return playing._play(*given, **how) if how else playing.play(*given)

    return played


@pytest.mark.parametrize(
    ("name", "arguments", "runs"),
    [
        ("Gaussian", {"delay": 3}, 110),
        ("Bernoulli", {}, 9),
        ("LightTailed", {"family": "laplace", "horizon": 45, "batch_size": [1, 2] * 15}, 9),
        ("Drifting", {}, 9),
    ],
)
def test_every_run_has_the_same_regret(play, name, arguments, runs):
    env = make(f"{name}Bandit-v0", **SHORT | arguments)
    assert can_play_abreast(env)
    fast, slow = (play(NOISY, env, runs, abreast=on).result for on in (True, False))
    assert fast.regrets.tolist() == slow.regrets.tolist()
    assert fast.regret_curve.mean.tolist() == slow.regret_curve.mean.tolist()
    assert len(set(fast.regrets)) > runs / 2


@pytest.mark.parametrize(
    "where",
    [
        {"reset": "self.runs = getattr(self, 'runs', 0) + 1", "act": "self.runs > 50"},
        {"top": "SEEN = []", "reset": "SEEN.clear()", "act": "SEEN.append(0) or len(SEEN)"},
        {"reset": "type(self).shift = rng.integers(99)", "act": "self.shift"},
        {"top": "from random import random as draw", "act": "draw() < 0.5"},
        {"top": "from numpy.random import randint", "reset": "self.shift = randint(9)"},
    ],
)
def test_an_agent_whose_runs_could_affect_each_other_is_noticed(play, where):
    with pytest.raises(OutOfStepError):
        play(changed(**where), make("GaussianBandit-v0", **SHORT), abreast=True)


def test_the_same_agent_without_such_a_change_is_not(play):
    assert play(changed(), make("GaussianBandit-v0", **SHORT), abreast=True).result


def test_a_late_fault_is_told_as_if_the_runs_had_taken_turns(play):
    fails = "1 // int(self.luck < 0.8 or self.pulls.sum() < 9)"
    source, env = changed("", "self.luck = rng.random()", fails), make("GaussianBandit-v0", **SHORT)
    fault = play(source, env, runs=30).fault
    assert "at step 7 of run" in fault.message
    assert "of run 1," not in fault.message
    assert fault == play(source, env, runs=30, abreast=False).fault


def test_rewards_whose_draws_depend_on_the_arm_are_noticed(play, monkeypatch):
    env = make("LightTailedBandit-v0", family="poisson", means=[1, 4, 8], horizon=32)
    assert not can_play_abreast(env)
    monkeypatch.setattr(abreast_path, "_draws_alike_for_any_arm", lambda _: True)
    with pytest.raises(OutOfStepError):
        play(GREEDY_FILE, env, abreast=True)
