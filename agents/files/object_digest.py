"""Identifies objects as they are in memory, with all of a user's code that they can reach.

A pickle would not do. It names an imported class without its code, and equal objects often pickle
differently. Our code and that of libraries counts by name, so a key must add their versions.
"""

import copyreg
import dis
import functools
import gc
import hashlib
import random
import sys
from collections.abc import Iterator
from contextlib import suppress
from types import CellType, CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import numpy as np

from agents.files.fingerprint import digest, sources_digest
from agents.files.reads import state_of
from bandit_gym.core.user_modules import OURS, Importer, is_library

_PLAIN = (type(None), bool, int, float, complex, str, bytes, type(...))
_CODE = ("co_code", "co_consts", "co_names", "co_varnames", "co_freevars", "co_cellvars")
_SIGNATURE = ("co_argcount", "co_posonlyargcount", "co_kwonlyargcount", "co_flags")
_BOOKKEEPING = frozenset(
    {"__dict__", "__weakref__", "__module__", "__doc__", "__annotations__", "__annotate_func__"}
    | {"__slotnames__", "__firstlineno__", "_abc_impl"}
)
_BY_TEXT = frozenset({"globals", "eval", "exec", "__import__", "import_module"})


class ObjectDigest:
    """A digest that changes whenever the object, or any code or value that it refers to, does.

    Attributes:
        definitions: The user's classes, functions and modules that it reaches, in an order that is
            the same for the same digest.
        obstacle: Why the digest may miss a change, if it may.
    """

    def __init__(self, thing: object) -> None:
        self.definitions: list[Any] = []
        self.obstacle: str | None = None
        self._hash = hashlib.sha256()
        self._seen: dict[int, tuple[int, Any]] = {}  # it holds each object, so no id comes again
        self._add(thing)
        self.key = self._hash.hexdigest()[:32]

    def _add(self, thing: Any) -> None:
        if type(thing) in _PLAIN:
            self._note(thing)
        elif id(thing) in self._seen:
            self._note(("again", self._seen[id(thing)][0]))
        else:
            if not isinstance(thing, tuple | frozenset | CodeType | np.generic):
                self._seen[id(thing)] = len(self._seen), thing
            try:
                parts = list(self._parts(thing))
                self._note((type(thing).__name__, len(parts)))
                for part in parts:
                    self._add(part)
            except Exception:  # an object's own `__reduce__` may raise anything
                self.obstacle = f"it refers to a {type(thing).__name__}, whose state can't be read"

    def _note(self, fact: object) -> None:
        self._hash.update(f"{fact!a};".encode())

    def _parts(self, thing: Any) -> Iterator[Any]:
        """Yield all that makes the object what it is."""
        if type(thing) in (list, tuple):
            yield from thing
        elif type(thing) in (dict, MappingProxyType):
            yield from thing.items()
        elif type(thing) in (set, frozenset):
            yield from sorted(thing, key=lambda each: ObjectDigest(each).key)
        elif type(thing) is np.ndarray and not thing.dtype.hasobject:
            yield digest(thing)
        elif isinstance(thing, getattr(sys.modules.get("torch"), "Tensor", ())):
            tensor: Any = thing
            yield tensor.requires_grad, tensor.detach().cpu().numpy()
        elif isinstance(thing, type | ModuleType):
            yield from self._namespace(thing)
        elif isinstance(thing, FunctionType):
            yield from self._function(thing)
        elif isinstance(thing, CodeType):
            yield from (getattr(thing, name) for name in (*_CODE, *_SIGNATURE, "co_exceptiontable"))
        elif isinstance(thing, Importer):  # it stands for the imports inside a file's functions
            self.definitions.append(thing)
            yield sources_digest(thing.path, thing.sources)
        else:
            yield from _state_of(thing)

    def _namespace(self, thing: type | ModuleType) -> Iterator[Any]:
        is_class = isinstance(thing, type)
        if not _is_users(module := thing.__module__ if is_class else thing.__name__):
            yield module, getattr(thing, "__qualname__", None), _installation_of(module)
            return
        self.definitions.append(thing)
        if isinstance(thing, type):
            yield thing.__name__, type(thing), thing.__bases__
        for name, value in vars(thing).items():
            if name not in _BOOKKEEPING and (is_class or not name.startswith("__")):
                yield name, value

    def _function(self, function: FunctionType) -> Iterator[Any]:
        scope, code = function.__globals__, function.__code__
        held = function.__closure__, function.__defaults__, function.__kwdefaults__
        if not _is_users(module := str(scope.get("__name__"))):
            yield module, code.co_qualname, code.co_firstlineno
            if "<locals>" in code.co_qualname:  # such as a decorator's wrapper
                yield held
            return
        self.definitions.append(function)
        yield code, held, vars(function)
        for operation, name in _names_in(code):
            is_builtin = operation.startswith("LOAD_GLOBAL") and name not in scope
            if name in _BY_TEXT and (is_builtin or name == "import_module"):
                self.obstacle = f"{code.co_qualname} calls {name}, which may reach any code"
            elif operation in ("LOAD_GLOBAL", "LOAD_NAME") and name in scope:
                yield name, scope[name]
            elif operation == "IMPORT_NAME":
                top = name.partition(".")[0] or module.partition(".")[0]
                if top in sys.modules and _is_users(top):
                    yield sys.modules[top]


def _is_users(module: str) -> bool:
    top = module.partition(".")[0]
    return top == "__main__" or not (top in OURS or is_library(top))


def _installation_of(module: str) -> list[int] | None:
    """Return the size and time of a library's file. A user's may be installed under one version."""
    file = getattr(sys.modules.get(module), "__file__", None)
    state = state_of(file) if file and module.partition(".")[0] not in OURS else None
    return state and state[:2]


def _names_in(code: CodeType) -> Iterator[tuple[str, str]]:
    """Yield each operation that takes a name, in the code and in the functions inside it."""
    for each in dis.get_instructions(code):
        if each.opcode in dis.hasname:
            yield each.opname, each.argval
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _state_of(thing: Any) -> Iterator[Any]:
    """Yield what a wrapper of a function holds, or else what pickling would save of an object."""
    if any(thing is getattr(each, "__self__", None) for each in (np.random.rand, random.seed)):
        yield "a global generator"  # its state is new in each process
    elif isinstance(thing, CellType):
        with suppress(ValueError):  # it is empty
            yield thing.cell_contents
    elif isinstance(thing, MethodType):
        yield thing.__func__, thing.__self__
    elif isinstance(thing, property):
        yield thing.fget, thing.fset
    elif isinstance(thing, functools.cached_property):
        yield thing.func
    elif isinstance(thing, functools._lru_cache_wrapper):
        yield thing.__wrapped__
        if _is_users(thing.__module__):  # what it has cached may have come from a file
            held = (each for each in gc.get_referents(thing) if each is not vars(thing))
            yield from (each for each in held if type(each) is dict)
    elif isinstance(thing, staticmethod | classmethod):
        yield thing.__func__
    elif type(thing).__module__.startswith("numba.") and hasattr(thing, "py_func"):
        yield thing.py_func
    else:
        yield from _reduced(thing)


def _reduced(thing: Any) -> Iterator[Any]:
    kind: Any = type(thing)
    reduced: Any = copyreg.dispatch_table.get(kind, lambda each: each.__reduce_ex__(4))(thing)
    if isinstance(reduced, str):
        yield getattr(thing, "__module__", None), reduced, getattr(thing, "__wrapped__", None)
        return
    make, arguments, state, items, pairs = (*reduced, None, None, None)[:5]
    if isinstance(state, dict) and not _is_users(kind.__module__):
        state = {
            name: value
            for name, value in state.items()
            if not isinstance(getattr(kind, str(name), None), functools.cached_property)
        }
    yield make, arguments, state, list(items or ()), list(pairs or ())
