"""Finds the file of a submission that holds its agent, and says where that is unclear."""

import json
import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from agents.grading.faults import Fault, FaultError, Kind
from agents.grading.request import AGENT, PICKLED_AGENT
from agents.grading.submissions.uploads import (
    COPY_NUMBER,
    Files,
    is_code,
    shown,
    without_copy_number,
)
from agents.grading.worker.cells import NOTEBOOK

_ANY_AGENT = r"def\s+(?:(?:act|allocate)(?:_many)?\b|index\(self, *arm)"
_MAY_GET_ONE = rf"\b(?:class|import)\s|\b{AGENT}\s*="  # by inheriting or importing it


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
    holders = [
        name
        for name, text in code.items()
        if re.search(defines, text) or (name in named and re.search(_MAY_GET_ONE, text))
    ]

    def is_imported(name: Path) -> bool:
        module = re.escape(without_copy_number(name).stem)
        imports = re.compile(rf"(?m)^\s*(?:from|import|%run)\s[^#\n]*\b{module}\b")
        others = (each for each in found if each != name)
        return name.suffix == ".py" and any(imports.search(code[each]) for each in others)

    rules: list[Callable[[Path], object]] = [
        lambda name: wanted and name in named,
        lambda name: kind and re.search(rf"class\s+{kind}\b", code[name]),
        lambda name: name in holders,
        lambda name: files[name].attempt == max(files[each].attempt for each in found),
        lambda name: not is_imported(name),
        lambda name: name in named,
        lambda name: "class " in code[name],
    ]
    found = list(code)
    for rule in rules:  # each keeps the files that pass it, unless none does
        found = [name for name in found if rule(name)] or found
    if len({name.with_name(stem if name in named else name.stem) for name in found}) > 1:
        message = f"The agent could be in any of {_names(found)}. Call its file {stem}.py."
        raise FaultError(Kind.UNCLEAR_AGENT if holders else Kind.NO_AGENT, message)
    chosen = max(found, key=lambda name: (files[name].upload, name.suffix.lower() == ".py"))
    findings = _doubts(files, chosen, found)
    others = [name for name in holders if name not in found]
    if later := [name for name in others if files[name].attempt > files[chosen].attempt]:
        seen = f"{_names([chosen])} played, but a later attempt has an agent in {_names(later)}."
        findings.append(Fault(Kind.UNCLEAR_AGENT, seen))
    elif not (wanted or kind):
        unplayed = [each for each in others if files[each].attempt == files[chosen].attempt]
        if unplayed := [each for each in unplayed if not is_imported(each)]:
            seen = f"{_names([chosen])} played, and the agent in {_names(unplayed)} did not."
            findings.append(Fault(Kind.UNPLAYED, seen))
    return AgentFile(chosen, chosen in named, findings)


def _doubts(files: Files, chosen: Path, versions: list[Path]) -> list[Fault]:
    """Return a doubt for the agent's file, and for each module, that came in several versions."""
    seen = []
    if len(versions) > 1:
        seen.append(f"{_names(versions)} each hold an agent, and {_names([chosen])} played.")
    for name in files:
        plain = without_copy_number(name)
        if name.suffix == ".py" and name != plain != without_copy_number(chosen) and plain in files:
            seen.append(f"{_names([name])} may be a newer {_names([plain])}, but was not used.")
    return [Fault(Kind.UNCLEAR_AGENT, f"{each} Hand in one version.") for each in seen]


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
    return ", ".join(shown(file.as_posix()) for file in list(files)[:10]) or "nothing"
