"""Writes a report's files: the HTML page, and its exports as CSV, Markdown, LaTeX and PDF."""

import re
from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from agents.files.writing import OutputFolder, PathLike
from agents.reports.contents import Report, assemble
from agents.reports.latex import latex
from agents.reports.tables import pair_rows, spread
from agents.results.comparison import ranking
from agents.results.figure_options import FigureKeywords, checked_options
from agents.results.records import ranking_cells
from agents.results.statistics import interval_cells
from agents.results.table import Table, markdown_text, to_csv
from agents.studies.results import Study, labelled_rows, load_study

PAGE = "index.html"
MARKER = ".bandit-gym-report"
EXPORTED_PAIRS = 200_000

Rows = list[dict[str, Any]]


def write_report(
    folder: PathLike, out: PathLike | None = None, *, figure: FigureKeywords | None = None
) -> Path:
    """Write a finished study's HTML page and its exports, and return the page's path.

    Args:
        folder: The folder of a finished study.
        out: A new or empty folder, or an earlier report's. By default, `folder/report`.
        figure: The options of every figure: `agents`, `size`, `title`, `log_x` and `log_y`.
    """
    options = checked_options(figure or {})
    study = load_study(folder)
    target = Path(folder, "report") if out is None else Path(out)
    output = OutputFolder(target, MARKER)
    output.check([PAGE])
    files, notes = _csv_files(study)
    report = assemble(study, notes, options)
    files["report.md"] = _markdown(report).encode()
    files["tables.tex"] = latex(report).encode("ascii")
    files[PAGE] = _html_page(report, exports=list(files)).encode()
    files |= {each.file: each.pdf for part in report.all_sections() for each in part.figures}
    output.replace(files)
    return target / PAGE


def _html_page(report: Report, exports: Sequence[str]) -> str:
    """Return the report as one page that needs no other file and no script."""
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("agents.reports", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["base64"] = lambda content: b64encode(content).decode()
    return templates.get_template("page.html").render(report=report, exports=exports)


def _csv_files(study: Study) -> tuple[dict[str, bytes], list[str]]:
    """Return each CSV file that has rows, by name, and notes on what they leave out."""
    pairs, notes = _pair_rows(study)
    files = {
        "results.csv": labelled_rows(study),
        "pairs.csv": pairs,
        "spread.csv": [
            {"point": label, "agent": name, **spread(comparison[name])}
            for label, comparison in study.items()
            for name in ranking(comparison)
        ],
        "worst-cases.csv": _worst_case_rows(study),
    }
    # Without the byte-order mark, Excel assumes a local code page.
    return {name: to_csv(rows).encode("utf-8-sig") for name, rows in files.items() if rows}, notes


def _pair_rows(study: Study) -> tuple[Rows, list[str]]:
    rows: Rows = []
    for done, (label, comparison) in enumerate(study.items()):
        if len(rows) >= EXPORTED_PAIRS:
            return rows, [f"pairs.csv covers the first {done:,} of {len(study):,} points."]
        rows += [{"point": label} | row for row in pair_rows(comparison)]
    return rows, []


def _worst_case_rows(study: Study) -> Rows:
    return [
        {
            "sweep": label,
            "agent": name,
            "argument": sweep.argument,
            "value": worst.value,
            **ranking_cells(sweep.rank_by),
            "scaled": sweep.scaled,
            "worst": worst.regret.mean,
            **interval_cells("", worst.regret),
            "floor_name": sweep.floor and sweep.floor.name,
            "floor": sweep.floor and sweep.floor.value,
        }
        for label, sweep in study.sweeps.items()
        for name, worst in sweep.worst.items()
    ]


def _markdown(report: Report) -> str:
    blocks = [_heading(1, report.study.title), report.summary, *map(markdown_text, report.notes)]
    for part in report.all_sections():
        blocks += [_heading(2, part.title), _markdown_table(part.lead)]
        blocks += [f"[{markdown_text(each.caption)}]({each.file})" for each in part.figures]
        blocks += map(_markdown_table, part.tables)
    blocks += [
        "## Floors",
        _markdown_table(report.floors),
        "## Method",
        *report.method,
        "## Reproduce",
    ]
    blocks += [_fenced(report.study.command, "sh"), _fenced(report.study.experiment, "toml")]
    return "\n\n".join([*blocks, _markdown_table(report.versions)]) + "\n"


def _heading(level: int, text: str) -> str:
    escaped = markdown_text(text).replace("#", r"\#")  # a heading drops the ones that end it
    return f"{'#' * level} {escaped}"


def _markdown_table(table: Table) -> str:
    if not table.rows:
        return " ".join(table.notes)
    _, grid = table.markdown().split("\n", 1)
    return f"{_heading(3, table.title)}\n{grid.rstrip()}"


def _fenced(code: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{code.rstrip()}\n{fence}"
