"""Blocks play copies, in this process or in others."""

import os
import signal
import subprocess
import sys
import threading
import time

import gymnasium as gym
import psutil
import pytest
from gymnasium.wrappers import RecordVideo
from helpers import FixedArm, make

from agents import UCB1, benchmark, evaluate


def env(**more):
    return make("GaussianBandit-v0", n_arms=2, horizon=4, **more)


class Closes(gym.Wrapper):
    open_copies = 0

    def __deepcopy__(self, memo):
        Closes.open_copies += 1
        return Closes(env())

    def close(self):
        Closes.open_copies -= 1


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
    def reset(self, problem, rng):
        pathlib.Path(f"{os.getpid()}.pid").touch()
        time.sleep(600)
    def act(self, observation): return 0
    def update(self, arm, reward, pulls): pass
"""
STUDY = """
runs = 2000
[[environments]]
id = "BernoulliBandit-v0"
[[agents]]
use = "loops.py"
"""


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
