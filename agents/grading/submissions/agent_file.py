"""Finds the file of a submission that holds its agent, and says where that is unclear."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from agents.grading.faults import Fault, FaultError, Kind, listed
from agents.grading.request import AGENT, PICKLED_AGENT
from agents.grading.submissions.uploads import (
    COPY_NUMBER,
    Files,
    is_code,
    shown,
    without_copy_number,
)
from agents.grading.worker.cells import NOTEBOOK

_ANY_AGENT = r"def\s+(?:(?:act|allocate)(?:_many)?\b|fit_to\b|index\(self, *arm)"
_MAY_GET_ONE = rf"\b(?:class|import)\s|\b{AGENT}\s*="  # by inheriting or importing it
_SETS_AGENT = rf"(?m)^{AGENT}\s*="


class AgentFile(NamedTuple):
    """The agent's file. It `is_named` if the assignment names it, or if it is called `agent`."""

    name: Path
    is_named: bool
    findings: list[Fault]


def find_agent_file(
    files: Files,
    wanted: str | None = None,
    kind: str | None = None,
    methods: Collection[str] = (),
    provided: Collection[str] = (),
) -> AgentFile:
    """Return the file that the rules lead to, or raise if they lead to none or to several.

    Args:
        wanted, kind: The names that the assignment gives to the file and to the class.
        methods: The methods that an adapter calls.
        provided: The names of the teacher's files, which are never the agent's.
    """
    code = {
        name: _code_in(name, file.content)
        for name, file in files.items()
        if (is_code(name) or name == PICKLED_AGENT) and not set(name.parts) & set(provided)
    }
    if not code:
        held = _names(files)
        raise FaultError(Kind.NO_AGENT, f"There is no .py file and no notebook. It holds: {held}.")
    defines = rf"def\s+(?:{'|'.join(sorted(methods))})\b" if methods else _ANY_AGENT
    stem = Path(wanted).stem if wanted else AGENT
    named = [name for name in code if _is_called(name, stem)]
    holders = [name for name in code if re.search(defines, code[name])]
    if not set(holders) & set(named):
        holders += [name for name in named if re.search(_MAY_GET_ONE, code[name])]

    def importers(name: Path) -> list[Path]:
        module = re.escape(without_copy_number(name).stem)
        imports = re.compile(rf"(?m)^\s*(?:from|import|%run)\s[^#\n]*\b{module}\b")
        others = (each for each in found if each != name and name.suffix == ".py")
        return [each for each in others if imports.search(code[each])]

    def is_base(name: Path) -> bool:
        classes = "|".join(re.findall(r"(?m)^class\s+(\w+)", code[name])) or "(?!)"
        inherits = re.compile(rf"class\s+\w+\([^)]*\b(?:{classes})\b")
        is_built_on = any(inherits.search(code[each]) for each in importers(name))
        return is_built_on and not re.search(_SETS_AGENT, code[name])

    rules: list[Callable[[Path], object]] = [
        lambda name: wanted and name in named,
        lambda name: kind and re.search(rf"class\s+{kind}\b", code[name]),
        lambda name: name in holders,
        lambda name: files[name].attempt == max(files[each].attempt for each in found),
        lambda name: not is_base(name),
        lambda name: name in named,
        lambda name: not importers(name),
        lambda name: "class " in code[name],
    ]
    found = list(code)
    for rule in rules:  # each keeps the files that pass it, unless none does
        found = [name for name in found if rule(name)] or found
    if len({name.with_name(stem if name in named else name.stem) for name in found}) > 1:
        message = f"The agent could be in any of {_names(found)}. Call exactly one file {stem}.py."
        raise FaultError(Kind.UNCLEAR_AGENT if holders else Kind.NO_AGENT, message)
    chosen = max(found, key=lambda name: (files[name].upload, name.suffix.lower() == ".py"))
    own = {
        name: text for name, text in code.items() if files[name].attempt == files[chosen].attempt
    }
    doubts = [
        *_doubts_of_versions(files, chosen, found),
        *_doubts_of_attempts(files, chosen, holders),
    ]
    setters = [name for name in own if re.search(_SETS_AGENT, own[name])]
    if setters and chosen not in (*setters, *named):
        doubts.append(f"{_names([chosen])} played, but `{AGENT}` is set in {_names(setters)}.")
    findings = [Fault(Kind.UNCLEAR_AGENT, each) for each in doubts]
    others = [name for name in own if name in (*holders, *setters) and name not in found]
    unplayed = [name for name in others if not importers(name)]
    if unplayed and stem == AGENT and not (kind or doubts):
        seen = f"{_names([chosen])} played, and the agent in {_names(unplayed)} did not."
        findings.append(Fault(Kind.UNPLAYED, seen))
    return AgentFile(chosen, chosen in named, findings)


def _doubts_of_versions(files: Files, chosen: Path, versions: list[Path]) -> Iterator[str]:
    """Yield a doubt for the agent's file, and for each module, that came in several versions."""
    advice = "Hand in one version."
    if len(versions) > 1:
        yield f"{_names(versions)} each hold an agent, and {_names([chosen])} played. {advice}"
    for name, file in files.items():
        plain = without_copy_number(name)
        if is_code(name) and file.has_twin:
            yield f"{_names([name])} was handed in twice, with other content. {advice}"
        if name.suffix == ".py" and name != plain != without_copy_number(chosen) and plain in files:
            yield f"{_names([name])} may be a newer {_names([plain])}, but was not used. {advice}"


def _doubts_of_attempts(files: Files, chosen: Path, holders: list[Path]) -> Iterator[str]:
    """Yield a doubt if a later attempt than the agent's has an agent too, or has no code at all."""
    later = [name for name in files if files[name].attempt > files[chosen].attempt]
    if later and (set(later) & set(holders) or not any(map(is_code, later))):
        yield f"{_names([chosen])} played, but a later attempt holds {_names(later)}."


def _is_called(name: Path, stem: str) -> bool:
    return bool(re.fullmatch(rf"{re.escape(stem)}{COPY_NUMBER}*", name.stem, re.IGNORECASE))


def _code_in(name: Path, content: bytes) -> str:
    """Return a file's code, to search in. That leaves out a notebook's text and outputs."""
    if name.suffix.lower() == NOTEBOOK:
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            cells = json.loads(content)["cells"]
            return "\n".join(
                "".join(each["source"]) for each in cells if each["cell_type"] == "code"
            )
    return content.decode(errors="replace")


def _names(files: Iterable[Path]) -> str:
    return listed(shown(file.as_posix()) for file in files) or "nothing"
