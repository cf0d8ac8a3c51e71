"""Lays a policy out for the compiled loop: its hooks, its constants and its memory.

Only what the hooks name is taken. Constants travel as arguments, so a new value needs no new loop.
"""

import dis
import inspect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from numbers import Real
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.engine.compiler.snapshot import (
    FunctionCopy,
    Snapshot,
    is_list_of_numbers,
    is_settings_object,
)
from agents.policies.arm_state import SPLIT_FIELDS, VARIANCE_FIELDS, WAITING_FIELDS, ArmState
from agents.policies.base import is_ours
from agents.policies.index_policy import IndexPolicy, overrides, prepared, start_memory
from agents.policies.split_policy import SplitPolicy
from bandit_gym import Problem

_LONGEST_TUPLE = 16
_ARRAYS = ("batch_sizes", "variances")  # as tuples, each length would need a loop of its own


class Value(NamedTuple):
    """An attribute that is one of the values, by position. An array's items may be memory."""

    position: int
    is_memory: bool = False


class Scalar(NamedTuple):
    """A number in memory. Its value is an array of one item."""

    position: int


class Call(NamedTuple):
    function: FunctionCopy
    kind: str  # "function", "method" or "property"


class Refusal(NamedTuple):
    reason: str


Fields = dict[str, "Value | Scalar | Call | Refusal | Fields"]


class Layout:
    """What the compiled loop needs of one policy on one problem.

    Attributes:
        hooks: A copy of each hook that was asked for, by name.
        fields: How compiled code finds each attribute of `self`.
        splits, waits: Whether it divides batches, or else chooses before its last reward has come.
        opening: The steps in which the arms are tried in order.
        obstacle: Why compiled code could not do what Python does with this memory, if so.
        snapshot: All of the code. Its key also covers the fields and the values' types.
    """

    def __init__(self, policy: IndexPolicy, problem: Problem, hooks: Sequence[str]) -> None:
        self._policy = policy = prepared(policy, problem)
        before = set(vars(policy))
        start_memory(policy)
        self._remembered = (vars(policy).keys() - before).union(_set_by_start_run(policy))
        self.splits = isinstance(policy, SplitPolicy)
        self.waits = problem.delay > 0 and not self.splits
        self.opening_rounds = int(policy.opening_rounds)
        self.opening = self.opening_rounds * (1 if self.splits else problem.n_arms)
        low, high = policy.reward_range
        self.reward_range = float(low), float(high)
        self.checks_rewards = self.reward_range != IndexPolicy.reward_range
        self.is_ours, self.chooses = is_ours(type(policy)), overrides(policy, "choose")
        self.snapshot = Snapshot()
        self.hooks = {name: self._hook(name) for name in hooks}
        self._constants: list[Any] = []
        self._memory: dict[int, NDArray[Any]] = {}  # by position
        self._containers: list[tuple[str, Any, bool]] = []  # each one's name, and if it is memory
        self.fields = self._lay_out()
        self.obstacle = _shared_memory(self._containers)
        self._fresh = self._pack()
        self.snapshot.note(_outline(self.fields), self.is_ours, self.chooses, self.checks_rewards)
        self.snapshot.note(self.splits, self.waits, *map(_type_of, self.arguments()[0]))

    def arguments(self) -> tuple[tuple[Any, ...], NDArray[np.uint8], NDArray[np.uint8]]:
        """Return the values, the new memory that some of them view, and how that starts."""
        memory = self._fresh.copy()
        values = tuple(
            memory[str(at)][0] if at in self._memory else constant
            for at, constant in enumerate(self._constants)
        )
        return values, memory.view(np.uint8), self._fresh.view(np.uint8)

    @property
    def arm_type(self) -> np.dtype[Any]:
        arms: Any = self.fields["arms"]
        return self._memory[arms.position].dtype

    @property
    def reads_variance(self) -> bool:
        return "variance" in self.snapshot.names

    @property
    def recalls_indices(self) -> bool:
        return self.waits and "index_then" in self.snapshot.names

    def _hook(self, name: str) -> Any:
        self.snapshot.note(name)
        return self.snapshot.value(getattr(type(self._policy), name))

    def _lay_out(self) -> Fields:
        names: set[str] = set()
        calls: Fields = {}
        while new := sorted(self.snapshot.names - names):  # a method may name further attributes
            names.update(new)
            calls |= {name: call for name in new if (call := self._call(name))}
        time_term = self._hold(0.0)._replace(is_memory=True)  # first, where `at_time` puts it
        fields: Fields = {"time_term": time_term, "arms": self._remember(self._arms()), **calls}
        for name in sorted(names - fields.keys()):
            if hasattr(self._policy, name):
                value = getattr(self._policy, name)
                fields[name] = self._field(name, value, is_memory=name in self._remembered)
        return fields

    def _call(self, name: str) -> Call | None:
        found = inspect.getattr_static(self._policy, name, None)
        kind = "function" if name in vars(self._policy) else "method"
        if isinstance(found, staticmethod):
            found, kind = found.__func__, "function"
        elif isinstance(found, property):
            found, kind = found.fget, "property"
        if not isinstance(found, FunctionType):
            return None
        self.snapshot.note(name)
        return Call(self.snapshot.function(found), kind)

    def _field(
        self, name: str, value: Any, *, is_memory: bool
    ) -> Value | Scalar | Refusal | Fields:
        if isinstance(value, np.ndarray | list):
            self._containers.append((name, value, is_memory))
        if is_memory and isinstance(value, Real | np.bool_):
            return Scalar(self._remember(_as_memory([value])).position)
        if is_memory and is_list_of_numbers(value):
            return self._remember(_as_memory(value))
        if isinstance(value, np.ndarray) and value.dtype.kind in "biufc":
            if is_memory and value.flags.writeable:
                return self._remember(value)
            return self._hold(_read_only(value))
        if value is None or isinstance(value, bool | float | str | np.number | np.bool_):
            return self._hold(value)
        if isinstance(value, int) and abs(value) < 2**63:
            return self._hold(value)
        if is_settings_object(value) or hasattr(value, "_fields"):
            named = (each for each in sorted(self.snapshot.names) if hasattr(value, each))
            return {
                each: self._field(each, getattr(value, each), is_memory=False) for each in named
            }
        if isinstance(value, tuple | list) and is_list_of_numbers(list(value)):
            short = isinstance(value, tuple) and len(value) <= _LONGEST_TUPLE
            return self._hold(value if short and name not in _ARRAYS else _read_only(value))
        return Refusal(f"{name} is a {type(value).__name__}, not a number or a NumPy array")

    def _hold(self, constant: Any) -> Value:
        self._constants.append(constant)
        return Value(len(self._constants) - 1)

    def _remember(self, start: NDArray[Any]) -> Value:
        self._memory[len(self._constants)] = start
        return self._hold(None)._replace(is_memory=True)

    def _arms(self) -> NDArray[Any]:
        """Return the arms as records, with each attribute that is a number or an array on all."""
        arms, columns = self._policy.arms, {}
        optional = WAITING_FIELDS + (() if self.reads_variance else VARIANCE_FIELDS)
        standard = vars(ArmState(0)).keys() - optional - set(SPLIT_FIELDS)
        standard.update(SPLIT_FIELDS * self.splits)
        for name in vars(arms[0]):
            column = [vars(arm).get(name) for arm in arms]
            if name in standard or name in self.snapshot.names:
                if name == "number" or all(isinstance(each, np.ndarray) for each in column):
                    columns[name] = np.array(column)
                    arrays = [] if name == "number" else column
                    self._containers += [(f"arm.{name}", each, True) for each in arrays]
                elif all(isinstance(each, Real | np.bool_) for each in column):
                    columns[name] = _as_memory(column)
        kinds = [(name, column.dtype, column.shape[1:]) for name, column in columns.items()]
        records = np.zeros(len(arms), np.dtype(kinds, align=True))
        for name, values in columns.items():
            records[name] = values
        return records

    def _pack(self) -> NDArray[Any]:
        """Put all memory in one record, so that one copy starts a run."""
        kinds = [(str(at), start.dtype, start.shape) for at, start in self._memory.items()]
        packed = np.zeros(1, np.dtype(kinds, align=True))
        for at, start in self._memory.items():
            packed[str(at)] = start
        return packed


def _as_memory(numbers: Sequence[Any]) -> NDArray[Any]:
    """Return numbers as floats: what starts as `0` or `False` may have fractions added to it.

    NumPy's booleans stay as they are, since in Python they can't count either.
    """
    return np.array(numbers, bool if all(type(each) is np.bool_ for each in numbers) else float)


def _shared_memory(containers: list[tuple[str, Any, bool]]) -> str | None:
    """Return which two attributes share memory, if any do. Compiled, each would have its own."""
    by_owner = defaultdict[int, list[tuple[str, Any, bool]]](list)
    for name, values, is_memory in containers:
        owner = values if getattr(values, "base", None) is None else values.base
        by_owner[id(owner)].append((name, values, is_memory))
    for group in by_owner.values():
        for (name, one, changes), (other_name, other, other_changes) in combinations(group, 2):
            if (changes or other_changes) and (one is other or np.shares_memory(one, other)):
                return (
                    f"{name} and {other_name} share their memory; use one name for it in the hooks"
                )
    return None


def _read_only(values: Any) -> NDArray[Any]:
    view = np.ascontiguousarray(values).view()
    view.flags.writeable = False
    return view


def _set_by_start_run(policy: IndexPolicy) -> Iterator[str]:
    """Yield what `start_run` assigns. Some of it may have been there before."""
    for kind in type(policy).__mro__:
        if isinstance(hook := vars(kind).get("start_run"), FunctionType):
            yield from (op.argval for op in dis.get_instructions(hook) if op.opname == "STORE_ATTR")


def _outline(fields: Fields) -> list[Any]:
    return [
        (name, _outline(each) if isinstance(each, dict) else getattr(each, "kind", each))
        for name, each in fields.items()
    ]


def _type_of(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return str(value.dtype), value.ndim, value.flags.writeable
    return tuple(map(_type_of, value)) if isinstance(value, tuple) else type(value).__name__
