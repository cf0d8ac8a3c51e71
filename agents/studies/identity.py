"""Keys for stored work. A key covers all that decides the numbers, so nothing is served stale."""

import ast
import hashlib
import inspect
import json
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from agents.policies.base import BUILT_IN
from agents.rl.brain import Brain
from agents.rl.pretrained import WEIGHTS, Pretrained


@cache
def release() -> str:
    return version("bandit-gym-suite")


def key_of(*parts: Any) -> str:
    text = json.dumps([release(), *parts], sort_keys=True, default=repr)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def file_key(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def brain_key(brain: Brain) -> str:
    weights = {
        name: hashlib.sha256(each.tobytes()).hexdigest() for name, each in brain.weights.items()
    }
    strides = [] if brain.stride is None else [brain.stride]
    return key_of(brain.network, brain.features, brain.trained_on, weights, *strides)


@cache
def code_key(name: str) -> str:
    shipped = sorted(WEIGHTS.iterdir()) if issubclass(BUILT_IN[name], Pretrained) else []
    return key_of(*map(file_key, [Path(inspect.getfile(BUILT_IN[name])), *shipped]))


def built_in_key(name: str, arguments: Mapping[str, Any]) -> str:
    return key_of(name, arguments, code_key(name))


def source_key(path: Path) -> str:
    """Hash an agent's file, and each file beside it that it imports, however indirectly."""
    folder, found, waiting = path.parent, {}, [path]
    while waiting:
        file = waiting.pop()
        if (name := file.relative_to(folder).as_posix()) not in found:
            found[name] = file_key(file)
            for module in _imported(file):
                waiting += [*folder.glob(f"{module}.py"), *folder.glob(f"{module}/**/*.py")]
    return key_of(found)


def _imported(file: Path) -> set[str]:
    try:
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
    except SyntaxError:  # then importing it fails too
        return set()
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    return {name.partition(".")[0] for name in names} - {"", "agents", "bandit_gym"}
