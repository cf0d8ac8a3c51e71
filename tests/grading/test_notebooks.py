"""What is run of a notebook, or of a script that was exported from one."""

import json

import pytest
from helpers import GREEDY_FILE, notebook

from agents.grading.faults import FaultError, Kind, Limits
from agents.grading.loading import AgentLoader, AgentRequest, explain

EXPERIMENT = "raise SystemExit('an experiment ran')"


def made(tmp_path, name, text, **rules):
    (tmp_path / name).write_text(text)
    return AgentLoader(AgentRequest(tmp_path / name, **rules)).fresh_agent(0)


@pytest.mark.parametrize(
    "before",
    [
        ["START = 7"],
        ["START = 3", "START += 4"],
        ["!pip install numpy \\\n  scipy\n%matplotlib inline\nfiles = !ls\nnp.argmax?\nSTART = 7"],
        ["pip install numpy", "%%bash\nexit 1", "this is no Python", "%%time\nSTART = 7"],
        ["START = (17\n% 10)"],
        ["T = []\nfor i in range(7):\n    T.append(1)\nSTART = len(T)"],
        ["T = {}\nT['a'] = 7", "def find():\n    return T['a']", "START = find()"],
        ["def set_up():\n    global START\n    START = 7", "set_up()"],
        ["from google.colab import drive\ndrive.mount('x')", "await thing()", "START = 7"],
        ["%%writefile settings.py\nSTART = 7", "from settings import START"],
        ["from math import *", "try:\n    START = isqrt(49)\nexcept NameError:\n    %pip list"],
    ],
)
def test_what_the_agent_needs_is_run_and_nothing_else(tmp_path, before):
    after = f"for start in (1, 2):\n    agent = Greedy(start)\n    {EXPERIMENT}"
    cells = [*before, EXPERIMENT, GREEDY_FILE, "agent = Greedy(START)", after]
    assert made(tmp_path, "a.ipynb", notebook(*cells)).start == 7


@pytest.mark.parametrize(
    "top",
    [
        "get_ipython().system('pip install x')\nSTART = 7",
        "!pip install x\nSTART = 7",
        "get_ipython().run_cell_magic('time', '', 'HALF = 3.5\\nSTART = 2 * HALF\\n')",
        "# In[1]:\nSTART = 7",
    ],
)
def test_an_exported_script(tmp_path, top):
    text = f"{top}\n{GREEDY_FILE}\nagent = Greedy(START)\n{EXPERIMENT}\n".replace("\n", "\r\n")
    assert made(tmp_path, "a.py", text).start == 7


@pytest.mark.parametrize(("top", "format"), [("# get_ipython()", 2), ("# In[1]:", 1)])
def test_a_plain_script_runs_whole(tmp_path, top, format):
    with pytest.raises(SystemExit, match="an experiment ran"):
        made(tmp_path, "a.py", f"{top}\n{GREEDY_FILE}\n{EXPERIMENT}", format=format)


@pytest.mark.parametrize(
    ("cell", "kind", "place"),
    [
        ("x = 1\nclass A:\n    y = x / 0", Kind.CRASH, "line 3, in A: y = x / 0"),
        ("class A:\n    def act(self)\n        pass", Kind.SYNTAX, "line 2: def act(self)"),
    ],
)
def test_an_error_is_placed_in_its_cell(tmp_path, cell, kind, place):
    with pytest.raises((ZeroDivisionError, SyntaxError)) as caught:
        made(tmp_path, "a.ipynb", notebook("import os\nimport sys", cell))
    fault = explain(caught.value, "", tmp_path, Limits.of(1))
    assert (fault.kind, fault.lines[-1]) == (kind, f"a.ipynb, code cell 2, {place}")


@pytest.mark.parametrize("text", ["", "[]", notebook("x")[:-9], json.dumps({"nbformat": 4})])
def test_a_file_that_is_no_notebook(tmp_path, text):
    with pytest.raises(FaultError, match="not a notebook that Jupyter could open"):
        made(tmp_path, "a.ipynb", text)
