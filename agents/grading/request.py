"""What a student's process is asked to play."""

import ast
from pathlib import Path
from typing import Any, NamedTuple

NEWEST_FORMAT = 2


class Request(NamedTuple):
    """The file, and an assignment's rules on how to find and make the agent in it."""

    path: Path
    name: str | None = None
    arguments: dict[str, Any] | None = None
    adapter: Path | None = None
    forbid_built_ins: bool = False
    format: int = NEWEST_FORMAT  # of the assignment


def methods_called_by(adapter: Path | None) -> set[str]:
    """Return the names by which a student's class is told from their other classes."""
    nodes = ast.walk(ast.parse(adapter.read_bytes() if adapter else b""))
    return {each.attr for each in nodes if isinstance(each, ast.Attribute) and each.attr[0] != "_"}
