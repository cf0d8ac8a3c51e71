"""Runs play copies, in this process or in others."""

import math
import os
import signal
import subprocess
import sys
import threading
import time
from functools import partial

import gymnasium as gym
import numpy as np
import psutil
import pytest
from gymnasium.wrappers import RecordVideo
from helpers import FixedArm, make

from agents import UCB1, IndexPolicy, benchmark, evaluate
from agents.engine.copying import copy_of


def env(**more):
    return make("GaussianBandit-v0", n_arms=2, horizon=4, **more)


class Closes(gym.Wrapper):
    open_copies = 0

    def __deepcopy__(self, memo):
        Closes.open_copies += 1
        return Closes(env())

    def close(self):
        Closes.open_copies -= 1


@pytest.mark.slow
def test_every_copy_is_closed_even_after_an_error():
    evaluate(UCB1(), Closes(env()), runs=1001)
    with pytest.raises(ValueError, match="an arm"):
        evaluate(FixedArm(5), Closes(env()), runs=2)
    assert Closes.open_copies == 0


class Filmed(RecordVideo):
    """It writes no file, which would need moviepy."""

    names = []  # noqa: RUF012

    def __init__(self, env, **triggers):
        gym.Wrapper.__init__(self, env)
        vars(self).update(
            {"episode_trigger": None, "step_trigger": None, **triggers},
            name_prefix="video",
            video_length=float("inf"),
            recording=False,
            recorded_frames=[],
            step_id=-1,
            episode_id=-1,
        )

    def _capture_frame(self):
        pass

    def stop_recording(self):
        self.names.append(self._video_name)
        self.recording = False


def test_each_run_s_video_is_saved_once_under_its_own_number():
    filmed = Filmed(env(), episode_trigger=lambda run: run in (0, 999, 1001))
    evaluate(UCB1(), filmed, runs=1002)
    assert Filmed.names == ["video-episode-0", "video-episode-999", "video-episode-1001"]


@pytest.mark.parametrize("workers", [1, 2])
def test_what_cannot_be_copied_is_named(workers, tmp_path):
    from stable_baselines3.common.monitor import Monitor

    agent = FixedArm()
    agent.parts = {"guard": threading.Lock()}
    with pytest.raises(TypeError, match=r"FixedArm\.parts\['guard'\] is a lock, which can't be"):
        evaluate(agent, env(), runs=2, workers=workers)
    logged = Monitor(env(), str(tmp_path / "log"))
    with pytest.raises(TypeError, match=r"Monitor\.results_writer\.file_handler is an open file"):
        evaluate(UCB1(), logged, runs=2, workers=workers)
    logged.close()


def test_the_scorecard_names_it_too():
    agent = FixedArm()
    agent.guard = threading.Lock()
    with pytest.raises(TypeError, match=r"FixedArm\.guard is a lock"):
        benchmark([agent], quick=True)


@pytest.mark.slow
def test_an_error_with_two_arguments_comes_back_from_a_worker():
    class OddError(Exception):
        def __init__(self, arm, reason):
            super().__init__(f"arm {arm} is {reason}")
            self.arm, self.guard = arm, threading.Lock()

    class Fails(FixedArm):
        def act(self, observation):
            raise OddError(3, "broken")

    with pytest.raises(OddError, match="arm 3 is broken") as caught:
        evaluate(Fails(), env(), runs=2, workers=2)
    assert caught.value.arm == 3


LOOPS = """
import os, pathlib, time

class Loops:
    def reset(self, problem, rng): pass
    def act(self, observation):
        pathlib.Path(f"{os.getpid()}.pid").touch()
        time.sleep(600)
    def update(self, arm, reward, pulls): pass
"""
STUDY = """
runs = 2000
[[environments]]
id = "BernoulliBandit-v0"
[[agents]]
use = "loops.py"
"""


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="it sends signals")
def test_workers_end_with_a_killed_run(tmp_path):
    (tmp_path / "loops.py").write_text(LOOPS)
    (tmp_path / "study.toml").write_text(STUDY)
    words = "-m agents.cli run study.toml --out out --workers 2".split()  # noqa: SIM905
    with subprocess.Popen([sys.executable, *words], cwd=tmp_path) as run:
        while len(list(tmp_path.glob("*.pid"))) < 2 and run.poll() is None:
            time.sleep(0.05)
        children = psutil.Process(run.pid).children(recursive=True)
        run.send_signal(signal.SIGKILL)
    assert {int(file.stem) for file in tmp_path.glob("*.pid")} <= {each.pid for each in children}
    for _ in range(600):
        if not (alive := list(filter(is_alive, children))):
            break
        time.sleep(0.1)
    for each in alive:
        each.kill()
    assert not alive


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Optimist:
    def __init__(self):
        self.totals, self.pulls = np.full(2, 5.0), np.ones(2)

    def reset(self, problem, rng):
        pass

    def act(self, observation):
        return int(np.argmax(self.score()))

    def score(self):
        return self.totals / self.pulls

    def update(self, arm, reward, pulls):
        self.totals[arm] += reward
        self.pulls[arm] += pulls


class WithLambda(Optimist):
    def __init__(self):
        super().__init__()
        self.score = lambda: self.totals / self.pulls


class WithDefaults(Optimist):
    def __init__(self):
        super().__init__()
        self.score = lambda totals=self.totals, *, pulls=self.pulls: totals / pulls


class WithPartial(Optimist):
    def __init__(self):
        super().__init__()
        self.parts = {"mean": partial(lambda arms: self.totals[arms] / self.pulls[arms], [0, 1])}

    def score(self):
        return self.parts["mean"]()


class WithBoundMethod(Optimist):
    def __init__(self):
        super().__init__()
        self.score = partial(self.totals.__truediv__, self.pulls)


class WithViews(Optimist):
    def __init__(self):
        self.stats = np.array([[5.0, 1.0]] * 2)
        self.totals, self.pulls = self.stats.T

    def update(self, arm, reward, pulls):
        self.stats[arm] += reward, pulls


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    "kind", [WithLambda, WithDefaults, WithPartial, WithBoundMethod, WithViews]
)
def test_a_copy_reads_its_own_state(kind, workers):
    problem, agent = make("GaussianBandit-v0", n_arms=2, horizon=40), kind()
    found = evaluate(agent, problem, runs=12, workers=workers)
    assert found.regrets.tolist() == evaluate(Optimist(), problem, runs=12).regrets.tolist()
    assert agent.pulls.tolist() == [1, 1]


def test_so_does_a_policy_s_and_a_wrapper_s():
    class Bonus(IndexPolicy):
        def __post_init__(self):
            self.bonus = lambda arm: math.sqrt(self.problem.variance / arm.pulls)

        def index(self, arm, t, rng):
            return arm.mean + self.bonus(arm)

    class Stops(gym.Wrapper):
        def __init__(self, env):
            super().__init__(env)
            self.steps, self.is_over = 0, lambda: self.steps == 3

        def step(self, action):
            self.steps += 1
            observation, reward, terminated, _, info = self.env.step(action)
            return observation, reward, terminated, self.is_over(), info

    result = evaluate(Bonus(), Stops(env()), runs=3, record="steps")
    assert result.records["steps"].tolist() == [3, 3, 3]


def test_a_lone_view_is_copied_without_the_array_that_it_came_from():
    agent = FixedArm()
    agent.row = np.ones((1000, 3))[5]
    row = copy_of(agent, "agent").row
    assert (row.tolist(), getattr(row.base, "size", 3)) == ([1, 1, 1], 3)
