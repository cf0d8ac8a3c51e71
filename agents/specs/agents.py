"""Agents written as text: `ucb1:c=2`, `my_file.py:MyAgent`, `ppo.npz`."""

import glob
import inspect
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from agents.policies.base import BUILT_IN
from agents.rl.loading import load
from agents.specs.agent_file import find_class
from agents.specs.values import parse_arguments
from bandit_gym.core import checks as check
from bandit_gym.core.user_code import split_file, users_code

_FILE = re.compile(r"(?P<source>.+?\.py(?::\w+(?![\w=]))?)(?::(?P<arguments>.*))?")


def split_spec(spec: str) -> tuple[str, dict[str, Any]]:
    """Split `SOURCE:key=value,...` into the source and its arguments."""
    if match := _FILE.fullmatch(spec):
        source, arguments = match["source"], match["arguments"]
    else:
        source, _, arguments = spec.partition(":")
    return source, parse_arguments([arguments] if arguments else [])


def is_saved(source: str, folder: Path) -> bool:
    """Whether `source` names saved agents, as opposed to a built-in one or a Python file."""
    if source in BUILT_IN or _FILE.fullmatch(source):
        return False
    return bool(set(source) & set("./*")) or (folder / source).is_file()


def saved_files(source: str, folder: Path) -> list[Path]:
    """Return the named file, or those that match a pattern: the seeds of one algorithm."""
    matches = [] if (folder / source).exists() else sorted(glob.glob(source, root_dir=folder))
    return [folder / name for name in matches or [source]]


def build_agent(
    source: str, arguments: Mapping[str, Any], *, folder: Path = Path(), trust_pickle: bool = False
) -> Any:
    """Build a built-in agent by name, a user's from `file.py[:Class]`, or a saved one."""
    if is_saved(source, folder):
        check.absent("to a saved agent", **arguments)
        seeds = [load(path, trust_pickle=trust_pickle) for path in saved_files(source, folder)]
        return seeds if len(seeds) > 1 else seeds[0]
    if not _FILE.fullmatch(source):
        return BUILT_IN[check.choice("agent", source, BUILT_IN)](**arguments)
    file, name = split_file(source)
    kind = find_class(folder / file, name)
    check.keywords(kind.__name__, kind, arguments)
    try:
        inspect.signature(kind).bind(**arguments)
    except TypeError as error:
        raise TypeError(f"cannot make a {kind.__name__}: {error}") from None
    with users_code():
        return kind(**arguments)


def agents_from(specs: Iterable[str], trust_pickle: bool = False) -> dict[str, Any]:
    """Build each agent, named by its text."""
    agents = {}
    for spec in specs:
        if spec in agents:
            raise ValueError(f"the agent {spec} is given twice")
        agents[spec] = build_agent(*split_spec(spec), trust_pickle=trust_pickle)
    return agents
