"""The report as Markdown."""

import re

from agents.reports.contents import Report
from agents.results.table import Table, markdown_text


def markdown(report: Report) -> str:
    blocks = [_heading(1, report.study.title), report.summary, *map(markdown_text, report.notes)]
    for part in report.parts():
        blocks += [_heading(2, part.title), _table(part.lead)]
        blocks += [f"[{markdown_text(each.caption)}]({each.file})" for each in part.pictures]
        blocks += map(_table, part.tables)
    blocks += ["## Floors", _table(report.floors), "## Method", *report.method, "## Reproduce"]
    blocks += [_fenced(report.study.command, "sh"), _fenced(report.study.experiment, "toml")]
    return "\n\n".join([*blocks, _table(report.versions)]) + "\n"


def _heading(level: int, text: str) -> str:
    escaped = markdown_text(text).replace("#", r"\#")  # a heading drops the ones that end it
    return f"{'#' * level} {escaped}"


def _table(table: Table) -> str:
    if not table.rows:
        return " ".join(table.notes)
    _, grid = table.markdown().split("\n", 1)
    return f"{_heading(3, table.title)}\n{grid.rstrip()}"


def _fenced(code: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{code.rstrip()}\n{fence}"
