"""Cells as numbers, with the decimal mark that they prove. The other mark groups thousands."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from bandit_gym.core import checks as check
from bandit_gym.core.arrays import Floats
from bandit_gym.data.reading import folded, option
from bandit_gym.data.sheet import Sheet, shown

_SPACES = " \u00a0\u202f\u2009'\u2019"
_LOSS = re.compile(r"\((.+)\)|(.+)-")  # as accounts write a negative number
_TRUTH = {"true": 1.0, "yes": 1.0, "y": 1.0, "false": 0.0, "no": 0.0, "n": 0.0}
_ALLOWED = {
    "reward": f"a number within ±{check.MAX_MAGNITUDE:g}, TRUE, FALSE, yes or no",
    "pulls": f"a whole number from 0 to {check.MAX_HORIZON:,}",
}


def _spelling(mark: str, other: str) -> tuple[re.Pattern[str], dict[int, Any]]:
    grouped = rf"[1-9]\d{{0,2}}([{other}{_SPACES}])(?:\d\d\1)*\d{{3}}(?:\1\d{{3}})*"
    digits = rf"(?:(?:\d+|{grouped})(?:[{mark}]\d*)?|[{mark}]\d+)"
    plain = str.maketrans(f"{mark}\u2212", ".-", other + _SPACES)
    return re.compile(rf"[-+\u2212]?{digits}(?:[eE][-+]?\d+)?"), plain


_SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}


def value_of(cell: Any, mark: str, role: str = "reward") -> float:
    """Return a cell's number under this decimal mark, or NaN if it is no reward or count.

    >>> value_of("1,234.5", "."), value_of("1.234,5", ","), value_of("1,5", ".")
    (1234.5, 1234.5, nan)
    """
    return float(_values([cell], mark, role)[0])


def numbers(
    sheet: Sheet, columns: Mapping[str, Any], decimal: str | None
) -> tuple[dict[str, Floats], list[str]]:
    """Read the columns, by role, under one decimal mark. Return them with any notes."""
    fitting = [values for mark in decimal or ".," if (values := _fit(columns, mark))]
    if not fitting:
        raise _bad_cell(sheet, columns, decimal)
    notes = []
    for role, cells in columns.items():
        notes += _doubts(sheet, role, cells, fitting[0][role] != fitting[-1][role])
    return fitting[0], notes


def outcomes(sheet: Sheet, cells: Any, success: str) -> Any:
    """Read a column of two outcomes as 1 for `success` and 0 for the other."""
    words = {cell: folded(cell) for cell in dict.fromkeys(cells)}
    failures = {word: cell for cell, word in words.items() if word != folded(success)}
    if len(failures) > 1:
        first, second, *_ = failures
        at = next(at for at, cell in enumerate(cells) if words[cell] == second)
        raise ValueError(
            f"{sheet.place(at)}: {option('success', success)} allows one other outcome, but there "
            f"are {shown(failures[first])} and {shown(cells[at])}"
        )
    return np.array(["0" if words[cell] in failures else "1" for cell in cells], dtype=object)


def counts_in(cells: Any) -> Floats | None:
    """Return a spare column's numbers, if they could all be pulls."""
    texts = np.array([str(cell).strip() for cell in cells], dtype=object)
    fitting = (values for mark in ".," if (values := _fit({"pulls": texts}, mark)))
    return next(fitting, {}).get("pulls")


def _fit(columns: Mapping[str, Any], mark: str) -> dict[str, Floats] | None:
    for rows in (slice(1000), slice(None)):  # the wrong mark mostly fails early
        values = {role: _values(cells[rows], mark, role) for role, cells in columns.items()}
        if any(np.isnan(each).any() for each in values.values()):
            return None
    return values


def _values(cells: Any, mark: str, role: str) -> Floats:
    values = _plain(cells, mark)
    if values is None:
        known = {cell: _spelt(cell, mark, role) for cell in set(cells)}
        values = np.array([known[cell] for cell in cells], dtype=np.float64)
    if role == "pulls":
        valid = (values >= 0) & (values <= check.MAX_HORIZON) & (values == values.round())
    else:
        valid = abs(values) <= check.MAX_MAGNITUDE
    return np.where(valid, values, math.nan)


def _plain(cells: Any, mark: str) -> Floats | None:
    """Read a column of bare numbers several times faster than `_spelt` can."""
    with suppress(TypeError, ValueError):
        if not re.search(f"[^-+0-9eE{mark}]", "".join(cells)):
            return np.array([float(cell.replace(mark, ".")) for cell in cells], dtype=np.float64)
    return None


def _spelt(cell: Any, mark: str, role: str) -> float:
    if not isinstance(cell, str):
        return float(cell) if abs(cell) <= check.MAX_MAGNITUDE else math.nan
    pattern, plain = _SPELLINGS[mark]
    if loss := _LOSS.fullmatch(cell):
        cell = f"-{loss[1] or loss[2]}"
    if pattern.fullmatch(cell):
        return float(cell.translate(plain))
    return _TRUTH.get(cell.lower(), math.nan) if role == "reward" else math.nan


def _doubts(sheet: Sheet, role: str, cells: Any, differs: Any) -> list[str]:
    """Both marks fit. Refuse where that matters, unless all signs point to a decimal point."""
    if not differs.any():
        return []
    at = int(differs.argmax())
    point, comma = (value_of(cells[at], mark, role) for mark in ".,")
    doubt = (
        f"{sheet.place(at)}: the {role} {shown(cells[at])} is {point:g} with "
        f"{option('decimal', '.')} and {comma:g} with {option('decimal', ',')}"
    )
    # Among rewards such as 1.234, one such as 987 suggests that the point groups thousands.
    signs = (sheet.delimiter != ",") + (not differs.all())
    if role == "pulls" or signs == 2 or any("," in cell for cell in cells[differs]):
        raise ValueError(f"{doubt}; give one of them")
    return [f"{doubt}; it was read as {point:g}."] if signs else []


def _bad_cell(sheet: Sheet, columns: Mapping[str, Any], decimal: str | None) -> ValueError:
    """Name the first cell that fails under the mark that most cells fit."""
    bad = {
        mark: np.isnan([_values(cells, mark, role) for role, cells in columns.items()]).T
        for mark in decimal or ".,"
    }
    mark = min(bad, key=lambda each: int(bad[each].sum()))
    at, position = np.argwhere(bad[mark])[0]
    role, other = list(columns)[position], ".,".replace(mark, "")
    cell = columns[role][at]
    start = f"{sheet.place(at)}: the {role} {shown(cell)}"
    if math.isnan(value_of(cell, other, role)):
        worded = role == "reward" and str(cell)[:1].isalpha() and bad[mark][:, position].all()
        fix = f"; name the outcome that counts as 1 with {option('success')}" * bool(worded)
        return ValueError(f"{start} is not {_ALLOWED[role]}{fix}")
    if decimal:
        return ValueError(f"{start} needs {option('decimal', other)}, not {mark!r}")
    return ValueError(f"{start} has the decimal mark {other!r}, which other rows do not fit")
