"""Writes a first assignment for a teacher to edit, with the files for the students."""

import secrets
from importlib.resources import files
from pathlib import Path

from agents.files.writing import atomic, claim

ASSIGNMENT, HANDOUT, SUBMISSIONS = "assignment.toml", "handout", "submissions"
_TEMPLATES = {
    ASSIGNMENT: "teacher.toml",
    f"{HANDOUT}/{ASSIGNMENT}": "handout.toml",
    f"{HANDOUT}/agent.py": "agent.py.txt",
}


def write_starter(folder: Path) -> None:
    claim(folder, marker="")
    seed = f"{2**62 + secrets.randbits(62):_}"
    for name, template in _TEMPLATES.items():
        text = (files("agents.grading") / "templates" / template).read_text("utf-8")
        with atomic(folder / name) as file:
            file.write(text.replace("SEED", seed).encode())
    (folder / SUBMISSIONS).mkdir()
