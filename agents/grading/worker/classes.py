"""Finds the agent's class among those that a submission defines, imports or writes."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from agents.grading.faults import FaultError, Kind, listed
from agents.grading.request import AGENT, PICKLED_AGENT, AgentRequest
from agents.grading.worker.program import Program
from agents.specs import agent_classes
from bandit_gym.core import checks as check


class FoundClass(NamedTuple):
    """The agent's class, and the classes that were passed over and might have been meant.

    Attributes:
        bases: The student's classes that it builds on.
        rivals: Other agent classes, which are in another of the student's files.
    """

    kind: Any
    bases: tuple[type[Any], ...] = ()
    rivals: tuple[type[Any], ...] = ()


def agent_class(
    program: Program, request: AgentRequest, score: Callable[[type[Any]], int], methods: str
) -> FoundClass:
    """Return the named class, or the one with most of the `methods`, which `score` counts.

    The classes of an `agent.py` that the cells wrote come first, and then the file's own.
    """
    file = "What you gave" if request.file == PICKLED_AGENT else request.file.name
    own = classes_in_file(program, request)
    if request.name is not None and isinstance(named := program.names.get(request.name), type):
        return FoundClass(named)
    written = program.written_modules()
    others = _classes_of(program.imported_modules())
    if request.name is not None:
        if same := [each for each in others if each.__name__ == request.name]:
            return FoundClass(same[0])
        nearest = check.nearest(request.name, [each.__name__ for each in own])
        raise FaultError(Kind.NO_AGENT, f"{file} has no class {request.name!r}. {nearest}")
    best = agent_classes(own + others, score)
    handed_in = _classes_of(each for each in written if each.__name__ == AGENT)
    found = [each for each in best if each in handed_in] or [each for each in best if each in own]
    if not (found := found or best):
        raise FaultError(Kind.NO_AGENT, f"{file} has no class with the methods {methods}.")
    if len(found) > 1:
        names = listed(each.__name__ for each in found)
        advice = how_to_settle(request)
        raise FaultError(Kind.UNCLEAR_AGENT, f"{file} has several agents ({names}). {advice}")
    (kind,) = found
    in_doubt = own + (_classes_of(written) if request.is_named else others)
    bases = tuple(each for each in in_doubt if each in kind.__mro__[1:])
    return FoundClass(
        kind, bases, tuple(each for each in in_doubt if each in best and each is not kind)
    )


def how_to_settle(request: AgentRequest) -> str:
    """Return what a student can do to say which agent is meant."""
    if request.adapter:
        return "Hand in one of them."
    return f"To say which is meant, end your file with a line such as `{AGENT} = MyAgent()`."


def classes_in_file(program: Program, request: AgentRequest) -> list[type[Any]]:
    module = None if request.file == PICKLED_AGENT else program.names["__name__"]
    return _classes_in(program.names, module)


def _classes_of(modules: Iterable[Any]) -> list[type[Any]]:
    return [kind for each in modules for kind in _classes_in(vars(each), each.__name__)]


def _classes_in(names: dict[str, Any], module: str | None) -> list[type[Any]]:
    """Return the classes among these names that were defined in the module, or in any."""
    classes = dict.fromkeys(each for each in names.values() if isinstance(each, type))
    return [each for each in classes if module in (None, each.__module__)]
