"""Copies functions with everything that they refer to, and describes all of it for a cache key.

Numba freezes globals, closures and module attributes as it compiles. It is given only these copies,
so compiled code can hold nothing that the key leaves out.
"""

import dataclasses
import hashlib
import inspect
import random
import sys
from argparse import Namespace
from collections.abc import Collection, Iterator
from enum import Enum
from functools import lru_cache
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

_VERSIONED = ("builtins", "math", "cmath", "operator", "_operator", "numpy", "numba")
_LARGEST_CONSTANT = 10**6  # bytes; Numba refers to a larger array by its address
_MISSING = object()


@dataclasses.dataclass(eq=False)
class FunctionCopy:
    original: FunctionType
    scope: dict[str, Any] = dataclasses.field(default_factory=dict)
    closure: list[Any] = dataclasses.field(default_factory=list)
    defaults: list[Any] = dataclasses.field(default_factory=list)


@dataclasses.dataclass(eq=False)
class NamespaceCopy:
    """The attributes of a module, a class or a settings object that some function names."""

    name: str
    members: dict[str, Any]


class Snapshot:
    """Copies of some functions as they are now, and a key that changes whenever they would.

    Attributes:
        names: Every global and attribute name that the copied functions use.
        certain: Whether the key means the same code in another process too.
    """

    def __init__(self) -> None:
        self.names: set[str] = set()
        self.certain = True
        self.functions: dict[FunctionType, FunctionCopy] = {}
        self._parts: list[Any] = []

    @property
    def key(self) -> str:
        return hashlib.sha256(repr(self._parts).encode()).hexdigest()[:20]

    def note(self, *facts: Any) -> None:
        self._parts.append(facts)

    def value(self, value: Any) -> Any:
        return self._copy(value, ())

    def function(self, function: FunctionType) -> FunctionCopy:
        if function in self.functions:
            self.note("again", list(self.functions).index(function))
            return self.functions[function]
        copy = self.functions[function] = FunctionCopy(function)
        names, digest = _read(function.__code__)
        self.names.update(names)
        self.note(function.__module__, digest, len(function.__defaults__ or ()))
        for name in names:
            if name in function.__globals__:
                self.note(name)
                copy.scope[name] = self._copy(function.__globals__[name], names)
        copy.closure = [self._copy(_contents(cell), names) for cell in function.__closure__ or ()]
        copy.defaults = [self._copy(value, names) for value in function.__defaults__ or ()]
        return copy

    def _copy(self, value: Any, names: Collection[str], inside: tuple[int, ...] = ()) -> Any:
        if _is_unseeded(value) or value is _MISSING or id(value) in inside:
            self.note("left out")
            return _MISSING  # Numba then refuses the line that uses it
        if value is None or type(value) in (bool, int, float, complex, str, bytes):
            self.note(value)
            return value
        if isinstance(value, np.ndarray | np.generic) or is_list_of_numbers(value):
            return self._array(value)
        if isinstance(value, tuple):
            self.note("tuple", len(value), getattr(value, "_fields", None))
            items = [self._copy(item, names, inside) for item in value]
            return value._make(items) if hasattr(value, "_make") else tuple(items)
        if name := _library_name(value):
            self.note(name)
            return value
        if isinstance(value, FunctionType):
            return self.function(value)
        if _is_namespace(value):
            members = {}
            for name, member in _members(value, names):
                self.note("member", name)
                members[name] = self._copy(member, names, (*inside, id(value)))
            self.note("end")
            return NamespaceCopy(getattr(value, "__name__", type(value).__name__), members)
        self.note("object", id(value))  # the compiled loop keeps it alive, so the id stays its own
        self.certain = False
        return value

    def _array(self, value: Any) -> Any:
        array = np.array(value)
        self.note(str(array.dtype), array.shape, hashlib.sha256(array.tobytes()).hexdigest())
        self.note(isinstance(value, np.generic), array.flags.c_contiguous)
        self.certain &= array.nbytes <= _LARGEST_CONSTANT
        return array[()] if isinstance(value, np.generic) else array


def is_list_of_numbers(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, int | float) for item in value)


def is_settings_object(value: Any) -> bool:
    """Return whether `value` is an object that just holds named values."""
    instance = dataclasses.is_dataclass(value) and not isinstance(value, type)
    return instance or isinstance(value, SimpleNamespace | Namespace)


@lru_cache(maxsize=4096)
def _read(code: CodeType) -> tuple[tuple[str, ...], str]:
    """Return the names that the code uses, and a digest of what it does, wherever it stands."""
    names, constants = set(code.co_names), []
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            inner_names, constant = _read(constant)
            names.update(inner_names)
        constants.append(sorted(map(repr, constant)) if type(constant) is frozenset else constant)
    shape = (code.co_argcount, code.co_kwonlyargcount, code.co_flags, code.co_exceptiontable)
    variables = (code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars)
    text = repr((code.co_code, constants, shape, variables))
    return tuple(sorted(names)), hashlib.sha256(text.encode()).hexdigest()


def _contents(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return _MISSING


def _is_unseeded(value: Any) -> bool:
    """Return whether it draws from a global generator, which no seed reaches under Numba."""
    return isinstance(getattr(value, "__self__", None), random.Random | np.random.RandomState)


def _library_name(value: Any) -> str | None:
    """Return the name of a function or a type that Python's or NumPy's version fixes."""
    module = "numpy" if isinstance(value, np.ufunc) else getattr(value, "__module__", None)
    if not isinstance(module, str) or module.partition(".")[0] not in _VERSIONED:
        return None
    name = getattr(value, "__name__", "")
    return f"{module}.{name}" if getattr(sys.modules.get(module), name, None) is value else None


def _is_namespace(value: Any) -> bool:
    if isinstance(value, type):
        return type(value) is type and not issubclass(value, tuple | BaseException | Enum)
    return isinstance(value, ModuleType) or is_settings_object(value)


def _members(holder: Any, names: Collection[str]) -> Iterator[tuple[str, Any]]:
    for name in names:
        if isinstance(holder, ModuleType):  # `getattr` would set off lazy imports and warnings
            member = vars(holder).get(name, _MISSING)
        else:
            member = inspect.getattr_static(holder, name, _MISSING)
        if member is not _MISSING:
            yield name, member.__func__ if isinstance(member, staticmethod) else member
