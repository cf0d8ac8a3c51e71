"""Figures and LaTeX that are fit for a paper."""

import pytest
from helpers import FixedArm, make
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from agents import UCB1, compare, sweep
from agents.reports import latex
from agents.reports.latex import aligned
from agents.results import plots
from agents.results.sweep import grid_table
from agents.results.table import table_of

ENV = make("GaussianBandit-v0", means=[0, 2, 1], horizon=10)
AGENTS = {f"arm {arm}": FixedArm(arm) for arm in range(3)}


@pytest.fixture(scope="module")
def comparison():
    return compare(AGENTS, ENV, runs=3)


@pytest.mark.parametrize(
    ("values", "options", "scale"),
    [
        ([10, 100, 1000], {}, "log"),
        ([10, 100, 1000], {"log_x": False}, "linear"),
        ([3, 100, 200, 300], {}, "linear"),
        ([10, 20, 40], {}, "linear"),
        ([10, 20, 40], {"log_x": True}, "log"),
    ],
)
@pytest.mark.slow
def test_a_grid_that_spans_decades_gets_a_log_axis(values, options, scale, tmp_path):
    result = sweep([UCB1()], ENV, "horizon", values, runs=2)
    assert result.plot(tmp_path / "a.png", **options).axes[0].get_xscale() == scale


@pytest.mark.slow
def test_a_log_axis_keeps_zero(tmp_path):
    result = sweep([UCB1()], "CloseGaussianBandit-v0", "gap", [0, 0.1, 1, 10], runs=2)
    (axes,) = result.plot(tmp_path / "a.png").axes
    assert (axes.get_xscale(), axes.get_xlim()[0] <= 0) == ("symlog", True)


@pytest.mark.parametrize(
    ("argument", "values"), [("family", ["gamma", "laplace"]), ("shuffle", [True, False])]
)
def test_categories_get_points_and_no_lines(argument, values, tmp_path):
    env = make("LightTailedBandit-v0", means=[1, 2, 3], horizon=5)
    (axes,) = sweep(AGENTS, env, argument, values, runs=2).plot(tmp_path / "a.png").axes
    assert [line.get_linestyle() for line in axes.lines] == ["None"] * 3
    assert len({x for line in axes.lines for x in line.get_xdata()}) == 6
    assert [label.get_text() for label in axes.get_xticklabels()] == list(map(str, values))


@pytest.mark.slow
def test_agents_size_and_title(comparison, tmp_path):
    options = {"agents": ["arm 2", "arm 0"], "size": (3.4, 2.5), "title": False, "log_y": True}
    figure = comparison.plot(tmp_path / "a.png", **options)
    (axes,), (legend,) = figure.axes, figure.legends
    assert [text.get_text() for text in legend.texts][:2] == options["agents"]
    assert (figure.get_suptitle(), axes.get_yscale()) == ("", "log")
    assert Image.open(tmp_path / "a.png").size == (442, 325)
    assert legend.get_window_extent().width < figure.bbox.width
    assert comparison.plot(tmp_path / "a.pdf", title="$5").get_suptitle() == r"\$5"
    assert b"/Type3" not in (tmp_path / "a.pdf").read_bytes()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"agents": ["arm 7"]}, "unknown agent to draw"),
        ({"agents": []}, "agents must be"),
        ({"size": 3}, "size must be a list of 2"),
        ({"size": (800, 600)}, "in inches"),
        ({"title": 3}, "title must be text"),
        ({"log_x": "yes"}, "True or False"),
        ({"logx": True}, "Did you mean 'log_x'"),
    ],
)
def test_bad_options(comparison, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        comparison.plot(**options)


@pytest.mark.slow
def test_options_on_the_command_line_are_checked_before_the_work(cli):
    line = "compare BernoulliBandit-v0 -a ucb1:c=2 -a random --runs 5"
    figure = "--figure agents=ucb1:c=2,random --figure size=3,2 --figure title=false"
    assert cli(f"{line} --plot a.png {figure}").status == 0
    assert Image.open("a.png").size == (390, 260)
    for mistake in ("--plot a.png --figure agents=ucb", "--figure title=false"):
        assert cli(f"{line} {mistake}")[:2] == (2, "")


def test_styles_differ_twice_over_past_seven_agents():
    styles = [plots.style(position) for position in range(28)]
    for at, first in enumerate(styles):
        for second in styles[max(at + 1, 7) :]:
            assert sum(first.get(k) != second.get(k) for k in ("color", "linestyle", "marker")) >= 2


def printed(cell):
    """Return what takes up room in a padded cell."""
    return cell.replace(r"\hphantom", "").replace(r"\ensuremath", "").translate({123: "", 125: ""})


@given(st.lists(st.tuples(st.floats(-1e4, 1e4), st.floats(0, 99), st.integers(1, 4)), min_size=1))
def test_points_and_signs_stand_one_above_another(rows):
    cells = aligned([f"{mean:.{n}f} ± {margin:.{n}f}" for mean, margin, n in rows])
    shown = list(map(printed, cells))
    assert len({(each.index("."), each.index(r"\pm"), each.rindex(".")) for each in shown}) == 1


def test_a_column_with_text_is_left_alone():
    assert aligned(["1.5", "1.5 \\input{x}"]) is aligned(["leader"]) is None


def test_latex_marks_the_leader(comparison):
    text = latex._table(table_of(comparison))
    assert (text.count(r"\textbf"), r"1 & \textbf{arm 1} & \textbf{" in text) == (2, True)
    grid = grid_table(sweep(AGENTS, ENV, "means", [[0, 2, 1], [3, 2, 1]], runs=2))
    assert grid.leaders == {(0, 2), (1, 1)}
