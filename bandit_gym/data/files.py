"""Loading of a user's files or data frame as sheets of cells, and the parsing of CSV."""

import csv
import io
import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from bandit_gym.core import checks as check
from bandit_gym.data.reading import (
    MAX_BYTES,
    MAX_CELLS,
    MAX_ROWS,
    TITLE_LINES,
    Reading,
    Sheet,
    folded,
    from_frame,
    no_column,
    option,
    positions,
    shown,
)
from bandit_gym.data.workbooks import from_workbook, is_workbook

_DELIMITERS = "\t;,|"  # a lone column gets the first, so that a comma stays in its number
_CONTENT = re.compile(r'[^\s;,|"]')
_SEP_LINE = re.compile(
    r'\s*?(?P<line>"?sep=(?P<delimiter>[^\w"\n])"?[ \t;,|]*)$', re.I | re.M | re.A
)


def sheets_of(data: Any, reading: Reading) -> list[Sheet]:
    """Return the sheets of the files in `data`, or one for a data frame."""
    import pandas as pd

    if isinstance(data, pd.DataFrame):
        if reading.skip_rows or reading.sheet is not None or reading.encoding != Reading.encoding:
            raise ValueError("skip_rows, sheet and encoding apply to files, not to a data frame")
        check_rows(len(data))
        return [from_frame(data, reading)]
    listed = data if isinstance(data, list | tuple) else [data]
    if not listed or not all(isinstance(each, str | os.PathLike) for each in listed):
        allowed = "a CSV file's path, a workbook's, a list of paths or a pandas data frame"
        raise TypeError(" ".join(check.wrong("data", data, allowed).split()))
    paths = [Path(each).expanduser() for each in listed]
    for path, count in Counter(path.resolve() for path in paths).items():
        if count > 1:
            raise ValueError(f"{path} is given twice, so its rows would count twice")
    if (size := sum(path.stat().st_size for path in paths)) > MAX_BYTES:
        raise ValueError(f"the data has {size:,} bytes, over the limit of {MAX_BYTES // 10**6} MB")
    if reading.sheet is not None and not any(map(is_workbook, paths)):
        raise ValueError(f"{option('sheet')} applies to an .xlsx workbook, and none is given")
    sheets = []
    for path in paths:
        if is_workbook(path):
            sheets += from_workbook(path, reading, alone=len(paths) == 1)
        else:
            sheets.append(_from_csv(path, reading))
        check_rows(sum(len(sheet.rows) for sheet in sheets))
    return sheets


def check_rows(count: int) -> None:
    """Raise if `count` rows are over the limit."""
    if count > MAX_ROWS:
        raise ValueError(f"the data has {count:,} rows, over the limit of {MAX_ROWS:,}")


def _from_csv(path: Path, reading: Reading) -> Sheet:
    import pandas as pd

    text, delimiters = _without_sep_line(_text(path, reading.encoding))
    body, first = _from_header(path, text, reading.skip_rows)
    del text
    delimiter, header = _header(path, body, first, delimiters, reading)
    lines = body.count("\n") + (not body.endswith("\n"))
    if lines - 1 > MAX_ROWS or lines * len(header) > MAX_CELLS:
        raise ValueError(f"{path} is over the limit of {MAX_ROWS:,} rows or {MAX_CELLS:,} cells")
    try:
        cells = pd.read_csv(
            io.BytesIO(body.encode()),
            sep=delimiter,
            names=range(len(header) + 1),  # one to spare, for a delimiter that ends a row
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        ).to_numpy()
    except pd.errors.ParserError:  # for an open quote, a long row and, in pandas 2, short rows
        cells = _ragged(path, _records(path, body, first, delimiter), lines, len(header))
    rows = first + np.arange(lines)
    if len(cells) != lines:  # a quoted cell spans lines
        rows = np.array([line for line, _ in _records(path, body, first, delimiter)])
    cells, rows = cells[1:], rows[1:]
    named = max(at for at, name in enumerate(header) if name) + 1
    for at in np.flatnonzero((cells[:, named:] != "").any(axis=1)):
        if "".join(cells[at, named:]).strip():
            raise _too_wide(path, rows[at], list(cells[at, named:]))
    wanted, others = positions(header, reading)
    columns = {at: _stripped(cells[:, at]) for at in wanted}
    kept = np.any([column != "" for column in columns.values()], axis=0)
    kept[~kept] = [bool("".join(row).strip()) for row in cells[~kept].tolist()]
    columns = {at: column[kept] for at, column in columns.items()}
    spare = {header[at]: cells[kept, at] for at in others}
    return Sheet(str(path), header, columns, spare, rows[kept], path.stem, delimiter)


def _text(path: Path, encoding: str) -> str:
    try:
        with path.open(encoding=encoding) as file:
            text = file.read(MAX_BYTES + 1)  # a pipe has no size to check beforehand
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise ValueError(
            f"{path} is not {encoding} text. Save it as CSV in UTF-8 or as an .xlsx workbook, or "
            f"name its encoding, such as cp1252 or utf-16, with {option('encoding')}"
        )
    if len(text) > MAX_BYTES:
        raise ValueError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB")
    return text.lstrip("\ufeff")


def _without_sep_line(text: str) -> tuple[str, str]:
    """Return the text without Excel's first line `sep=;`, and the delimiters that may apply."""
    if (match := _SEP_LINE.match(text)) and match["delimiter"].isascii():
        return text[: match.start("line")] + text[match.end() :], match["delimiter"]
    return text, _DELIMITERS


def _from_header(path: Path, text: str, skipped: int) -> tuple[str, int]:
    """Return the text from the first line that has content, and that line's number."""
    rest = "".join(text.split("\n", skipped)[skipped:])
    if not (content := _CONTENT.search(rest)):
        after = f" after {option('skip_rows', skipped)}" if skipped else ""
        raise ValueError(f"{path} is empty{after}; it needs a header, such as arm,reward")
    start = rest.rfind("\n", 0, content.start()) + 1
    return rest[start:], skipped + rest.count("\n", 0, start) + 1


def _split(text: str, delimiters: str, rewards: set[str]) -> tuple[bool, str, list[str]]:
    """Return whether the first row has a reward column, its delimiter and its cells.

    The delimiter is one that shows a reward column, or else the one that gives the most columns.
    """
    splits = []
    for delimiter in delimiters:
        lines = io.StringIO(text[: csv.field_size_limit()])
        row = next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), [])
        splits.append((bool(rewards & {*map(folded, row)}), delimiter, [*map(str.strip, row)]))
    return max(splits, key=lambda split: (split[0], len(split[2])))


def _header(
    path: Path, body: str, first: int, delimiters: str, reading: Reading
) -> tuple[str, list[str]]:
    """Return the delimiter and the header, or raise an error that says which lines to skip."""
    rewards = reading.reward_headers
    found, delimiter, header = _split(body, delimiters, rewards)
    if found:
        return delimiter, header
    lines = body.split("\n", TITLE_LINES)[:TITLE_LINES]
    below = [_split(line, delimiters, rewards) for line in lines]
    for at, (found, _, _) in enumerate(below):
        if found:
            raise ValueError(
                f"{path} starts with {shown(lines[0])}, and its header is on row {first + at}; "
                f"give {option('skip_rows', first + at - 1)}"
            )
    error = no_column(str(path), header, "reward", reading)
    if sum(map(bool, header)) == 1 and any(len(row) > 1 for _, _, row in below):
        raise ValueError(f"{error}, or skip a title with {option('skip_rows')}")
    raise error


def _records(path: Path, body: str, first: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each row with the line that it starts on, which pandas does not tell."""
    rows = csv.reader(io.StringIO(body), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = first
    try:
        for row in rows:
            yield line, row
            line = first + rows.line_num
    except csv.Error:
        raise ValueError(f"{path}, row {line}: a quote does not close at its cell's end") from None


def _ragged(path: Path, records: Iterator[tuple[int, list[str]]], most: int, width: int) -> Any:
    """Return the cells of at most `most` rows, each filled or trimmed to `width`."""
    cells = np.full((most, width), "", dtype=object)
    for at, (line, row) in enumerate(records):
        if "".join(row[width:]).strip():
            raise _too_wide(path, line, row[width:])
        cells[at, : len(row)] = row[:width]
    return cells[: at + 1]


def _too_wide(path: Path, line: int, extra: list[str]) -> ValueError:
    cell = next(filter(str.strip, extra))
    return ValueError(
        f"{path}, row {line}: the cell {shown(cell)} is beyond the header's last column. Put "
        "quotes around a name or a number that holds the delimiter, or give the column a header"
    )


def _stripped(cells: Any) -> Any:
    return np.array([cell.strip() for cell in cells], dtype=object)
