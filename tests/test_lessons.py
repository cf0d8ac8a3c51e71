"""The lesson notebooks and their solutions run from top to bottom in a real kernel."""

import json
import re
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import nbformat
import pytest
from helpers import GREEDY_FILE
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell

ROOT = Path(__file__).parents[1]
FOLDER = ROOT / "examples" / "lessons"
LESSONS = sorted(FOLDER.glob("*.ipynb"))
SOLUTIONS = sorted(FOLDER.glob("solutions/*.ipynb"))
RL_LESSON = FOLDER / "5_can_rl_learn_to_explore.ipynb"
# Python prints a warning, and under it the line that raised it.
SLOW_TABLE = re.compile(r"(Building the|Waiting for another process) .*\n")  # on a busy machine
RANGE_WARNING = re.compile(r".*UserWarning: .* is outside its training range: .*\n(  .*\n)?")


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda p: p.relative_to(FOLDER).as_posix())


def read(path):
    return nbformat.read(path, as_version=4)


@pytest.fixture
def execute(tmp_path, monkeypatch):
    """Run a notebook on this interpreter and this checkout, and return all its outputs."""
    import_module("matplotlib.font_manager")  # or a kernel may report building the font cache
    kernel = tmp_path / "kernels" / "lessons"
    kernel.mkdir(parents=True)
    spec = {
        "argv": [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"],
        "display_name": "Lessons",
        "language": "python",
    }
    (kernel / "kernel.json").write_text(json.dumps(spec))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.setenv("MPLBACKEND", "module://matplotlib_inline.backend_inline")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))

    def run(notebook):
        where = {"metadata": {"path": str(tmp_path)}}
        NotebookClient(notebook, kernel_name="lessons", timeout=600, resources=where).execute()
        return [output for cell in notebook.cells for output in cell.get("outputs", [])]

    return run


def shown(outputs, mime):
    return [output.data[mime] for output in outputs if mime in output.get("data", {})]


def printed(outputs, stream):
    text = "".join(output.text for output in outputs if output.get("name") == stream)
    return SLOW_TABLE.sub("", text)


def exercises(path):
    """Return each exercise's wording, with the cells that follow it."""
    found = {}
    for cell in read(path).cells:
        if cell.cell_type == "markdown" and re.match(r"#+ Exercise \d", cell.source):
            following = found[cell.source.lstrip("# ")] = []
        elif found:
            following.append(cell)
    return found


def test_there_are_five_lessons_with_solutions():
    assert [path.name[0] for path in LESSONS] == list("12345")
    assert [path.name for path in SOLUTIONS] == [path.name for path in LESSONS]


@each(LESSONS)
def test_a_lesson_shows_pictures_and_tables(path, execute):
    notebook = read(path)
    notebook.cells.append(new_code_cell("import sys; assert 'torch' not in sys.modules"))
    outputs = execute(notebook)
    pictures = shown(outputs, "image/png")
    assert len(pictures) >= 2
    assert len(set(pictures)) == len(pictures), "a picture is shown twice"
    assert any("<table" in html and "95% interval" in html for html in shown(outputs, "text/html"))
    noise, warnings = RANGE_WARNING.subn("", printed(outputs, "stderr"))
    assert noise == ""
    assert bool(warnings) == (path == RL_LESSON)


@each(SOLUTIONS)
def test_solutions_run_on_their_own(path, execute):
    outputs = execute(read(path))
    assert any("<table" in html for html in shown(outputs, "text/html"))
    assert printed(outputs, "stderr") == ""


def test_a_cell_draws_each_plot_once(execute):
    start = f"""{GREEDY_FILE}
import gymnasium as gym
from agents import compare, sweep, tune
env = gym.make("BernoulliBandit-v0", horizon=10)
comparison = compare([Greedy()], env, runs=5)
"""
    pictures = {
        "comparison.plot('saved.png')": 1,  # first, while pyplot is not loaded
        "comparison.plot()": 1,
        "comparison.plot();": 1,
        "figure = comparison.plot()": 1,
        "figure": 1,
        "comparison.plot(); comparison.plot(title='second')": 2,
        "comparison.plot('saved.pdf')": 1,
        "sweep([Greedy()], 'CloseGaussianBandit-v0', 'gap', [1, 2], runs=5).plot()": 1,
        "tune(Greedy, env, grid={'start': [1, 2]}, runs=20).plot()": 1,
    }
    notebook = nbformat.v4.new_notebook(cells=list(map(new_code_cell, [start, *pictures])))
    execute(notebook)
    cells = notebook.cells[1:]
    assert {cell.source: len(shown(cell.outputs, "image/png")) for cell in cells} == pictures


def training_notebook():
    """Return the RL lesson's imports and its training cell, switched on."""
    notebook = read(RL_LESSON)
    imports, *rest = [cell for cell in notebook.cells if cell.cell_type == "code"]
    (training,) = [cell for cell in rest if "TRAIN = False" in cell.source]
    training.source = training.source.replace("TRAIN = False", "TRAIN = True")
    notebook.cells = [imports, training]
    return notebook


@pytest.mark.skipif(not find_spec("sb3_contrib"), reason="needs the rl extra")
def test_the_optional_cell_trains(execute):
    outputs = execute(training_notebook())
    (table,) = shown(outputs, "text/html")
    assert "mine" in table
    assert printed(outputs, "stderr") == ""


def test_without_the_rl_extra_training_is_skipped(execute):
    notebook = training_notebook()
    hide = "import sys; sys.modules.update(stable_baselines3=None, sb3_contrib=None)"
    notebook.cells.insert(0, new_code_cell(hide))
    assert printed(execute(notebook), "stdout") == "Skipped: training needs the rl extra.\n"


@each(LESSONS)
def test_each_exercise_has_a_starter_and_a_solution(path):
    asked, solved = exercises(path), exercises(FOLDER / "solutions" / path.name)
    assert len(asked) == 3
    assert list(solved) == list(asked)
    for cells in asked.values():
        assert any(cell.cell_type == "code" and "TODO" in cell.source for cell in cells)
    assert any("def act(" in cell.source for cells in asked.values() for cell in cells)
    for cells in solved.values():
        assert any(cell.cell_type == "code" for cell in cells)
        assert any(cell.source.startswith("**Solution.**") for cell in cells)
        assert not any("TODO" in cell.source for cell in cells)


@each(LESSONS + SOLUTIONS)
def test_a_notebook_is_stored_clean(path):
    notebook = read(path)
    nbformat.validate(notebook)
    assert notebook.metadata.kernelspec.name == "python3"
    for cell in notebook.cells:
        assert not cell.get("outputs")
        assert cell.get("execution_count") is None
        if cell.cell_type == "markdown":
            for link in re.findall(r"\]\(([^)]+\.ipynb)\)", cell.source):
                assert (path.parent / link).is_file()
