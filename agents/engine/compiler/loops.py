"""Compiles a copy of the loop for each rule, set of families and arm count, cached on disk.

Numba's cache misses when a function is an argument or in a closure, and goes stale when a callee
in another file changes. So callees are bound as globals of the copy, and the copy's name holds a
hash of their source.
"""

import hashlib
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, cast

from agents.engine.compiler import kernel
from agents.policies.rule import Rule

# Rules allocate nothing, so reference counting is switched off: that doubles the speed.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
_UNROLLED = 16  # up to this many arms, each count gets a loop of its own
_LOCK = threading.Lock()


def loop_for(rule: Rule, kinds: tuple[Any, ...], n_arms: int, drifts: bool) -> Callable[..., None]:
    with _LOCK:
        return _loop_for(rule, kinds, n_arms if n_arms <= _UNROLLED else 0, drifts)


@cache
def _loop_for(rule: Rule, kinds: tuple[Any, ...], n_arms: int, drifts: bool) -> Callable[..., None]:
    import numba

    loop = _bind(kernel.play, ARMS=n_arms, DRIFTS=drifts, draw=_draw(kinds), **rule._asdict())
    _register_callees(loop)
    try:
        compiled = numba.njit(nogil=True, cache=True, **_OPTIONS)(loop)
    except RuntimeError:  # no folder is writable, so each process compiles for itself
        compiled = numba.njit(nogil=True, **_OPTIONS)(loop)
    return cast(Callable[..., None], compiled)


@cache
def _draw(kinds: tuple[Any, ...]) -> FunctionType:
    """Return a function that draws a batch's sum from the family at position `kind`."""
    last = kinds[-1]
    if len(kinds) > 1:
        own, other = _draw((last,)), _draw(kinds[:-1])
        return _bind(kernel.draw_by_kind, KIND=len(kinds) - 1, draw=own, draw_other=other)
    if last[0] is None:
        return _bind(kernel.draw_in_one_go, draw_sum=last[1])
    if last[1] is None:
        return _bind(kernel.draw_pull_by_pull, draw_one=last[0])
    return _bind(kernel.draw_either_way, draw_one=last[0], draw_sum=last[1])


def _bind(template: Any, **names: Any) -> FunctionType:
    copy = FunctionType(template.__code__, template.__globals__ | names)
    copy.__qualname__ = f"{template.__name__}_{_fingerprint(copy)}"
    return copy


def _globals_used(function: FunctionType) -> dict[str, Any]:
    scope = function.__globals__
    return {name: scope[name] for name in function.__code__.co_names if name in scope}


def _fingerprint(function: FunctionType) -> str:
    """Hash the file of `function`, of all that it calls and of this module, and its constants."""
    parts = [function.__name__, _file_hash(function.__code__.co_filename), _file_hash(__file__)]
    for name, value in _globals_used(function).items():
        if isinstance(value, FunctionType):
            parts += [name, _fingerprint(value)]
        elif isinstance(value, int | float):
            parts += [name, repr(value)]
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:16]


@cache
def _file_hash(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def _register_callees(function: FunctionType) -> None:
    for value in _globals_used(function).values():
        if isinstance(value, FunctionType):
            _register(value)


@cache
def _register(function: FunctionType) -> None:
    from numba.extending import register_jitable

    allocates = "poisson" in function.__code__.co_names  # Numba's Poisson sampler builds a list
    register_jitable(forceinline=True, **_OPTIONS | {"_nrt": allocates})(function)
    _register_callees(function)
