"""Shows tables as text, Markdown or HTML, and writes rows of values as CSV or JSON."""

import csv
import html
import io
import json
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from agents.results.result import LabelledResult, frame_of
from agents.results.statistics import for_print
from bandit_gym.core import checks as check

Value = TypeVar("Value")

JSON_VERSION = 1
_DASHES_UNDER_THE_HEADER = "    \n" * 2 + " -- \n" + "    \n" * 5


@dataclass(frozen=True)
class Table:
    """A table whose cells are text.

    Attributes:
        notes: Sentences that say how to read it.
        remarks: Sentences about single agents.
        leaders: The row and column of each cell that has the least `measure`.
    """

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    remarks: Sequence[str] = ()
    leaders: Collection[tuple[int, int]] = ()
    measure: str = "regret"

    def with_column(self, name: str, cells: Sequence[str], *notes: str) -> "Table":
        rows = [[*row, cell] for row, cell in zip(self.rows, cells, strict=True)]
        return replace(self, header=[*self.header, name], rows=rows, notes=[*self.notes, *notes])

    def __str__(self) -> str:
        from rich import box, console, table, text

        lined = box.Box(_DASHES_UNDER_THE_HEADER)
        grid = table.Table(box=lined, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        for name in self.header:
            grid.add_column(text.Text(for_print(name)))
        for row in self.rows:
            grid.add_row(*(text.Text(for_print(cell)) for cell in row))
        out = io.StringIO()
        console.Console(file=out, width=1000, color_system=None, force_jupyter=False).print(grid)
        lines = [line.rstrip() for line in out.getvalue().splitlines()]
        return for_print("\n".join([self.title, *lines, *self.notes, *self.remarks]))

    def markdown(self) -> str:
        lines = [map(markdown_text, row) for row in (self.header, *self.rows)]
        grid = [f"| {' | '.join(cells)} |" for cells in lines]
        grid.insert(1, "|---" * len(self.header) + "|")
        parts = [
            f"## {markdown_text(self.title)}",
            "\n".join(grid),
            markdown_text(" ".join(self.notes)),
            "\n".join(f"- {_list_item(remark)}" for remark in self.remarks),
        ]
        return "\n\n".join(filter(None, parts)) + "\n"

    def html(self) -> str:
        def cells(tag: str, row: Sequence[str]) -> str:
            return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in row)}</tr>"

        body = "".join(cells("td", row) for row in self.rows)
        notes = "".join(
            f"<p><small>{html.escape(note)}</small></p>" for note in (*self.notes, *self.remarks)
        )
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><table>'
            f"<caption>{html.escape(self.title)}</caption><thead>{cells('th', self.header)}</thead>"
            f"<tbody>{body}</tbody></table>{notes}</div>"
        )


class Tabular(ABC):
    """The base of results that show as tables, in print and in Jupyter, and give data frames."""

    _title: str

    @property
    def _caption(self) -> str:
        return self._title

    @abstractmethod
    def _table(self) -> Table: ...

    @abstractmethod
    def _rows(self) -> list[dict[str, Any]]: ...

    @abstractmethod
    def _entries(self) -> Iterator[LabelledResult]: ...

    def _tables(self) -> list[Table]:
        return [self._table()]

    def to_frame(self, *, per_run: bool = False, curves: bool = False) -> Any:
        """Return the table's figures, unrounded, as a pandas data frame.

        Args:
            per_run: Give a row for each run, with its regret and its records.
            curves: Give a row for each point of the regret, optimal and reward curves.
        """
        return frame_of(self._rows, self._entries(), per_run=per_run, curves=curves)

    def __repr__(self) -> str:
        return "\n\n".join(map(str, self._tables()))

    def _repr_html_(self) -> str:
        return "".join(table.html() for table in self._tables())


class ByAgent(Tabular, Mapping[str, Value]):
    """The base of results that hold a value for each agent, by name."""

    _by_agent: dict[str, Value]

    def __getitem__(self, name: str) -> Value:
        if name not in self._by_agent:
            raise KeyError(f"no agent is named {name!r}. {check.nearest(name, self._by_agent)}")
        return self._by_agent[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_agent)

    def __len__(self) -> int:
        return len(self._by_agent)


def title_of(result: Tabular) -> str:
    return result._title


def caption_of(result: Tabular) -> str:
    """Return the title, with the runs and the seed."""
    return result._caption


def table_of(result: Tabular) -> Table:
    return result._table()


def rows_of(result: Tabular) -> list[dict[str, Any]]:
    return result._rows()


def to_csv(records: Sequence[Mapping[str, Any]]) -> str:
    out = io.StringIO()
    columns = list(dict.fromkeys(key for record in records for key in record))
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(_no_formula, columns))
    writer.writerows([_no_formula(plain(record.get(key))) for key in columns] for record in records)
    # `csv` leaves a carriage return unquoted, where it would start a row.
    return out.getvalue().replace("\r", " ")


def to_json(content: Mapping[str, Any]) -> str:
    return json.dumps(plain({"format_version": JSON_VERSION, **content}), indent=2, default=repr)


def chance_text(chance: float | None) -> str:
    if chance is None:
        return "-"
    return "<0.1%" if chance < 0.001 else ">99.9%" if chance > 0.999 else f"{chance:.1%}"


def markdown_text(text: str) -> str:
    """Return the text on one line, escaped so that Markdown shows it as it is."""
    return re.sub(r"[\\`*_\[\]<>|$&~]|:(?=//)|(?<=www)\.|@", r"\\\g<0>", " ".join(text.split()))


def _list_item(text: str) -> str:
    """Return the text escaped, so that an agent's name can't start a heading or a list."""
    return re.sub(r"^(\d*)([#+.)-])", r"\1\\\2", markdown_text(text))


def _no_formula(cell: Any) -> Any:
    """Return the cell, with a quote before text that a spreadsheet would read as a formula."""
    risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if risky else cell


def plain(value: Any) -> Any:
    """Return the value in JSON's own types: lists for arrays, and `None` for NaN or infinity."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
