"""What the tests of checking and grading share."""

import csv
import io
import zipfile
from pathlib import Path

from helpers import make

from agents.grading.faults import Limits
from agents.grading.marking import play
from agents.grading.request import AgentRequest

LIMITS = Limits.of(20)


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(content := io.BytesIO(), "w", compression) as archive:
        for name, each in files.items():
            archive.writestr(name, each)
    return content.getvalue()


def request_for(folder, files, **rules):
    """Write the files, and return the request to play the first of them."""
    write(folder, files)
    return AgentRequest(folder.absolute(), Path(next(iter(files))), **rules)


def played(folder, files, limits=LIMITS, **rules):
    """Play the first of the files for a few short runs, in a process of its own."""
    env = make("GaussianBandit-v0", n_arms=3, horizon=30)
    return play(request_for(folder, files, **rules), limits, env, 4, 5)


def rows_in(path="grades/gradebook.csv"):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
