"""A header and its cells, whether they came from a file or from a data frame."""

import reprlib
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from bandit_gym.data.reading import Reading, folded, option


@dataclass(frozen=True)
class Sheet:
    """`columns` are arrays of stripped text, or of a frame's numbers. An empty cell is `""`."""

    name: str
    header: list[str]
    columns: dict[int, Any]  # by position; only those that `Reading` names
    rows: Any  # each row's line in the file, or its label in the frame
    stem: str | None = None
    delimiter: str | None = None

    def column(self, role: str, reading: Reading, *, required: bool = False) -> Any:
        """Return the cells of the arms, the rewards or the pulls, or None if they may be absent."""
        wanted = reading.header(role)
        found = [at for at, name in enumerate(self.header) if folded(name) == folded(wanted)]
        if len(found) > 1:
            raise ValueError(f"{self.name} has {len(found)} columns named {wanted!r}; rename one")
        if not found and (required or reading.given(role)):
            raise no_column(self.name, self.header, role, reading)
        return self.columns[found[0]] if found else None

    def place(self, at: int) -> str:
        return f"{self.name}, row {self.rows[at]}"


def no_column(name: str, header: list[str], role: str, reading: Reading) -> ValueError:
    shown = ", ".join(repr(each[:60]) for each in header[:100] if each)
    return ValueError(
        f"{name} has no column {reading.header(role)!r}; its columns are {shown or 'none'}"
        f"{', ...' * (len(header) > 100)}. Name the right one with {option(f'{role}_column')}"
    )


def wanted_positions(header: list[str], reading: Reading) -> list[int]:
    wanted = {folded(reading.header(role)) for role in ("arm", "reward", "pulls")}
    return [at for at, name in enumerate(header) if folded(name) in wanted]


def from_frame(frame: Any, reading: Reading) -> Sheet:
    if reading.skip_rows or reading.encoding != Reading.encoding:
        raise ValueError("skip_rows and encoding apply to files, not to a data frame")
    frame = frame[frame.notna().any(axis=1)]
    labels = frame.index
    if levels := [name for name in labels.names if name is not None and name not in frame]:
        frame = frame.reset_index(levels)
    header = [str(name).strip() for name in frame.columns]
    columns = {at: _cells(frame.iloc[:, at]) for at in wanted_positions(header, reading)}
    return Sheet("the data frame", header, columns, labels)


def _cells(column: Any) -> Any:
    cells = column.to_numpy(dtype=object, copy=True)
    if column.dtype.kind not in "biuf":
        cells[:] = [cell if isinstance(cell, Real) else str(cell).strip() for cell in cells]
    cells[np.asarray(column.isna())] = ""
    return cells


def shown(cell: object) -> str:
    return reprlib.repr(cell)
