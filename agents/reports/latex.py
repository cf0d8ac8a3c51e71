"""The report's tables as a LaTeX document, from which any one can be copied."""

import math
from collections.abc import Iterator, Sequence

from agents.reports.contents import Report
from agents.reports.tex_numbers import aligned
from agents.reports.tex_text import escape, printed_length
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


def latex(report: Report) -> str:
    tables = [table for part in report.parts() for table in (part.lead, *part.tables)]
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
    header, rows, blocks = list(map(_cell, table.header)), _typeset(table), []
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
            start, used = at, 0
        used += math.ceil(max(map(printed_length, row)) / _WIDEST)
    yield slice(start, None)


def _row(cells: Sequence[str], columns: Sequence[int]) -> str:
    return " & ".join(cells[at] for at in columns) + r" \\"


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
    return " ".join(map(_breakable, text.split()))


def _breakable(word: str) -> str:
    """TeX breaks lines at spaces, so a long word would run out of its column."""
    if printed_length(word) <= _WIDEST - 5:
        return escape(word)
    return r"\allowbreak{}".join(escape(word[at : at + 3]) for at in range(0, len(word), 3))
