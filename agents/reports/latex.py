"""Writes the report's tables as a LaTeX document, from which any one can be copied."""

import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence

from pylatexenc.latexencode import RULE_REGEX, UnicodeToLatexConversionRule, UnicodeToLatexEncoder

from agents.reports.contents import Report
from agents.results.table import Table

_PREAMBLE = r"""\documentclass{article}
\usepackage[margin=2cm]{geometry}
\usepackage{array,booktabs}
\renewcommand{\bfdefault}{b} % bold digits as wide as the others
\setlength{\parindent}{0pt}
\setlength{\parskip}{1ex}
\begin{document}
\small\raggedright"""
_LINE, _WIDEST, _GAP = 104, 30, 3  # in characters: a line, a column, and the space between two
_PAGE = 40  # lines
_WRAPPED = r">{\raggedright\arraybackslash}p{15em}"
_NUMBER = re.compile(
    r"(?P<sign>< |[-+]?)(?P<whole>\d[\d,]*)(?P<fraction>\.\d+)?(?P<unit>(?:e[-+]\d+)?[%×]?)"
    r"(?: ± (?P<margin>\d+)(?P<margin_fraction>\.\d+)?)?(?P<rest> \([a-z ]+\))?"
)
_IN_PLACE_OF_ONE = ("", "-", "leader")
# Half of pylatexenc's macros need a package or a font. These need none, so a table can be copied.
_TYPESET = re.compile(
    r"(?![«»ÐÞðþĄąĐđĘęĮįŉŊŋŲų])[ -~\u00a1-\u017f\u0391-\u03ce\u2018\u2019−–—“”…€≤≥≈≠∞√→]"
)
_RULES = [
    (re.compile(r"\|"), r"\\textbar"),  # the standard font has a dash in its place
    # Braces stop ligatures, and keep the end of the row before from taking these as its options.
    (re.compile(r"[-`'](?=[-`'])|[!?](?=`)|[\[\]*]"), r"{\g<0>}"),
]
_ENCODER = UnicodeToLatexEncoder(
    conversion_rules=[UnicodeToLatexConversionRule(RULE_REGEX, _RULES), "defaults"],
    unknown_char_policy=lambda char: f"{{{_code_point(char)}}}",
    unknown_char_warning=False,
)


def latex(report: Report) -> str:
    tables = [table for part in report.all_sections() for table in (part.lead, *part.tables)]
    blocks = [_PREAMBLE, rf"\section*{{{escape(report.study.title)}}}"]
    blocks += map(escape, (report.summary, *report.notes, *report.method))
    blocks += [_table(table) for table in (*tables, report.floors, report.versions) if table.rows]
    blocks += [rf"To reproduce: \texttt{{{escape(report.study.command)}}}", r"\end{document}"]
    return "\n\n".join(blocks) + "\n"


def _table(table: Table) -> str:
    """Return plain tabulars that each fit a page. A longtable would need a second pass."""
    columns = zip(table.header, *table.rows, strict=True)
    widths = [max(map(printed_length, column)) for column in columns]
    keys = 2 if table.header[0] == "#" or table.header[1] == "versus" else 1
    header = list(map(_cell, table.header))
    rows = _typeset(table)
    blocks = []
    for group in _groups(widths, keys):
        layout = "".join("l" if widths[at] <= _WIDEST else _WRAPPED for at in group)
        for page in _pages([[row[at] for at in group] for row in table.rows]):
            lines = [rf"\begin{{tabular}}{{@{{}}{layout}@{{}}}}", r"\toprule", _row(header, group)]
            lines += [r"\midrule", *(_row(row, group) for row in rows[page])]
            blocks.append("\n".join([*lines, r"\bottomrule", r"\end{tabular}"]))
    notes = [*table.notes, *[f"The least {table.measure} is in bold."] * bool(table.leaders)]
    body = "\n\n".join([*blocks, *map(escape, (" ".join(notes), *table.remarks))]).rstrip()
    return f"\\subsubsection*{{{escape(table.title)}}}\n{body}"


def _typeset(table: Table) -> list[list[str]]:
    columns = [aligned(cells) or list(map(_cell, cells)) for cells in zip(*table.rows, strict=True)]
    for row, column in table.leaders:
        columns[column][row] = rf"\textbf{{{columns[column][row]}}}"
    return list(map(list, zip(*columns, strict=True)))


def _pages(rows: Sequence[list[str]]) -> Iterator[slice]:
    start = used = 0
    for at, row in enumerate(rows):
        if used >= _PAGE:
            yield slice(start, at)
            start = at
            used = 0
        used += math.ceil(max(map(printed_length, row)) / _WIDEST)
    yield slice(start, None)


def _row(cells: Sequence[str], columns: Sequence[int]) -> str:
    return " & ".join(cells[at] for at in columns) + r" \\"


def _groups(widths: Sequence[int], keys: int) -> Iterator[list[int]]:
    """Yield groups of columns that fit the page. Each repeats the first `keys` of them."""
    group = list(range(keys))
    for at in range(keys, len(widths)):
        needed = sum(min(widths[each], _WIDEST) + _GAP for each in (*group, at))
        if needed > _LINE and len(group) > keys:
            yield group
            group = group[:keys]
        group = [*group, at]
    yield group


def _cell(text: str) -> str:
    return " ".join(map(_breakable, text.split()))


def _breakable(word: str) -> str:
    """Return the escaped word. A long one gets places to break, to stay inside its column."""
    if printed_length(word) <= _WIDEST - 5:
        return escape(word)
    return r"\allowbreak{}".join(escape(word[at : at + 3]) for at in range(0, len(word), 3))


def aligned(cells: Sequence[str]) -> list[str] | None:
    r"""Return the cells as LaTeX, or `None` if this is no column of numbers.

    Invisible digits pad each cell, so that decimal points and ± line up with no package.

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
    def phantom(key: str, *, before: bool) -> str:
        extra = len(widest[key]) - len(parts[key])
        text = widest[key][:extra] if before else widest[key][len(parts[key]) :]
        return rf"\hphantom{{{re.sub('[0-9]', '0', text)}}}" if text else ""

    sign = _signed(parts["sign"])
    if widest["sign"] and not sign:
        sign = rf"\hphantom{{{_signed(widest['sign'])}}}"
    text = phantom("whole", before=True) + sign + parts["whole"] + parts["fraction"]
    text += escape(parts["unit"])
    if parts["margin"]:
        text += (
            f"{phantom('fraction', before=False)} {escape('±')} {phantom('margin', before=True)}"
        )
        text += parts["margin"] + parts["margin_fraction"]
    return text + (
        phantom("margin_fraction", before=False) + parts["rest"] if parts["rest"] else ""
    )


def _signed(sign: str) -> str:
    return escape(sign.replace("-", "−"))


def escape(text: str) -> str:
    r"""Return the text as ASCII for pdflatex. A character that it lacks shows as its code point.

    >>> print(escape("5% ± é 中"))
    5\% \ensuremath{\pm} \'e {[}U+4E2D{]}
    """
    return str(_ENCODER.unicode_to_latex(_printable(text)))


def printed_length(text: str) -> int:
    """Return roughly how many characters wide the escaped text prints."""
    return len(shown := _printable(text)) + 2 * shown.count("[U+")


def _printable(text: str) -> str:
    line = unicodedata.normalize("NFC", " ".join(text.split()))
    return "".join(char if _TYPESET.match(char) else _code_point(char) for char in line)


def _code_point(char: str) -> str:
    return f"[U+{ord(char):04X}]"
