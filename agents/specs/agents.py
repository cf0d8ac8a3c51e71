"""Agents written as text: `ucb1:c=2`, `my_file.py:MyAgent`, `ppo.npz`, `tuned:ucb1`."""

import inspect
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from agents.engine.tuning.tuned import Tuned
from agents.policies.base import BUILT_IN
from agents.rl.loading import load
from agents.specs.agent_file import find_class
from agents.specs.saved import STATISTICS, saved_seeds
from agents.specs.values import parse_arguments
from bandit_gym.core import checks as check
from bandit_gym.core.user_code import split_file, users_code

TUNED, TUNED_UCB = "tuned:", "tuned-ucb"
_FILE = re.compile(r"(?P<source>.+?\.py(?::\w+(?![\w=]))?)(?::(?P<arguments>.*))?")


def split_spec(spec: str) -> tuple[str, dict[str, Any]]:
    """Split `SOURCE:key=value,...` into the source and its arguments."""
    if spec.startswith(TUNED):
        source, given = split_spec(spec.removeprefix(TUNED))
        return TUNED + source, given
    if match := _FILE.fullmatch(spec):
        source, arguments = match["source"], match["arguments"]
    else:
        source, _, arguments = spec.partition(":")
    return source, parse_arguments([arguments] if arguments else [])


def is_tuned(source: str) -> bool:
    return source == TUNED_UCB or source.startswith(TUNED)


def is_saved(source: str, folder: Path) -> bool:
    """Whether `source` names saved agents, as opposed to a built-in one or a Python file."""
    if source in BUILT_IN or is_tuned(source) or _FILE.fullmatch(source):
        return False
    return bool(set(source) & set("./*")) or (folder / source).is_file()


def deciding_files(source: str, arguments: Mapping[str, Any], folder: Path) -> list[list[Path]]:
    """Return the files that decide each saved seed's play: its own, and then any statistics."""
    seeds = saved_seeds(source, arguments.get(STATISTICS), folder)
    return [[each for each in seed if isinstance(each, Path)] for seed in seeds]


def build_agent(
    source: str, arguments: Mapping[str, Any], *, folder: Path = Path(), trust_pickle: bool = False
) -> Any:
    """Build a built-in agent by name, a user's from `file.py[:Class]`, or a saved one."""
    if is_tuned(source):
        return build_tuned(source, arguments, folder=folder)
    if is_saved(source, folder):
        for name in arguments:
            check.choice("argument of a saved agent", name, [STATISTICS])
        seeds = [
            load(path, trust_pickle=trust_pickle, vec_normalize=statistics)
            for path, statistics in saved_seeds(source, arguments.get(STATISTICS), folder)
        ]
        return seeds if len(seeds) > 1 else seeds[0]
    kind = _kind_of(source, folder)
    if source in BUILT_IN:
        return kind(**arguments)
    check.keywords(kind.__name__, kind, arguments)
    try:
        inspect.signature(kind).bind(**arguments)
    except TypeError as error:
        raise TypeError(f"cannot make a {kind.__name__}: {error}") from None
    with users_code():
        return kind(**arguments)


def build_tuned(
    source: str,
    arguments: Mapping[str, Any],
    *,
    folder: Path = Path(),
    grid: Mapping[str, Any] | None = None,
) -> Tuned:
    """A list among the arguments joins the grid, and the others stay fixed."""
    source, fixed = source.removeprefix(TUNED), dict(arguments)
    if is_saved(source, folder):
        raise ValueError(f"{source} is a saved agent, and has no arguments to tune")
    runs = fixed.pop("tuning_runs", None)
    if twice := fixed.keys() & (grid or {}):
        raise ValueError(f"the argument {min(twice)} is given twice")
    listed = {key: fixed.pop(key) for key, value in [*fixed.items()] if check.is_list(value)}
    kind = None if source == TUNED_UCB else _kind_of(source, folder)
    return Tuned(kind, grid={**listed, **(grid or {})} or None, args=fixed, runs=runs)


def _kind_of(source: str, folder: Path) -> type[Any]:
    if not _FILE.fullmatch(source):
        return BUILT_IN[check.choice("agent", source, [*BUILT_IN, TUNED_UCB])]
    file, name = split_file(source)
    return find_class(folder / file, name)


def distinct(specs: Iterable[str]) -> list[str]:
    for spec, count in (counts := Counter(specs)).items():
        if count > 1:
            raise ValueError(f"the agent {spec} is given twice")
    return list(counts)


def agents_from(specs: Iterable[str], trust_pickle: bool = False) -> dict[str, Any]:
    """Build each agent, named by its text."""
    return {
        spec: build_agent(*split_spec(spec), trust_pickle=trust_pickle) for spec in distinct(specs)
    }
