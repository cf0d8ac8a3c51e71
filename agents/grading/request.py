"""What a student's process is told about the agent to play, and the names that mark an agent."""

import ast
from pathlib import Path
from typing import Any, NamedTuple

AGENT = "agent"  # a file or an instance of this name is the one that is handed in
# Carries an object from `agents.check`. Hidden files are left out of students' submissions.
PICKLED_AGENT = Path(".agent.pickle")


class AgentRequest(NamedTuple):
    """A file, and an assignment's rules on how to find and make the agent in it.

    Attributes:
        folder: The submission's files. Each process runs in a copy of its own.
        file: The agent's file, within the folder.
        is_named: Whether the file's name says that it holds the agent.
        provided: The teacher's files, which are put beside the agent's.
        read_log: The file in which the process lists what it reads outside the folder.
        allow_fitting: Whether a `fit_to` gets the environment, which shows it the whole problem.
    """

    folder: Path
    file: Path
    name: str | None = None
    arguments: dict[str, Any] | None = None
    adapter: Path | None = None
    forbid_built_ins: bool = False
    is_named: bool = True
    provided: tuple[Path, ...] = ()
    read_log: Path | None = None
    allow_fitting: bool = False

    @property
    def path(self) -> Path:
        return self.folder / self.file


def methods_called_by(adapter: Path | None) -> set[str]:
    """Return the attribute names in an adapter, by which the student's class is recognised."""
    nodes = ast.walk(ast.parse(adapter.read_bytes() if adapter else b""))
    return {each.attr for each in nodes if isinstance(each, ast.Attribute) and each.attr[0] != "_"}
