"""Finds and makes the agent in a submission, and explains a student's mistakes in plain words.

A submission's code is run only in the student's process.
"""

import ast
import difflib
import inspect
import reprlib
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from traceback import FrameSummary, extract_tb
from types import ModuleType
from typing import Any, NamedTuple

from agents.engine.copying import Copies, copy_of
from agents.grading.faults import Fault, FaultError, Kind, Limits
from agents.grading.notebooks import place_of, script_of
from agents.policies.base import STEPPING, UnsuitableError, for_one_run, needs_a_split, splits
from agents.specs import class_in, find_class, signature_error, stepping_methods
from bandit_gym import Problem
from bandit_gym.core.user_code import run_file

NEWEST_FORMAT = 2  # of assignments
INSTANCE = "agent"  # the name that marks which instance plays
METHODS = {
    "reset": ("problem", "rng"),
    "act": ("observation",),
    "allocate": ("observation", "pulls"),
    "update": ("arm", "reward", "pulls"),
}
_OURS = Path(__file__).resolve().parents[1]
_LIBRARIES = (_OURS, _OURS.with_name("bandit_gym"), Path(sys.prefix, "lib").resolve())

Recipe = tuple[Callable[[], Any], str]  # a function that makes the agent, and its description


class AgentRequest(NamedTuple):
    """The file, and an assignment's rules on how to find and make the agent in it."""

    path: Path
    name: str | None = None
    arguments: dict[str, Any] | None = None
    adapter: Path | None = None
    forbid_built_ins: bool = False
    format: int = NEWEST_FORMAT  # of the assignment


def methods_called_by(adapter: Path | None) -> set[str]:
    """Return the attribute names in an adapter, by which the student's class is recognised."""
    nodes = ast.walk(ast.parse(adapter.read_bytes() if adapter else b""))
    return {each.attr for each in nodes if isinstance(each, ast.Attribute) and each.attr[0] != "_"}


class AgentLoader:
    """Runs a submission's file and makes its agent. `what` says which agent that is."""

    def __init__(self, request: AgentRequest) -> None:
        self._request = request
        self._module = run_file(request.path, script_of(request.path, by_marks=request.format > 1))
        self._new_agent, self.what = self._adapted() if request.adapter else self._own()
        self._agent = checked_agent(self._new_agent())

    def fresh_agent(self, run_key: int) -> Any:
        """Return a copy of the agent, as `evaluate` would. If it can't be copied, make it anew."""
        try:
            return Copies(self._agent, "agent").copy(run_key)
        except TypeError:
            return for_one_run(self._new_agent())

    def _own(self) -> Recipe:
        """Return the recipe for the file's instance or for its class, whichever plays."""
        request = self._request
        found = _instances(self._module)
        may_be_instance = request.arguments is None
        if may_be_instance and request.name in found:
            return _copier(request.name, found[request.name])
        try:
            kind = self._class()
        except FaultError:
            if may_be_instance and not request.name and (name := _chosen(found)):
                return _copier(name, found[name])
            raise
        found = {name: each for name, each in found.items() if type(each) is kind}
        arguments = request.arguments or {}
        refusal = signature_error(kind, **arguments)
        if may_be_instance and (name := _chosen(found)) and (refusal or request.format > 1):
            return _copier(name, found[name])
        if refusal:
            raise FaultError(Kind.SIGNATURE, _how_to_make(kind, request, refusal, list(found)))
        return lambda: kind(**arguments), _call(kind, arguments)

    def _adapted(self) -> Recipe:
        """Return the recipe for the adapter, around the class with most of the methods it calls."""
        path = self._request.adapter
        arguments = self._request.arguments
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


def _chosen(found: dict[str, Any]) -> str | None:
    """Return the name of the instance that plays: `agent`, or else the only one."""
    if INSTANCE in found:
        return INSTANCE
    return next(iter(found)) if len(set(map(id, found.values()))) == 1 else None


def _copier(name: str, instance: Any) -> Recipe:
    return partial(copy_of, instance, "agent"), f"{name}, an instance of {type(instance).__name__}"


def _call(kind: type[Any], arguments: dict[str, Any]) -> str:
    given = (f"{name}={reprlib.repr(value)}" for name, value in arguments.items())
    return f"{kind.__name__}({', '.join(given)})"


def _how_to_make(kind: type[Any], request: AgentRequest, refusal: str, instances: list[str]) -> str:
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


def checked_agent(made: Any) -> Any:
    """Return the agent, or raise if a method is missing or wrong. `allocate` may replace `act`."""
    agent = for_one_run(made)
    kind = type(made)
    has = [name for name in METHODS if callable(getattr(agent, name, None))]
    needed = [name for name in STEPPING if name != "act" or "allocate" not in has]
    if missing := [name for name in needed if name not in has]:
        raise FaultError(Kind.METHOD, " ".join(_missing(kind, name) for name in missing))
    if wrong := [name for name in needed if not _takes(getattr(agent, name), METHODS[name])]:
        raise _wrong_arguments(wrong)
    return agent


def check_suits(agent: Any, problem: Problem) -> None:
    """Raise unless the agent has the method that this problem's steps call."""
    method = "allocate" if splits(agent, problem) else "act"
    if not callable(getattr(agent, method, None)):
        raise needs_a_split(agent)
    if not _takes(getattr(agent, method), METHODS[method]):
        raise _wrong_arguments([method])


def _wrong_arguments(names: list[str]) -> FaultError:
    advice = (f"{name} has the wrong arguments. Write `{_header(name)}`." for name in names)
    return FaultError(Kind.SIGNATURE, " ".join(advice))


def _header(name: str) -> str:
    return f"def {name}(self, {', '.join(METHODS[name])})"


def _missing(kind: type[Any], name: str) -> str:
    others = [each for each in vars(kind) if each not in METHODS]
    close = difflib.get_close_matches(name, others, n=1)
    fix = f"Rename {close[0]}: write" if close else "Add"
    return f"{kind.__name__} has no method {name}. {fix} `{_header(name)}`."


def _takes(function: Any, names: tuple[str, ...]) -> bool:
    """Return whether it takes these arguments. Any names will do, except ours in another order."""
    try:
        signature = inspect.signature(function)
        signature.bind(*names)
    except TypeError:
        return False
    except ValueError:  # compiled code need not have a signature
        return True
    given = tuple(signature.parameters)
    return given == names or set(given) != set(names)


def invalid_arm(action: Any, n_arms: int, when: str) -> FaultError:
    if action is None:
        hint = "Does every path through act end in a return?"
    elif isinstance(action, int) or getattr(action, "shape", None) == ():
        hint = "Return an int, and count the arms from 0."
    else:
        hint = "Return one int, as in int(np.argmax(values))."
    return FaultError(
        Kind.ARM,
        f"act returned {reprlib.repr(action)} {when}, but an arm is an integer from 0 to "
        f"{n_arms - 1}. {hint}",
    )


def explain(error: BaseException, when: str, folder: Path, limits: Limits) -> Fault:
    """Return the fault that tells a student about an error in their code."""
    if isinstance(error, FaultError):
        return error.fault
    lines = own_lines(extract_tb(error.__traceback__), folder)
    if isinstance(error, SyntaxError):
        file = error.filename or ""
        place = f"{Path(file).name}, {place_of(file, error.lineno or 0)}"
        lines += (f"{place}: {(error.text or '').strip()}",) if error.lineno else ()
        hint = "" if error.text else " Is it Python source, saved as UTF-8?"
        return Fault(Kind.SYNTAX, f"Python cannot read your file: {error.msg}.{hint}", lines)
    if isinstance(error, UnsuitableError):
        return Fault(Kind.UNSUITABLE, f"{error}.", lines)
    if isinstance(error, MemoryError):
        message = f"Your agent asked for more than its {limits.memory_mb:,} MB of memory {when}."
        return Fault(Kind.MEMORY, message, lines)
    if isinstance(error, SystemExit):
        return Fault(Kind.EXIT, f"Your code called exit {when}. Take that call out.", lines)
    said = f"{type(error).__name__}: {error}".removesuffix(": ")
    hint = " (nobody is there to answer input())" if isinstance(error, EOFError) else ""
    return Fault(Kind.CRASH, f"Your code crashed {when}, with {said}{hint}", lines)


def own_lines(frames: Iterable[FrameSummary], folder: Path) -> tuple[str, ...]:
    """Return the last few places on a stack that are in the student's files."""
    lines: dict[str, str] = {}
    for frame in frames:
        path = Path(frame.filename)
        if path.is_relative_to(folder) and not any(map(path.is_relative_to, _LIBRARIES)):
            place = f"{path.relative_to(folder)}, {place_of(frame.filename, frame.lineno or 0)}"
            lines.setdefault(place, f"{place}, in {frame.name}: {frame.line}")
    return tuple(lines.values())[-5:]
