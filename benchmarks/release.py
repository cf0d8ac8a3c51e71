"""Steps per second beside release 0.2.0, which is taken from git and run in a second process."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from benchmarks import cases
from benchmarks.timing import Row

RELEASE = "787d486"
ROOT = Path(__file__).parents[1]
PAIRS = 7


@contextmanager
def _server(folder):
    """Yield a function that calls a function of `cases`, with the packages in this folder."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    environment = os.environ | {"PYTHONPATH": str(folder), "OMP_NUM_THREADS": "1"}
    with subprocess.Popen(
        [sys.executable, "-P", cases.__file__], env=environment, **pipes
    ) as child:

        def call(*request):
            print(json.dumps(request), file=child.stdin, flush=True)
            return json.loads(child.stdout.readline())

        yield call


@contextmanager
def both_releases():
    """Yield the callers of today's code and of the release's."""
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(
            ["git", "archive", RELEASE, "agents", "bandit_gym"], cwd=ROOT
        )
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        with _server(ROOT) as today, _server(folder) as release:
            yield today, release


def rows(names=None):
    with both_releases() as (today, release):
        for name in names or release("agent_names"):  # it has none of the later policies
            for horizon in (1000, 30):
                runs = release("runs_to_time", name, horizon)
                today("seconds", name, horizon, runs)
                pairs = [
                    [side("seconds", name, horizon, runs) for side in (today, release)]
                    for _ in range(PAIRS)
                ]
                rate = (
                    runs
                    * cases.steps_of(name, horizon)
                    / statistics.median(ours for ours, _ in pairs)
                )
                yield Row(
                    f"{name}, horizon {horizon:,}, over 0.2.0",
                    statistics.median(theirs / ours for ours, theirs in pairs),
                    at_least=1 if name == "plain Python agent" else 0.85,
                    detail=f"{rate:.3g} steps/s",
                )
