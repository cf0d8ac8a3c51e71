"""A user's file gets the modules that lie beside it, whatever another file has imported."""

import sys

import pytest
from helpers import make

from agents import compare, evaluate, load_study
from agents.specs import agents_from

AGENT = """
import importlib, pickle
{top}

class Agent:
    def reset(self, problem, rng):
        {inside}
        self.arm = arm
    def act(self, observation):
        return self.arm
    def update(self, arm, reward, pulls):
        pass
"""
FORMS = {
    "at the top": ("from util import arm", "pass"),
    "in reset": ("", "from util import arm"),
    "set up at the top": ("import util; util.also = util.arm", "from util import also as arm"),
    "by name": ("", "arm = importlib.import_module('util').arm"),
    "through another": ("import middle", "arm = middle.arm()"),
    "in a package": ("", "from parts.deep import arm"),
    "unpickled": ("", r"arm = pickle.loads(b'cutil\narm\n.')"),
}
STUDY = """
runs = 3
[[environments]]
id = "GaussianBandit-v0"
args = { means = [1, 0], horizon = 5 }
[[agents]]
use = "0/agent.py"
[[agents]]
use = "1/agent.py"
"""


def env():
    return make("GaussianBandit-v0", means=[1, 0], horizon=5)


def write(folder, form):
    top, inside = FORMS[form]
    for arm in "01":
        (folder / arm / "parts").mkdir(parents=True)
        (folder / arm / "agent.py").write_text(AGENT.format(top=top, inside=inside))
        (folder / arm / "util.py").write_text(f"arm = {arm}")
        (folder / arm / "middle.py").write_text("def arm():\n import util\n return util.arm")
        (folder / arm / "parts" / "deep.py").write_text("from .value import arm")
        (folder / arm / "parts" / "value.py").write_text(f"arm = {arm}")
    return agents_from(str(folder / arm / "agent.py") for arm in "01")


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.slow)])
@pytest.mark.parametrize("form", FORMS)
def test_each_file_gets_its_own(form, workers, tmp_path):
    results = compare(write(tmp_path, form), env(), runs=3, workers=workers)
    assert [each.mean for each in results.values()] == [0, 5]
    assert "util" not in sys.modules


def test_the_program_s_own_module_of_that_name_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "util", mine := type(sys)("util"))
    mine.arm = 0
    _, second = write(tmp_path, "in reset").values()
    assert evaluate(second, env(), runs=2).mean == 5
    assert sys.modules["util"] is mine


def test_a_study_keeps_each_one_s_results_and_sees_an_edit(cli, tmp_path):
    write(tmp_path, "by name")
    (tmp_path / "study.toml").write_text(STUDY)

    def means():
        assert cli("run study.toml --out out --workers 1").status == 0
        (results,) = load_study("out").values()
        return [each.mean for each in results.values()]

    assert means() == [0, 5]
    (tmp_path / "0" / "util.py").write_text("arm = 1")
    assert means() == [5, 5]
