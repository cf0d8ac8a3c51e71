"""Finds the constants that an agent plays with, so that its author can see which values counted."""

import dis
import reprlib
from collections.abc import Iterator
from numbers import Number
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from agents.files.reads import is_installed


def constants_of(agent: Any) -> dict[str, str]:
    """Return the plain values of an instance or a class, and of the globals that its code reads."""
    attributes = _attributes(agent)
    values = attributes | globals_of(agent) | attributes
    return {
        name: _shown(each) for name, each in values.items() if name[0] != "_" and is_plain(each)
    }


def globals_of(agent: Any) -> dict[str, Any]:
    """Return the globals that an agent's methods read, and that the functions they call read."""
    found = {}
    waiting = list(_attributes(agent).values())
    seen = set()
    while waiting:
        function = getattr(each := waiting.pop(), "__func__", each)
        is_own = type(function) is FunctionType and not is_installed(function.__code__.co_filename)
        if is_own and function not in seen:
            seen.add(function)
            for name in _globals_read(function.__code__):
                found[name] = function.__globals__.get(name)
                waiting.append(found[name])
    return found


def _attributes(agent: Any) -> dict[str, Any]:
    kind = agent if isinstance(agent, type) else type(agent)
    members = {name: each for base in kind.__mro__[::-1] for name, each in vars(base).items()}
    return members | ({} if agent is kind else getattr(agent, "__dict__", {}))


def _globals_read(code: CodeType) -> Iterator[str]:
    for each in dis.get_instructions(code):
        if isinstance(each.argval, CodeType):
            yield from _globals_read(each.argval)
        elif each.opname == "LOAD_GLOBAL":
            yield each.argval


def is_plain(value: Any) -> bool:
    """Return whether the value is a number or a text, or a short collection of those."""
    if type(value) in (dict, list, tuple):
        parts = value.values() if isinstance(value, dict) else value
        return 0 < len(parts) <= 6 and all(isinstance(each, Number | str) for each in parts)
    return isinstance(value, Number | str)


def _shown(value: Any) -> str:
    return reprlib.repr(value.item() if isinstance(value, np.generic) else value)
