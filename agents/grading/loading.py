"""Finds the agent in a submission, and makes it. This runs in the student's process."""

import reprlib
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

from agents.engine.copying import copy_of
from agents.grading.diagnosis import checked_agent, refusal_of
from agents.grading.faults import FaultError, Kind
from agents.grading.notebooks import script_of
from agents.grading.request import Request, methods_called_by
from agents.specs.agents import class_in, find_class, stepping_methods
from bandit_gym.core.user_code import run_file

INSTANCE = "agent"


class Maker:
    """Making one runs the file. `what` tells the student which agent plays."""

    def __init__(self, request: Request) -> None:
        source = script_of(request.path, by_marks=request.format > 1)
        self._request, self._module = request, run_file(request.path, source)
        self._new_agent, self.what = self._adapted() if request.adapter else self._own()

    def make(self) -> Any:
        return checked_agent(self._new_agent())

    def _own(self) -> tuple[Callable[[], Any], str]:
        request, found = self._request, _instances(self._module)
        may_be_instance = request.arguments is None
        if may_be_instance and request.name in found:
            return _copier(request.name, found[request.name])
        try:
            kind = self._class()
        except FaultError:
            if may_be_instance and not request.name and (name := _the_one(found)):
                return _copier(name, found[name])
            raise
        found = {name: each for name, each in found.items() if type(each) is kind}
        arguments = request.arguments or {}
        refusal = refusal_of(kind, **arguments)
        if may_be_instance and (name := _the_one(found)) and (refusal or request.format > 1):
            return _copier(name, found[name])
        if refusal:
            raise FaultError(Kind.SIGNATURE, _how_to_make(kind, request, refusal, list(found)))
        return lambda: kind(**arguments), _call(kind, arguments)

    def _adapted(self) -> tuple[Callable[[], Any], str]:
        """Without a name, the student's class is the one with most of the adapter's calls."""
        path, arguments = self._request.adapter, self._request.arguments
        assert path is not None
        called = methods_called_by(path)
        kind: Any = self._class(
            score=lambda kind: sum(callable(getattr(kind, name, None)) for name in called),
            methods="that the course asks for",
        )
        given = partial(kind, **arguments) if arguments else kind
        adapter = find_class(path, None)
        return lambda: adapter(given), f"the class {kind.__name__}"

    def _class(self, **how: Any) -> type[Any]:
        try:
            return class_in(self._module, self._request.path.name, self._request.name, **how)
        except ValueError as error:
            message = str(error).partition(", or name it")[0]  # a submission cannot name its class
            raise FaultError(Kind.NO_AGENT, f"{message.removesuffix('.')}.") from None


def _instances(module: ModuleType) -> dict[str, Any]:
    return {name: each for name, each in vars(module).items() if stepping_methods(type(each)) == 3}


def _the_one(found: dict[str, Any]) -> str | None:
    if INSTANCE in found:
        return INSTANCE
    return next(iter(found)) if len(set(map(id, found.values()))) == 1 else None


def _copier(name: str, instance: Any) -> tuple[Callable[[], Any], str]:
    return partial(copy_of, instance, "agent"), f"{name}, an instance of {type(instance).__name__}"


def _call(kind: type[Any], arguments: dict[str, Any]) -> str:
    given = (f"{name}={reprlib.repr(value)}" for name, value in arguments.items())
    return f"{kind.__name__}({', '.join(given)})"


def _how_to_make(kind: type[Any], request: Request, refusal: str, instances: list[str]) -> str:
    if request.arguments:
        call = _call(kind, request.arguments)
        return f"This assignment makes your agent as {call}, but __init__ refuses that: {refusal}."
    if instances:
        return (
            f"The agent could be any of {', '.join(instances[:10])}. Call one of them {INSTANCE}."
        )
    return (
        f"Your agent is made as {kind.__name__}(), with no arguments. Give each argument of "
        f"__init__ a default, or write `{INSTANCE} = {kind.__name__}(...)` at the left margin of "
        "your file. The number of arms comes to reset, as problem.n_arms."
    )
