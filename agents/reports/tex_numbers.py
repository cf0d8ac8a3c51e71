"""Lines up a column of numbers in LaTeX, with no package: unseen digits fill each cell out."""

import re
from collections.abc import Mapping, Sequence

from agents.reports.tex_text import escape

_NUMBER = re.compile(
    r"(?P<sign>< |[-+]?)(?P<whole>\d[\d,]*)(?P<fraction>\.\d+)?(?P<unit>(?:e[-+]\d+)?[%×]?)"
    r"(?: ± (?P<margin>\d+)(?P<margin_fraction>\.\d+)?)?(?P<rest> \(within noise\))?"
)
_IN_PLACE_OF_ONE = ("", "-", "leader")


def aligned(cells: Sequence[str]) -> list[str] | None:
    r"""Return the cells as LaTeX, or `None` if this is no column of numbers.

    In a column of type l, their decimal points and their ± then stand one above another.

    >>> print(*aligned(["5.25", "10.5"]))
    \hphantom{0}5.25 10.5
    """
    found = {cell: _NUMBER.fullmatch(cell) for cell in cells if cell not in _IN_PLACE_OF_ONE}
    numbers = {cell: match.groupdict("") for cell, match in found.items() if match}
    if not numbers or len(numbers) < len(found):
        return None
    widest = {
        key: max((each[key] for each in numbers.values()), key=len) for key in _NUMBER.groupindex
    }
    return [_padded(numbers[cell], widest) if cell in numbers else escape(cell) for cell in cells]


def _padded(parts: Mapping[str, str], widest: Mapping[str, str]) -> str:
    def unseen(key: str, *, before: bool) -> str:
        extra = len(widest[key]) - len(parts[key])
        text = widest[key][:extra] if before else widest[key][len(parts[key]) :]
        return rf"\hphantom{{{re.sub('[0-9]', '0', text)}}}" if text else ""

    sign = _signed(parts["sign"])
    if widest["sign"] and not sign:
        sign = rf"\hphantom{{{_signed(widest['sign'])}}}"
    text = unseen("whole", before=True) + sign + parts["whole"] + parts["fraction"]
    text += escape(parts["unit"])
    if parts["margin"]:
        text += f"{unseen('fraction', before=False)} {escape('±')} {unseen('margin', before=True)}"
        text += parts["margin"] + parts["margin_fraction"]
    return text + (unseen("margin_fraction", before=False) + parts["rest"] if parts["rest"] else "")


def _signed(sign: str) -> str:
    return escape(sign.replace("-", "−"))
