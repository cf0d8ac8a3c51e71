"""Makes a policy's annotated attributes its keyword arguments."""

import dataclasses
import inspect
from collections.abc import Collection
from numbers import Real
from typing import Any

from bandit_gym.core import checks as check


def declare_arguments(kind: type[Any], root: type[Any], reserved: Collection[str]) -> None:
    """Turn `kind` into a dataclass. An `__init__` that was written below `root` stays."""
    annotations = inspect.get_annotations(kind)
    if not annotations:
        return
    if taken := annotations.keys() & reserved:
        raise TypeError(
            f"{kind.__name__} cannot have an argument {min(taken)!r}: "
            f"every {root.__name__} already uses that name"
        )
    owner = next(parent for parent in kind.__mro__ if "__init__" in vars(parent))
    generated = getattr(vars(owner).get("__dataclass_params__"), "init", False)
    dataclasses.dataclass(kind, init=generated or owner is root, repr=False, eq=False, kw_only=True)


def argument_fields(policy: Any) -> list[dataclasses.Field[Any]]:
    fields = dataclasses.fields(policy) if dataclasses.is_dataclass(policy) else ()
    return [field for field in fields if field.init]


def settle_numbers(policy: Any) -> None:
    """Make `a=1` a float where `a: float`, and refuse text in place of a number."""
    for field in argument_fields(policy):
        value, declared = getattr(policy, field.name), getattr(field.type, "__name__", field.type)
        if declared in ("float", "int") and isinstance(value, str):
            raise TypeError(check.wrong(field.name, value, "a number"))
        if declared == "float" and isinstance(value, Real):
            setattr(policy, field.name, float(value))


def changed_arguments(policy: Any) -> str:
    """Return the arguments that differ from their defaults, as in a call."""
    defaults = list(inspect.signature(type(policy).__init__).parameters.values())[1:]
    values = ((each, getattr(policy, each.name, each.default)) for each in defaults)
    return ", ".join(
        f"{each.name}={value!r}" for each, value in values if not _same(value, each.default)
    )


def _same(value: Any, default: Any) -> bool:
    equal = value == default
    return bool(equal.all() if hasattr(equal, "all") else equal)
