"""Loads an agent's class from a user's Python file."""

import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from agents.policies.base import STEPPING, STEPPING_MANY
from bandit_gym.core import checks as check
from bandit_gym.core.blame import users_code


def run_file(path: Path) -> ModuleType:
    """Run the file, which may import its neighbours.

    Neither it nor they stay in `sys.modules`. So their classes are pickled by value and reach
    workers that can't see the files, and two folders may each have a helper of the same name.
    """
    if not path.is_file():
        raise ValueError(f"there is no agent file {path}")
    module, folder = ModuleType("_agent_file"), path.resolve().parent
    module.__file__ = str(path)
    before, cached = set(sys.modules), sys.dont_write_bytecode
    sys.modules[module.__name__] = module
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True  # an edit within a second of the last would go unseen
    try:
        with users_code():
            exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
    finally:
        sys.dont_write_bytecode = cached
        sys.path.remove(str(folder))
        if str(folder) not in sys.path:
            sys.path.append(str(folder))  # for imports inside methods
        new = set(sys.modules) - before
        beside = {name for name in new if _is_in(sys.modules[name], folder / name)}
        for name in new:
            if name == module.__name__ or name.partition(".")[0] in beside:
                del sys.modules[name]
    return module


def _is_in(module: ModuleType, stem: Path) -> bool:
    return vars(module).get("__file__") in (f"{stem}.py", str(stem / "__init__.py"))


def find_class(path: Path, name: str | None) -> type[Any]:
    """Return the named class or, without a name, the file's one agent."""
    module = run_file(path)
    classes = {key: value for key, value in vars(module).items() if isinstance(value, type)}
    own = {key: kind for key, kind in classes.items() if kind.__module__ == module.__name__}
    if name is not None:
        if name not in classes:
            raise ValueError(f"{path.name} has no class {name!r}. {check.nearest(name, own)}")
        return classes[name]
    scores = {
        kind: max(sum(hasattr(kind, name) for name in names) for names in (STEPPING, STEPPING_MANY))
        for kind in own.values()
    }
    best = [kind for kind, score in scores.items() if score == max(scores.values()) > 0]
    leaves = [kind for kind in best if not any(kind in other.__mro__[1:] for other in best)]
    if not leaves:
        raise ValueError(f"{path.name} has no class with the methods reset, act and update")
    if len(leaves) > 1:
        names = [kind.__name__ for kind in leaves]
        raise ValueError(
            f"{path.name} has several agents ({', '.join(names)}); "
            f"keep one, or name it as in {path.name}:{names[0]}"
        )
    return leaves[0]
