"""Sutton and Barto's figures show what the book says, and match separate simulations."""

import re
from pathlib import Path

import pytest
from helpers import assert_near

from agents.reproduce import REPRODUCTIONS
from agents.reproduce.common import Effort

pytestmark = pytest.mark.slow

BEST_MEAN = 1.53875  # the expected largest of ten standard normals


def drawn(name, runs):
    (table,), figure = REPRODUCTIONS[name].reproduce(Effort(runs))
    return {row[0]: row[1:] for row in table.rows}, figure


def read(cell):
    """Return a printed mean and its standard error."""
    scale = 100 if "%" in cell else 1
    mean, margin = (float(part) / scale for part in cell.replace("%", "").split(" ± "))
    return mean, margin / 1.96


def assert_above(first, second):
    (high, high_error), (low, low_error) = read(first), read(second)
    assert high - low > 2 * (high_error + low_error)


def test_greedy_and_epsilon_greedy():
    rows, figure = drawn("figure-2.2", 1000)
    for name, share in {"greedy": 0.356, "ε = 0.01": 0.601, "ε = 0.1": 0.801}.items():
        assert_near(*read(rows[name][2]), share, 0.003)
    assert_above(rows["ε = 0.1"][0], rows["greedy"][0])
    for axes, column in zip(figure.axes, (0, 2), strict=True):
        ends = {line.get_label(): line.get_ydata()[-1] for line in axes.lines}
        assert ends == pytest.approx({name: read(rows[name][column])[0] for name in rows}, abs=1e-3)


def test_the_optimist_spikes_starts_worse_and_ends_better():
    optimist, realist = drawn("figure-2.3", 1000)[0].values()
    assert_near(*read(optimist[0]), 0.1)
    assert_above(optimist[1], optimist[2])
    assert_above(realist[3], optimist[3])
    assert_above(optimist[4], realist[4])


def test_ucb_spikes_at_step_eleven():
    rows, figure = drawn("figure-2.4", 2000)
    # Step 11 plays the best of ten single pulls, and half of a pull's variance is the mean's.
    assert_near(*read(rows["UCB, c = 2"][1]), BEST_MEAN / 2**0.5)
    assert_near(*read(rows["UCB, c = 2"][0]), 0)
    steps, rewards = figure.axes[1].lines[0].get_data()
    assert steps[rewards[:25].argmax()] == 11


def test_the_gradient_bandit_needs_its_baseline():
    rows = drawn("figure-2.5", 500)[0]
    shares = {tuple(re.findall(r"0\.\d|with|no", name)): row[0] for name, row in rows.items()}
    for step_size in ("0.1", "0.4"):
        assert_above(shares[step_size, "with"], shares[step_size, "no"])
    assert_above(shares["0.1", "no"], shares["0.4", "no"])


def test_the_parameter_study():
    rows, figure = drawn("figure-2.6", 500)
    for column, value, reward in [(0, "1/16", 1.328), (1, "1/4", 1.398), (3, "1", 1.454)]:
        assert_near(*read(rows[value][column]), reward, 0.003)
    (axes,) = figure.axes
    curves = {line.get_label(): line.get_ydata() for line in axes.lines}
    assert all(0 < curve.argmax() < len(curve) - 1 for curve in curves.values())
    assert max(curves, key=lambda name: curves[name].max()) == "UCB: c"
    assert (axes.get_xscale(), *axes.get_xticks()[[0, -1]]) == ("log", 1 / 128, 4)


def test_the_command_keeps_the_dot_in_a_figures_name(cli):
    status, out, err = cli("reproduce figure-2.2 --runs 1 --workers 1")
    assert (status, err, Path("figure-2.2.png").exists()) == (0, "", True)
    assert "about one third" in out
    assert "nan" not in out
