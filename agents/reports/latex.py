"""The report's tables as a LaTeX document, from which any one can be copied."""

import math
import re
from collections.abc import Iterator, Sequence

from agents.reports.contents import METHOD, Report
from agents.reports.tex_text import escape, printed_length
from agents.results.table import Table

_PREAMBLE = r"""\documentclass{article}
\usepackage[margin=2cm]{geometry}
\usepackage{array,booktabs}
\setlength{\parindent}{0pt}
\setlength{\parskip}{1ex}
\begin{document}
\small\raggedright"""
_LINE, _WIDEST, _GAP = 104, 30, 3  # in characters: a line, a column, and the space between two
_PAGE = 40  # lines
_WRAPPED = r">{\raggedright\arraybackslash}p{15em}"


def latex(report: Report) -> str:
    tables = [table for part in report.parts() for table in (part.lead, *part.tables)]
    blocks = [_PREAMBLE, rf"\section*{{{escape(report.study.title)}}}"]
    blocks += map(escape, (report.summary, *report.notes, *METHOD))
    blocks += [_table(table) for table in (*tables, report.floors, report.versions) if table.rows]
    blocks += [rf"To reproduce: \texttt{{{escape(report.study.command)}}}", r"\end{document}"]
    return "\n\n".join(blocks) + "\n"


def _table(table: Table) -> str:
    """Return plain tabulars that each fit a page. A longtable would need a second pass."""
    columns = zip(table.header, *table.rows, strict=True)
    widths = [max(map(printed_length, column)) for column in columns]
    keys = 2 if table.header[0] == "#" or table.header[1] == "versus" else 1
    blocks = []
    for group in _groups(widths, keys):
        layout = "".join("l" if widths[at] <= _WIDEST else _WRAPPED for at in group)
        header, *rows = ([row[at] for at in group] for row in (table.header, *table.rows))
        for chunk in _pages(rows):
            lines = [rf"\begin{{tabular}}{{@{{}}{layout}@{{}}}}", r"\toprule", _row(header)]
            lines += [r"\midrule", *map(_row, chunk), r"\bottomrule", r"\end{tabular}"]
            blocks.append("\n".join(lines))
    body = "\n\n".join([*blocks, escape(" ".join(table.notes))]).rstrip()
    return f"\\subsubsection*{{{escape(table.title)}}}\n{body}"


def _pages(rows: Sequence[list[str]]) -> Iterator[list[list[str]]]:
    chunk: list[list[str]] = []
    used = 0
    for row in rows:
        if used >= _PAGE:
            yield chunk
            chunk, used = [], 0
        chunk.append(row)
        used += math.ceil(max(map(printed_length, row)) / _WIDEST)
    yield chunk


def _row(cells: Sequence[str]) -> str:
    return " & ".join(map(_cell, cells)) + r" \\"


def _groups(widths: Sequence[int], keys: int) -> Iterator[list[int]]:
    """Split the columns into groups that fit the page. Each repeats the first `keys` of them."""
    group = list(range(keys))
    for at in range(keys, len(widths)):
        needed = sum(min(widths[each], _WIDEST) + _GAP for each in (*group, at))
        if needed > _LINE and len(group) > keys:
            yield group
            group = group[:keys]
        group = [*group, at]
    yield group


def _cell(text: str) -> str:
    if re.fullmatch(r"-\d[\d.e+×]*( ± .*)?", text):
        return escape(text.replace("-", "−", 1))
    return " ".join(map(_breakable, text.split()))


def _breakable(word: str) -> str:
    """TeX breaks lines at spaces, so a long word would run out of its column."""
    if printed_length(word) <= _WIDEST - 5:
        return escape(word)
    return r"\allowbreak{}".join(escape(word[at : at + 3]) for at in range(0, len(word), 3))
