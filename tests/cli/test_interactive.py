import io
import math
from pathlib import Path

import numpy as np
import pytest
from helpers import GREEDY_FILE, make
from PIL import Image

from agents import UCB1, evaluate
from agents.watching import SingleRun


def test_frames_show_the_first_run_and_the_index_behind_each_choice():
    env = make("BernoulliBandit-v0")
    frames = list(SingleRun(env, 3).frames(UCB1(), 30))
    assert (len(frames), frames[1].step, frames[-1].step) == (30, 2, 100)
    assert frames[-1].regret == evaluate(UCB1(), env, runs=1, seed=3).mean
    for frame in frames[8:]:
        radius = np.sqrt(2 * math.log(frame.step) / frame.pulls)
        assert frame.indices == pytest.approx(frame.estimates + radius)
        assert frame.indices[frame.arm] == frame.indices.max()


@pytest.mark.parametrize("agent", ["thompson", "ppo", "greedy.py"])
@pytest.mark.slow
def test_watch(cli, agent):
    Path("greedy.py").write_text(GREEDY_FILE)
    assert "step 100: plays arm" in cli(f"watch BernoulliBandit-v0 -a {agent}").out
    assert cli(f"watch BernoulliBandit-v0 -a {agent} --frames 4 --gif run.gif").status == 0
    with Image.open("run.gif") as gif:
        assert gif.n_frames == 4


def test_watch_explains_an_unsuitable_agent(cli):
    status, _, err = cli("watch GaussianBandit-v0 -a bather")
    assert (status, len(err.splitlines())) == (2, 1)


@pytest.mark.parametrize(
    ("keys", "pulls"), [("0 3\nx\n\n7\n1 99\n", 30), ("0 3\nq\n", 3), ("0 3\n", 3)]
)
def test_play_hides_regret_until_the_end(cli, monkeypatch, keys, pulls):
    monkeypatch.setattr("sys.stdin", io.StringIO(keys))
    status, out, _ = cli("play BernoulliBandit-v0 -e means=[0,1] --seed 1")
    game, verdict = out.split(f"After {pulls} pulls")
    assert (status, "regret" in game, "true mean" in game) == (0, False, False)
    assert game.count("Type an arm from 0 to 1") == 3 * (pulls == 30)
    assert "Your regret: 3.00" in verdict
    assert "Batch UCB's on the same arms: 1" in verdict
