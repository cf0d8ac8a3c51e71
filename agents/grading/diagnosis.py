"""Puts a student's mistakes into words. This runs in the student's process."""

import difflib
import inspect
import reprlib
import sys
from collections.abc import Iterable
from pathlib import Path
from traceback import FrameSummary, extract_tb
from typing import Any

from agents.grading.faults import Fault, FaultError, Kind, Limits
from agents.grading.notebooks import place_of
from agents.policies.base import STEPPING, UnsuitableError, for_one_run, needs_a_split, splits
from bandit_gym import Problem

METHODS = {
    "reset": ("problem", "rng"),
    "act": ("observation",),
    "allocate": ("observation", "pulls"),
    "update": ("arm", "reward", "pulls"),
}
_OURS = Path(__file__).resolve().parents[1]
_LIBRARIES = (_OURS, _OURS.with_name("bandit_gym"), Path(sys.prefix, "lib").resolve())


def checked_agent(made: Any) -> Any:
    """`allocate` may stand in for `act`."""
    agent, kind = for_one_run(made), type(made)
    has = [name for name in METHODS if callable(getattr(agent, name, None))]
    needed = [name for name in STEPPING if name != "act" or "allocate" not in has]
    if missing := [name for name in needed if name not in has]:
        raise FaultError(Kind.METHOD, " ".join(_missing(kind, name) for name in missing))
    if wrong := [name for name in needed if not _takes(getattr(agent, name), METHODS[name])]:
        raise _wrong_arguments(wrong)
    return agent


def check_suits(agent: Any, problem: Problem) -> None:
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


def refusal_of(function: Any, /, *arguments: Any, **keywords: Any) -> str | None:
    """Return why it could not be called with these, if its signature shows that."""
    try:
        inspect.signature(function).bind(*arguments, **keywords)
    except TypeError as error:
        return str(error)
    except ValueError:  # compiled code need not have a signature
        pass
    return None


def _takes(function: Any, names: tuple[str, ...]) -> bool:
    """Any names will do, except ours in another order."""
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
