import gc
import os
import shlex
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")
os.environ["MPLBACKEND"] = "Agg"
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["PYTHONPATH"] = str(Path(__file__).parent)  # so that worker processes find `helpers`
# Compiling takes much of the tests' time, and a fifth less with lighter optimising. Numba's
# cache doesn't tell the two levels apart, so the tests keep their compiled code to themselves.
os.environ.update(NUMBA_OPT="1", NUMBA_LOOP_VECTORIZE="0")
os.environ.setdefault("NUMBA_CACHE_DIR", str(Path(__file__).parents[1] / ".pytest_cache" / "numba"))
gc.set_threshold(20_000)  # importing and compiling make millions of objects, and few are garbage


def pytest_collection_finish():
    """Spare the garbage collector from walking the libraries' objects again and again."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["BANDIT_GYM_CACHE"] = str(tmp_path_factory.mktemp("cache"))


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a command line in this process, in a temporary folder."""
    from agents.cli import run  # NumPy must load after OMP_NUM_THREADS is set

    monkeypatch.chdir(tmp_path)
    return lambda line: Outcome(run(shlex.split(line)), *capsys.readouterr())
