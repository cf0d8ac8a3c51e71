"""The regret curves, and the Lai–Robbins rate beside them."""

import numpy as np
import pytest
from helpers import FixedArm, make

from agents import compare

pytestmark = pytest.mark.slow

AGENTS = {f"arm {arm}": FixedArm(arm) for arm in range(3)}


def limits(axes):
    return axes.get_xlim(), axes.get_ylim()


@pytest.mark.parametrize("options", [{}, {"log_x": True}, {"log_x": True, "log_y": True}])
@pytest.mark.parametrize(("gap", "off_the_scale"), [(0.01, True), (3, False)])
def test_the_rate_is_a_curve_that_moves_no_limit(gap, off_the_scale, options, tmp_path):
    env = make("GaussianBandit-v0", means=[0, gap], horizon=200)
    comparison = compare([FixedArm(0)], env, runs=2)
    drawn = comparison.plot(tmp_path / "with.png", **options).axes[0]
    pulls, regret = drawn.lines[-1].get_data()
    assert (pulls[0], pulls[-1]) == pytest.approx((1, 200))
    assert regret == pytest.approx(2 / gap * np.log(pulls))
    assert ("off the scale" in drawn.lines[-1].get_label().replace("\n", " ")) == off_the_scale
    comparison.floor = None
    assert limits(drawn) == limits(comparison.plot(tmp_path / "without.png", **options).axes[0])


def test_an_agent_far_behind_leaves_the_top_whatever_the_rate(tmp_path):
    lopsided = compare(AGENTS, make("GaussianBandit-v0", means=[0, 5.95, 6], horizon=1000), runs=2)
    top = lopsided.plot(tmp_path / "cut.png").axes[0].get_ylim()[1]
    assert lopsided["arm 1"].mean < top < lopsided.floor.value < lopsided["arm 0"].mean
