"""A sheet of an Excel workbook as a `Sheet`."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from bandit_gym.core import checks as check
from bandit_gym.data.reading import MAX_BYTES, MAX_CELLS, TITLE_LINES, Reading, folded, option
from bandit_gym.data.sheet import Sheet, from_frame, no_column, shown


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm")


def from_workbook(path: Path, reading: Reading) -> Sheet:
    import pandas as pd

    with path.open("rb") as file:
        with _library_at_work(path), zipfile.ZipFile(file) as archive:
            size = sum(part.file_size for part in archive.infolist())
        if size > MAX_BYTES:
            raise ValueError(f"{path} unpacks to over the limit of {MAX_BYTES // 10**6} MB")
        with _library_at_work(path):
            book = pd.ExcelFile(file, engine="openpyxl")
        with book:
            page, others = _page(path, book.book.worksheets, reading.sheet)
            if (page.max_row or 0) * (page.max_column or 0) > MAX_CELLS:
                raise ValueError(f"{path} is over the limit of {MAX_CELLS:,} cells")
            with _library_at_work(path):
                cells = pd.read_excel(book, page.title, header=None, dtype=object, na_filter=False)
    name = f"{path}, sheet {page.title!r}" if others else str(path)
    notes = []
    if others and reading.sheet is None:
        notes = [f"Only {name} was read; {option('sheet')} picks another of {shown(others)}."]
    try:
        table = _below_header(name, cells, reading)
    except ValueError as error:
        raise ValueError(". ".join([str(error), *notes])) from None
    return replace(from_frame(table, reading, name), stem=path.stem, notes=tuple(notes))


@contextmanager
def _library_at_work(path: Path) -> Iterator[None]:
    """A damaged workbook fails in many ways, and a sound one warns of styles that we never read."""
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            yield
    except Exception as error:
        raise ValueError(
            f"{path} cannot be read as an .xlsx workbook ({shown(str(error))}). Save it again as "
            "one, with no password, or as CSV"
        ) from None


def _page(path: Path, pages: list[Any], wanted: str | None) -> tuple[Any, list[str]]:
    """Return the sheet that is named or else the first on show, and the others' names."""
    titles = [page.title for page in pages]
    if wanted is None:
        found = [page for page in pages if page.sheet_state == "visible"]
    else:
        found = [page for page in pages if folded(page.title) == folded(wanted)]
    if not found:
        named = "on show" if wanted is None else repr(wanted)
        raise ValueError(f"{path} has no sheet {named}. {check.nearest(wanted, titles)}")
    return found[0], [title for title in titles if title != found[0].title]


def _below_header(name: str, cells: Any, reading: Reading) -> Any:
    """Return the rows under the first that has content, labelled as Excel numbers them."""
    cells = cells.set_axis(cells.index + 1).iloc[reading.skip_rows :]
    cells = cells.mask(cells.map(lambda cell: isinstance(cell, str) and not cell.strip()))
    cells = cells.dropna(how="all")
    if cells.empty:
        after = f" after {option('skip_rows', reading.skip_rows)}" if reading.skip_rows else ""
        raise ValueError(f"{name} is empty{after}; it needs a header, such as arm and reward")
    top = [
        [str(cell).strip() if cell == cell else "" for cell in row]
        for row in cells.iloc[:TITLE_LINES].to_numpy().tolist()
    ]
    found = [at for at, row in enumerate(top) if reading.reward_headers & {*map(folded, row)}]
    if not found:
        raise no_column(name, top[0], "reward", reading)
    if found[0]:
        row = int(cells.index[found[0]])
        raise ValueError(
            f"{name} starts with {shown(next(filter(None, top[0])))}, and its header is on row "
            f"{row}; give {option('skip_rows', row - 1)}"
        )
    return cells.iloc[1:].set_axis(top[0], axis=1)
