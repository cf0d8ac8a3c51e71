"""Agents and arguments written as text, above all with Windows paths in them."""

import os
from pathlib import Path

import pytest
from helpers import GREEDY_FILE

from agents.arguments import parse_arguments, parse_grid
from agents.grading.assignment import read_assignment
from agents.grading.exercises import ExerciseSet
from agents.specs import split_spec

COMPARE = "compare BernoulliBandit-v0 --runs 2 -e horizon=10"
posix_only = pytest.mark.skipif(os.name != "posix", reason="a drive's path stands for a file name")


@pytest.mark.parametrize("slash", ["\\", "/"])
@pytest.mark.parametrize("tuned", ["", "tuned:"])
@pytest.mark.parametrize(
    ("source", "text", "arguments"),
    [
        ("C:/runs/ppo.npz", "", {}),
        ("c:/lr=0.1/ppo-*.npz", "", {}),
        ("//?/C:/runs/ppo.npz", "", {}),
        ("runs/12:30/ppo.npz", "", {}),
        ("C:/runs/ppo.zip", ":vec_normalize=D:/runs/s.pkl", {"vec_normalize": "D:/runs/s.pkl"}),
        ("C:/x/agent.py", "", {}),
        ("C:/x/agent.py", ":c=2,d=3", {"c": 2, "d": 3}),
        ("C:/x/agent.py:Name", "", {}),
        ("C:/x/agent.py:Name", ":table=C:/x/t.py,c=2", {"table": "C:/x/t.py", "c": 2}),
        ("agent.py:Name", ":table=C:/x/t.csv", {"table": "C:/x/t.csv"}),
        ("ucb1", ":table=C:/x/t.py", {"table": "C:/x/t.py"}),
    ],
)
def test_a_colon_in_a_path_starts_no_arguments(slash, tuned, source, text, arguments):
    def written(value):
        return value.replace("/", slash) if isinstance(value, str) else value

    expected = {key: written(value) for key, value in arguments.items()}
    assert split_spec(tuned + written(source + text)) == (tuned + written(source), expected)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (r"C:\new\a.csv", r"C:\new\a.csv"),
        (r"['C:\new\a.csv', 'D:\Users\b.csv']", [r"C:\new\a.csv", r"D:\Users\b.csv"]),
        (r"'C:\\new\\a.csv'", r"C:\new\a.csv"),
        (r"'two\nlines'", "two\nlines"),
    ],
)
def test_a_path_as_a_value_keeps_its_backslashes(text, value):
    assert parse_arguments([f"data={text}"]) == {"data": value}


def test_a_grid_of_paths_is_no_range():
    assert parse_grid(r"data=C:\a.csv,D:/b.csv") == ("data", [r"C:\a.csv", "D:/b.csv"])
    assert parse_grid("gap=0:1:1/2") == ("gap", [0, 0.5, 1])


@pytest.mark.parametrize("path", [r"C:\runs\ppo.npz", r"C:\runs\ppo", "C:/runs/ppo.npz"])
def test_a_missing_file_on_a_drive_is_named(cli, path):
    status, _, err = cli(f"{COMPARE} -a '{path}'")
    assert status == 2
    assert f"no agent file {Path(path)}" in err


@posix_only
def test_a_path_on_a_drive_in_a_command_an_experiment_file_and_an_assignment(cli):
    saved = Path(__file__).parents[1] / "fixtures/format1/symmetric.npz"
    Path(r"C:\runs\ppo.npz").write_bytes(saved.read_bytes())
    Path(r"C:\x\agent.py").write_text(GREEDY_FILE)
    spec = r"C:\x\agent.py:Greedy:start=2"
    assert spec in cli(f"{COMPARE} -a '{spec}'").out

    Path("study.toml").write_text(
        f"[[environments]]\nid = 'BernoulliBandit-v0'\n[[agents]]\nuse = '{spec}'\n"
        "[[agents]]\nuse = 'C:\\runs\\ppo.npz'"
    )
    assert cli("run study.toml --out out --dry-run").status == 0

    Path("a.toml").write_text(
        "version = 2\nruns = 2\n[[problems]]\nid = 'BernoulliBandit-v0'\nargs.horizon = 10\n"
        f"thresholds = [{{ baseline = '{spec}', points = 1 }}]"
    )
    (exercise,) = ExerciseSet(read_assignment(Path("a.toml")), 0).play_baselines()
    assert list(exercise.baselines) == [spec]
