"""The copies of an agent and an environment that a block plays, and why some can't be made."""

import copy
import io
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from types import FunctionType, ModuleType
from typing import Any, TypeVar

from gymnasium.wrappers import RecordVideo

from agents.engine.environment import Env, layers

Thing = TypeVar("Thing")

_ADVICE = {
    "agent": "Make that in reset, or give the agent a __getstate__ that leaves it out",
    "environment": "Leave out what holds it; record= keeps each run's rewards and actions",
}


def copy_of(thing: Thing, role: str) -> Thing:
    """`role` is "agent" or "environment"."""
    try:
        return copy.deepcopy(thing)
    except Exception as error:
        raise TypeError(
            f"each block of runs plays its own copy of the {role}, but "
            f"{culprit(thing, copy.deepcopy)}, which can't be copied ({error}). {_ADVICE[role]}"
        ) from None


@contextmanager
def own_env(env: Env, first_run: int = 0) -> Iterator[Env]:
    """Yield a copy, and close it. Its videos are numbered by run, so no copy replaces another's."""
    with closing(copy_of(env, "environment")) as own:
        for layer in layers(own):
            if isinstance(layer, RecordVideo):
                layer.episode_id += first_run
        yield own


def culprit(thing: Any, attempt: Callable[[Any], Any]) -> str:
    """Name the innermost part of `thing` on which `attempt` fails, and say what that is."""
    path, seen = type(thing).__name__, {id(thing)}
    while found := next(_failing(thing, attempt, seen), None):
        step, thing = found
        path = path + step if step[0] in ".[" else step
    kind = "an open file" if isinstance(thing, io.IOBase) else f"a {type(thing).__name__}"
    return f"{path} is {kind}"


def _failing(
    thing: Any, attempt: Callable[[Any], Any], seen: set[int]
) -> Iterator[tuple[str, Any]]:
    for step, part in _parts(thing):
        if id(part) not in seen:
            seen.add(id(part))
            try:
                attempt(part)
            except Exception:
                yield step, part


def _parts(thing: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(thing, dict):
        yield from ((f"[{key!r}]", each) for key, each in thing.items())
    elif isinstance(thing, list | tuple):
        yield from ((f"[{at}]", each) for at, each in enumerate(thing))
    elif isinstance(thing, FunctionType):
        used = thing.__globals__.keys() & thing.__code__.co_names
        yield from ((f"the global {name}", thing.__globals__[name]) for name in sorted(used))
    elif not isinstance(thing, io.IOBase | ModuleType):
        held = getattr(thing, "__dict__", {}).items()
        yield from ((f".{name}", each) for name, each in held if name != "__dict__")
        if not isinstance(thing, type):
            yield type(thing).__name__, type(thing)
