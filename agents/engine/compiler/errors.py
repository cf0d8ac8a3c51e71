"""Explains a failure to compile, by finding the user's line in Numba's long report."""

import dis
import linecache
import re
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from types import CodeType, FunctionType

from agents.policies.base import is_ours

_PLACE = re.compile(r'File "(.+?)", line (\d+)|\bat (.+?) \((\d+)\)$', re.MULTILINE)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_PREAMBLE = re.compile(r"Failed in nopython|TypingError: Failed|Internal error at|\s*$")
# Numba's words for the commonest causes, and ours.
_CAUSES = {
    r"function _round at": "Numba rounds to digits by another rule than Python; use np.round",
    r"global name 'super'|LOAD_SUPER_ATTR": "write Parent.method(self, ...) in place of super()",
    r"Module\(<module '(numpy\.)?random'": "draw random numbers from rng alone",
    r"(attribute|Field) '(\w+)'.*[Rr]ecord": r"arms have no number called \2; set it in start_run",
    r"(?s)setitem\(readonly|Cannot modify readonly": "only what start_run sets can be changed",
    r"(?s)[gs]etitem\(.*?\), float64": "counts and memory are floats, so index with int(...)",
    r"Untyped global name '(\w+)'": r"\1 is not something that Numba knows",
    r"Unknown attribute '(\w+)' of type Module\(<module '([\w.]+)": r"Numba lacks \2.\1",
    r"No implementation of function Function\(<.*?(\w+)(>| at| of)": r"Numba has no such \1",
    r"unsupported opcode \(IMPORT_NAME\)": "import at the top of the file",
    r"^'(\w+)'$": r"arms have no number called \1; set it in start_run",  # a bare KeyError
}


def explain(error: Exception, functions: Iterable[FunctionType]) -> str:
    """Return the place and the cause. `functions` are all that Numba was given."""
    report = _COLOUR.sub("", str(error))
    lines = (line for line in report.splitlines() if not _PREAMBLE.match(line))
    matches = (re.search(pattern, report) for pattern in _CAUSES)
    known = (match.expand(_CAUSES[match.re.pattern]) for match in matches if match)
    cause = (
        next(known, None)
        or next(lines, type(error).__name__).strip().partition(". Raised from")[0].rstrip(".")[:200]
    )
    codes = [each.__code__ for each in functions if not is_ours(each)]
    return f"{_place(report, codes)}{cause}"


def _place(report: str, codes: list[CodeType]) -> str:
    """Return the user's file and line that the report names first, which is the innermost.

    The report's paths are relative to the working folder, so files are matched by name.
    """
    files = {PurePath(code.co_filename).name: code.co_filename for code in codes}
    places = [(one or other, int(at or to)) for one, at, other, to in _PLACE.findall(report)]
    starts = [(code.co_filename, code.co_firstlineno) for code in codes]
    for path, line in [*_unplaced(report, codes), *places, *starts]:
        if (name := PurePath(path).name) in files:
            source = linecache.getline(files[name], line).strip()
            return f"{name}, line {line}" + f" (`{source}`)" * bool(source) + ": "
    return ""


def _unplaced(report: str, codes: list[CodeType]) -> Iterator[tuple[str, int]]:
    """Yield the places that Numba names no line for: unknown statements and attributes."""
    for code in codes:
        for op in dis.get_instructions(code):
            culprit = (
                f"opcode ({op.opname})" in report
                or (op.opname == "BEFORE_WITH" and "'with " in report)
                or (op.opname == "STORE_ATTR" and report == repr(op.argval))
            )
            if culprit and op.positions and op.positions.lineno:
                yield code.co_filename, op.positions.lineno
