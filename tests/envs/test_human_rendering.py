"""`render_mode="human"`, with no display and in a window. The notebook is in test_lessons.py."""

import copy
import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np
import pytest
from gymnasium.wrappers import RecordEpisodeStatistics
from helpers import IDS, make
from matplotlib.backend_bases import CloseEvent, FigureManagerBase
from matplotlib.backends.backend_agg import FigureCanvasAgg

from agents import Pretrained, Random, evaluate

COINS = "BernoulliBandit-v0"


def pulls_shown(capsys):
    return [int(count) for count in re.findall(r"(\d+) of [\d,]+ pulls", capsys.readouterr().out)]


@pytest.fixture
def windows(monkeypatch):
    """Let Agg pass for a backend with windows, and return those that are open."""
    shown = []
    monkeypatch.setattr(FigureCanvasAgg, "required_interactive_framework", "headless")
    monkeypatch.setattr(FigureManagerBase, "show", lambda window: shown.append(window))
    monkeypatch.setattr(FigureManagerBase, "destroy", lambda window: shown.remove(window))
    return shown


@pytest.fixture
def clock(monkeypatch):
    """A clock that only sleeping moves."""
    clock = SimpleNamespace(now=1.0, monotonic=lambda: clock.now)
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + max(seconds, 1e-9))
    monkeypatch.setattr("bandit_gym.envs.rendering.time", clock)
    return clock


@pytest.mark.parametrize("id", IDS)
def test_it_changes_no_seeded_result(id, capsys):
    seen, unseen = make(id, render_mode="human"), make(id)
    assert (seen.observation_space, seen.action_space) == (
        unseen.observation_space,
        unseen.action_space,
    )
    assert np.array_equal(seen.reset(seed=0)[0], unseen.reset(seed=0)[0])
    assert seen.step(1)[1:] == unseen.step(1)[1:]
    assert seen.render() is None
    assert len(pulls_shown(capsys)) == 3


@pytest.mark.parametrize(("delay", "last"), [(0, 90), (2, 88)])
def test_with_no_display_some_steps_are_printed_without_a_wait(delay, last, capsys, clock):
    env = make(COINS, render_mode="human", delay=delay)
    env.reset(seed=0)
    assert re.match(r"No window can open \(Matplotlib's backend is [Aa]gg", capsys.readouterr().out)
    for _ in range(100):
        env.step(0)
    shown = pulls_shown(capsys)
    assert (len(shown), shown[9], shown[-2:]) == (19, 10 - delay, [last, 100])
    assert clock.now == 1


def test_a_toolkit_that_fails_leaves_text(monkeypatch, capsys):
    def fail(*_, **__):
        raise OSError("the display refused")

    monkeypatch.setattr(plt, "new_figure_manager", fail)
    make(COINS, render_mode="human").reset()
    assert "(the display refused)" in capsys.readouterr().out


def test_threads_and_workers_open_no_window(windows, monkeypatch, capsys):
    with ThreadPoolExecutor() as pool:
        pool.submit(make(COINS, render_mode="human").reset).result()
    monkeypatch.setattr("multiprocessing.parent_process", object)
    make(COINS, render_mode="human").reset()
    assert (windows, pulls_shown(capsys)) == ([], [0, 0])


def test_a_window_follows_the_run_until_close(windows, clock):
    env, pixels = (make(COINS, render_mode=mode) for mode in ("human", "rgb_array"))
    figures = plt.get_fignums()
    assert not windows
    for each in (env, pixels):
        each.reset(seed=0), each.step(1), each.step(3)
    (window,) = windows
    assert np.array_equal(np.asarray(window.canvas.buffer_rgba())[..., :3], pixels.render())
    assert plt.get_fignums() == figures
    env.close(), env.close()
    assert not windows
    env.reset()
    assert len(windows) == 1


def test_a_window_keeps_the_pace_until_a_person_closes_it(windows, clock):
    env = make(COINS, render_mode="human")
    env.metadata["render_fps"] = 2
    env.reset(), env.step(0), env.render(), env.step(0)
    assert clock.now == pytest.approx(2)
    canvas = windows.pop().canvas
    canvas.callbacks.process("close_event", CloseEvent("close_event", canvas))
    env.step(0), env.render(), env.reset(), env.close()
    assert (clock.now, windows) == (pytest.approx(2), [])
    assert make(COINS).metadata["render_fps"] == 10
    env.metadata["render_fps"] = 0
    with pytest.raises(ValueError, match="render_fps"):
        env.reset()


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_has_a_window_of_its_own(clone, windows):
    env = make(COINS, render_mode="human")
    env.reset(seed=0)
    (first,), twin = windows, clone(env)
    twin.step(0)
    assert len(windows) == 2
    twin.close()
    assert windows == [first]


def test_a_vector_shows_its_first_copy(windows, clock):
    envs = gym.make_vec(COINS, 3, render_mode="human", batch_size=5)
    envs.reset(seed=0), envs.step([2, 0, 0])
    top = windows[0].canvas.figure.axes[0]
    assert top.get_title() == "first of 3 copies: 5 of 100 pulls"
    assert [bar.get_height() for bar in top.patches] == [0, 0, 5, 0, 0]
    assert envs.render() is None
    envs.close()
    assert not windows


@pytest.mark.parametrize("wrap", [lambda env: env, RecordEpisodeStatistics])
@pytest.mark.parametrize("agent", [Random(), Pretrained()], ids=["one by one", "in lockstep"])
def test_evaluate_draws_nothing(agent, wrap, capsys):
    seen, unseen = (wrap(make(COINS, render_mode=mode)) for mode in ("human", None))
    ours, theirs = (evaluate(agent, env, runs=2, compiled=False) for env in (seen, unseen))
    assert np.array_equal(ours.regrets, theirs.regrets)
    assert (capsys.readouterr().out, seen.render_mode) == ("", "human")
