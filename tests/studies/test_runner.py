import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from helpers import GREEDY_FILE, ROOT, make

from agents import UCB1, BatchUCB, Thompson, compare, load_study, run_study, sweep
from agents.rl.loading import WEIGHTS

STUDY = """
runs = 1500
seed = 3

[[environments]]
name = "coins"
id = "BernoulliBandit-v0"
args = { horizon = 8 }

[[agents]]
use = "ucb1"
grid = { c = [0.5, 1] }
"""
RUN = "run study.toml --out out --workers 1"


def played(cli, text):
    Path("study.toml").write_text(text)
    status, out, err = cli(RUN)
    assert status == 0, err
    return int(out.split("Played ")[1].split()[0].replace(",", ""))


@pytest.mark.slow
def test_the_store_gives_back_what_compare_and_sweep_give(tmp_path):
    text = (
        STUDY
        + """
[[environments]]
id = "CloseGaussianBandit-v0"
grid = { gap = [1, 3.5], horizon = [5000, 1000] }
[[agents]]
use = "batch-ucb"
"""
    )
    (tmp_path / "study.toml").write_text(text.replace("grid = { c", 'only = ["coins"]\ngrid = { c'))
    ran = run_study(tmp_path / "study.toml", tmp_path / "out", workers=2)
    study = load_study(tmp_path / "out")
    agents = {"ucb1 (c=0.5)": UCB1(c=0.5), "ucb1 (c=1)": UCB1(c=1), "batch-ucb": BatchUCB()}
    direct = compare(agents, make("BernoulliBandit-v0", horizon=8), runs=1500, seed=3)
    assert study["coins"].to_frame().equals(direct.to_frame())
    for name, result in direct.items():
        assert np.array_equal(study["coins"][name].regret_curve, result.regret_curve)
        assert study["coins"][name].problem == result.problem
    swept = sweep(
        {"batch-ucb": BatchUCB()}, "CloseGaussianBandit-v0", "gap", [1, 3.5], runs=1500, seed=3
    )
    stored = study.sweeps["CloseGaussianBandit-v0 (horizon=5000)"]
    assert (stored.worst, stored.floor) == (swept.worst, swept.floor)
    assert str(study) == str(ran)
    assert study.versions[0]["numpy"] == np.__version__
    runs = study.to_frame(per_run=True)
    assert (len(study.to_frame()), len(runs)) == (7, 7 * 1500)
    assert runs.query("agent == 'ucb1 (c=1)'")["regret"].mean() == pytest.approx(
        direct["ucb1 (c=1)"].mean
    )


def test_only_what_is_new_is_computed(cli):
    assert [played(cli, STUDY), played(cli, STUDY)] == [3000, 0]
    text = STUDY.replace("0.5, 1", "2, 0.5, 1")
    assert played(cli, text) == 1500
    text += '[[agents]]\nuse = "thompson"\n'
    assert played(cli, text) == 1500
    Path("study.toml").write_text(text := text.replace("1500", "3000"))
    assert "4 cells, 8,000 runs to play" in cli(f"{RUN} --dry-run").out
    assert played(cli, text) == 4 * 2000  # the half-filled block is played again
    direct = compare([Thompson()], make("BernoulliBandit-v0", horizon=8), runs=3000, seed=3)
    assert np.array_equal(
        load_study("out")["coins"]["thompson"].regrets, direct["Thompson()"].regrets
    )
    assert played(cli, text.replace("seed = 3", "seed = 4")) == 12_000


def test_a_changed_file_helper_or_model_is_never_served_stale(cli):
    Path("mine").mkdir()
    Path("mine/helper.py").write_text(GREEDY_FILE)
    Path("mine/agent.py").write_text("from helper import Greedy\nclass Mine(Greedy): pass\n")
    shutil.copy(WEIGHTS / "bernoulli.npz", "model.npz")
    text = (
        STUDY.replace("1500", "50")
        + '[[agents]]\nuse = "mine/agent.py"\n[[agents]]\nuse = "model.npz"\n'
    )
    assert [played(cli, text), played(cli, text)] == [200, 0]
    before = load_study("out")["coins"]["mine/agent.py"].mean
    Path("mine/helper.py").write_text(GREEDY_FILE.replace("argmax", "argmin"))
    assert played(cli, text) == 50
    assert load_study("out")["coins"]["mine/agent.py"].mean != before
    Path("mine/agent.py").write_text("from helper import Greedy\nclass Mine(Greedy): x = 1\n")
    shutil.copy(WEIGHTS / "gaussian.npz", "model.npz")
    assert played(cli, text) == 100


@pytest.mark.slow
def test_trained_seeds_are_kept_and_are_the_unit(cli):
    text = (
        STUDY.replace("1500", "40")
        + """
[[train]]
algo = "a2c"
seeds = [0, 1]
settings = { steps = 512, copies = 16, evaluations = 1, selection_runs = 10 }
"""
    )
    assert played(cli, text) == 160
    kept = {path: path.stat().st_mtime_ns for path in Path("out/agents").iterdir()}
    assert played(cli, text.replace("[0, 1]", "[0, 1, 2]")) <= 40
    assert [path.stat().st_mtime_ns for path in kept] == list(kept.values())
    assert len(load_study("out")["coins"]["trained a2c"].seed_means) == 3


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("runs", "rnus", "unknown key 'rnus'. Did you mean 'runs'"),
        ("grid", "gird", "in agents #1: unknown key 'gird'. Did you mean 'grid'"),
        ("horizon", "horizn", "Did you mean 'horizon'"),
        ("c = ", "cc = ", "Did you mean 'c'"),
        ("0.5, 1", "0.5, -1", "c must be"),
        ("0.5, 1", "1, 1", "repeats"),
        ('"ucb1"', '"ucb1"\nonly = ["coin"]', "Did you mean 'coins'"),
        ('"ucb1"\ngrid = { c = [0.5, 1] }', '"minimax"', "gaussian arms.*only"),
        ("1500", '"many"', "in runs: .*integer, not 'many'"),
        ("1500", "", "not valid TOML.*line 2"),
        ("seed = 3", "version = 2", "format 2"),
        (
            "c = [0.5, 1]",
            ", ".join(f"x{i} = {list(range(10))}" for i in range(12)),
            "limit of 100,000",
        ),
        ("[[agents]]", '[[train]]\nalgo = "pp"\n[[agents]]', "Did you mean 'ppo'"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_is_named_before_any_work(tmp_path, old, new, message):
    (tmp_path / "study.toml").write_text(STUDY.replace(old, new))
    with pytest.raises(ValueError, match=message):
        run_study(tmp_path / "study.toml", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_file_saved_on_windows_reads_alike(cli):
    assert [played(cli, STUDY), played(cli, "\ufeff" + STUDY.replace("\n", "\r\n"))] == [3000, 0]


def test_a_folder_that_holds_something_else_is_left_alone(cli):
    played(cli, STUDY)
    Path("other.toml").write_text(STUDY.replace("seed = 3", "seed = 4"))
    assert "another study" in cli("run other.toml --out out").err
    for name in ("notes", "text", "database", "newer"):
        Path(name).mkdir()
    Path("notes/thesis.tex").write_text("mine")
    Path("text/results.sqlite").write_text("mine" * 100)
    shutil.copy("out/results.sqlite", "newer")
    for name, script in (
        ("database", "CREATE TABLE mine (x)"),
        ("newer", "PRAGMA user_version = 5"),
    ):
        with closing(sqlite3.connect(f"{name}/results.sqlite")) as database:
            database.executescript(script)
    reasons = {
        "notes": "something else",
        "text": "not a store",
        "database": "another program",
        "newer": "upgrade",
    }
    for name, reason in reasons.items():
        before = {path: path.read_bytes() for path in Path(name).iterdir()}
        assert reason in cli(f"run study.toml --out {name}").err
        assert {path: path.read_bytes() for path in Path(name).iterdir()} == before


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/studies/*.toml")), ids=lambda p: p.name)
@pytest.mark.slow
def test_the_example_studies_are_valid(cli, path):
    status, out, err = cli(f"run {path} --out out --dry-run")
    assert (status, err, "runs to play" in out, Path("out").exists()) == (0, "", True, False)
