"""Puts a loop together from templates, a policy's hooks and the arms' samplers, and compiles it.

Numba's cache misses when a function is an argument or in a closure, and goes stale when a callee
changes. So callees are bound as globals of copies, whose names hold the key of their snapshot.
"""

import hashlib
import math
import sys
import threading
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from types import CellType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from agents.engine.compiler import draws, kernel, steps, steps_in_parts
from agents.engine.compiler.layout import Layout
from agents.engine.compiler.snapshot import FunctionCopy, NamespaceCopy, Snapshot
from agents.engine.metrics import note_part, note_step, note_whole
from agents.policies.arm_state import update_variance
from agents.policies.base import is_ours

Functions = tuple[Any, Any, Any]  # those of one family's sampler
Loop = Callable[..., None]

_TEMPLATES = {each.__name__ for each in (draws, kernel, steps, steps_in_parts)}
_LOOPS: dict[Any, Loop] = {}
_LEAVES: dict[Any, Any] = {}  # the dispatchers of parts that loops share, by the arms' type too
_LOCK = threading.Lock()


class Variant(NamedTuple):
    """What a loop depends on, apart from its policy."""

    families: tuple[Functions, ...]
    drifts: bool
    records: bool


def loop_for(layout: Layout, variant: Variant) -> Loop:
    # A dispatcher remembers why it failed, by line. So here, unlike on disk, places matter too.
    codes = [each.__code__ for each in layout.snapshot.functions]
    places = tuple((code.co_filename, code.co_firstlineno, code.co_linetable) for code in codes)
    key = layout.snapshot.key, variant, places
    with _LOCK:
        if key not in _LOOPS:
            _LOOPS[key] = _build(layout, variant)
        return _LOOPS[key]


def _build(layout: Layout, variant: Variant) -> Loop:
    import numba

    from agents.engine.compiler import disk_cache as disk
    from agents.engine.compiler import views

    frame = Snapshot()
    frame.note(layout.snapshot.key, _compiler_key(), sys.version, np.__version__, numba.__version__)
    play = frame.function(_assemble(layout, variant))
    compiled = _Compiler(frame.key)
    fields = {"view_of": layout.fields, "forgetful_view_of": views.without_memory(layout.fields)}
    for name, each in fields.items():
        play.scope[name] = views.viewer(f"{name}_{frame.key}", each, compiled)
    late = {**layout.hooks, "at_time": views.at_time}
    for copy in frame.functions.values():  # the templates' remaining placeholders
        copy.scope |= {name: part for name, part in late.items() if name in copy.scope}
    for function, copy in frame.functions.items():
        if function.__module__ not in _TEMPLATES:
            leaf = function, layout.arm_type  # or Numba takes one record for a kind of another
            _LEAVES[leaf] = compiled.adopt(copy, _LEAVES.get(leaf))
    loop, options = compiled.plain(play), {"nogil": True, **_jit_options(play.original)}
    dispatcher: Loop = numba.njit(**options)(loop)
    if layout.snapshot.certain and frame.certain:
        disk.keep_on_disk(dispatcher)
    return dispatcher


def _assemble(layout: Layout, variant: Variant) -> FunctionType:
    score = steps.score_on_trust if layout.is_ours else steps.score_with_care
    decide = steps.decide_by_choice if layout.chooses else steps.decide_by_largest
    templates = {
        "score": score,
        "decide": _bind(decide, score=score),
        **_draws(variant.families),
        **_parts_if(layout.reads_variance, update_variance=update_variance),
        **_parts_if(
            variant.records, note_step=note_step, note_part=note_part, note_whole=note_whole
        ),
    }
    if layout.splits or layout.waits:
        parts = steps_in_parts
        play_run = _bind(
            parts.play_split if layout.splits else parts.play_late,
            **templates,
            pay=_bind(parts.pay_part, **templates),
            take=_bind(parts.take_part, **templates),
            **_parts_if(
                layout.recalls_indices,
                keep_indices=parts.store_indices,
                show_indices=parts.recall_indices,
            ),
        )
    else:
        play_run = _bind(steps.play_run, **templates, DRIFTS=variant.drifts)
    end_run = _parts_if("recommend" in layout.hooks, end_run=kernel.note_recommendation)
    return _bind(kernel.play, play_run=play_run, **end_run, SPLITS=layout.splits)


def _parts_if(wanted: bool, **parts: Any) -> dict[str, Any]:
    return parts if wanted else dict.fromkeys(parts, kernel.nothing)


def _draws(families: tuple[Functions, ...]) -> dict[str, Any]:
    if len(families) == 1 and (halves := families[0][2]):
        return {"draw_noise": halves[0], "draw": _bind(draws.draw_given_noise, given=halves[1])}
    return {"draw_noise": draws.no_noise, "draw": _draw(families)}


def _draw(families: tuple[Functions, ...]) -> FunctionType:
    """Return a function that draws a batch's sum from the family at position `kind`."""
    if len(families) > 1:
        own, other = _draw(families[-1:]), _draw(families[:-1])
        return _bind(draws.draw_by_kind, KIND=len(families) - 1, draw=own, draw_other=other)
    ((one, whole, _),) = families
    if one is None:
        return _bind(draws.draw_in_one_go, draw_sum=whole)
    if whole is None:
        return _bind(draws.draw_pull_by_pull, draw_one=one)
    return _bind(draws.draw_either_way, draw_one=one, draw_sum=whole)


def _bind(template: Any, **names: Any) -> FunctionType:
    return FunctionType(template.__code__, template.__globals__ | names)


def _jit_options(function: FunctionType) -> dict[str, Any]:
    if not is_ours(function):  # it fails where Python would, and may allocate
        return {"_nrt": True, "error_model": "python", "boundscheck": True}
    # Ours allocate nothing, and without reference counts they run twice as fast.
    allocates = "poisson" in function.__code__.co_names  # Numba's Poisson sampler builds a list
    return {"_nrt": allocates, "error_model": "numpy", "boundscheck": False}


class _Compiler:
    """Turns a snapshot's copies back into values, with a lazy dispatcher for each function."""

    def __init__(self, key: str) -> None:
        self._key, self._made = key, dict[FunctionCopy, Any]()

    def __call__(self, value: Any, *, for_user: bool = False) -> Any:
        if for_user and value is math.log:
            from agents.engine.compiler.logarithm import log

            return log
        if isinstance(value, NamespaceCopy):
            module = ModuleType(value.name)
            vars(module).update(
                {name: self(each, for_user=for_user) for name, each in value.members.items()}
            )
            return module
        if isinstance(value, FunctionCopy):
            if value not in self._made:
                self.plain(value)
            return self._made[value]
        return value

    def adopt(self, copy: FunctionCopy, dispatcher: Any) -> Any:
        """Use this dispatcher for the copy, if there is one. Return the one in use."""
        if dispatcher is not None:
            self._made[copy] = dispatcher
        return self(copy)

    def plain(self, copy: FunctionCopy) -> FunctionType:
        import numba

        original, cells = copy.original, tuple(CellType() for _ in copy.closure)
        scope = {"__name__": kernel.__name__}  # a module that every process can import
        function = FunctionType(original.__code__, scope, original.__name__, None, cells)
        function.__qualname__ = f"{original.__code__.co_name}_{len(self._made)}_{self._key}"
        function.__defaults__ = tuple(map(self, copy.defaults)) or None
        inner: Any = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
        self._made[copy] = numba.njit(**inner, **_jit_options(original))(function)
        # Only now, so that a function may refer to itself.
        restore = partial(self, for_user=not is_ours(original))
        scope.update({name: restore(value) for name, value in copy.scope.items()})
        for cell, value in zip(cells, copy.closure, strict=True):
            cell.cell_contents = restore(value)
        return function


@cache
def _compiler_key() -> str:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
