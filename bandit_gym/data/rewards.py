"""Sheets as rows of an arm, a reward and pulls."""

import dataclasses
import math
import os
import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bandit_gym.core import checks as check
from bandit_gym.core.types import Floats, Ints
from bandit_gym.data.files import from_file
from bandit_gym.data.numbers import numbers
from bandit_gym.data.reading import MAX_BYTES, MAX_ROWS, Reading, option
from bandit_gym.data.sheet import Sheet, from_frame, shown

_MISSING = {"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None"}
_TOTALS = {"total", "totals", "grand total", "sum"}


@dataclass(frozen=True)
class Rewards:
    """Row i says that `pulls[i]` pulls of the arm `names[arms[i]]` paid `rewards[i]` in all."""

    names: tuple[str, ...]
    arms: Ints
    rewards: Floats
    pulls: Ints
    skipped: int = 0
    notes: tuple[str, ...] = ()  # what the user must be told
    named_by_file: bool = False

    @property
    def batched(self) -> bool:
        return bool((self.pulls > 1).any())

    @property
    def binary(self) -> bool:
        """Whether the rows are single pulls that each paid 0 or 1."""
        return len(self.arms) > 0 and not self.batched and bool(np.isin(self.rewards, (0, 1)).all())


def read(data: Any, reading: Reading) -> Rewards:
    """Read a path, a list of paths or a data frame."""
    sheets = _sheets(data, reading)
    for role in ("arm", "pulls"):
        has = {sheet.column(role, reading) is not None: sheet.name for sheet in sheets}
        if len(has) > 1:
            raise ValueError(
                f"{has[True]} has the column {role!r} and {has[False]} has not; files that are "
                "read as one need the same columns"
            )
    codes: dict[str, int] = {}
    parts = [_rows(sheet, reading, codes, alone=len(sheets) == 1) for sheet in sheets]
    notes = [note for part in parts for note in part.notes]
    spellings = Counter(name.casefold() for name in codes)
    if twins := [name for name in codes if spellings[name.casefold()] > 1]:
        notes.append(f"The arms {shown(twins)} differ only in letter case, and were kept apart.")
    return Rewards(
        tuple(codes),
        np.concatenate([part.arms for part in parts]),
        np.concatenate([part.rewards for part in parts]),
        np.concatenate([part.pulls for part in parts]),
        sum(part.skipped for part in parts),
        tuple(notes),
        parts[0].named_by_file,
    )


def arm_name(cell: object) -> str:
    return unicodedata.normalize("NFC", str(cell).strip())


def _sheets(data: Any, reading: Reading) -> list[Sheet]:
    import pandas as pd

    if isinstance(data, pd.DataFrame):
        _check_rows(len(data))
        return [from_frame(data, reading)]
    listed = data if isinstance(data, list | tuple) else [data]
    if not listed or not all(isinstance(each, str | os.PathLike) for each in listed):
        allowed = "a CSV file's path, a list of paths or a pandas data frame"
        raise TypeError(" ".join(check.wrong("data", data, allowed).split()))
    paths = [Path(each).expanduser() for each in listed]
    for path, count in Counter(path.resolve() for path in paths).items():
        if count > 1:
            raise ValueError(f"{path} is given twice, so its rows would count twice")
    if (size := sum(path.stat().st_size for path in paths)) > MAX_BYTES:
        raise ValueError(f"the data has {size:,} bytes, over the limit of {MAX_BYTES // 10**6} MB")
    sheets = []
    for path in paths:
        sheets.append(from_file(path, reading))
        _check_rows(sum(len(sheet.rows) for sheet in sheets))
    return sheets


def _check_rows(count: int) -> None:
    if count > MAX_ROWS:
        raise ValueError(f"the data has {count:,} rows, over the limit of {MAX_ROWS:,}")


def _rows(sheet: Sheet, reading: Reading, codes: dict[str, int], *, alone: bool) -> Rewards:
    """Read one sheet, adding its new arms to `codes`."""
    columns = _columns(sheet, reading, alone)
    by_file = "arm" not in columns
    labels = [arm_name(sheet.stem)] if by_file else [*map(str, columns["arm"])]
    code_of = {
        label: codes.setdefault(arm_name(label), len(codes))
        for label in dict.fromkeys(labels)
        if label
    }
    if len(codes) > check.MAX_ARMS:
        raise ValueError(
            f"{sheet.name} names {len(codes):,} arms, over the limit of {check.MAX_ARMS:,}; is "
            f"{option('arm_column')} right?"
        )
    kept, notes = _complete(sheet, columns, reading)
    arms = np.array([code_of.get(label, -1) for label in labels], dtype=np.int64)
    arms = np.broadcast_to(arms, len(kept))[kept]
    sheet = dataclasses.replace(sheet, rows=sheet.rows[kept])
    numeric = {role: cells[kept] for role, cells in columns.items() if role != "arm"}
    values, doubts = numbers(sheet, numeric, reading.decimal)
    rewards, pulls = values["reward"], values.get("pulls", np.ones(len(arms))).astype(np.int64)
    _refuse_total(sheet, list(codes), arms, rewards)
    played = pulls > 0
    for at in np.flatnonzero(~played & (rewards != 0))[:1]:
        raise ValueError(f"{sheet.place(at)}: 0 pulls cannot pay a reward of {rewards[at]:g}")
    if not played.all():
        notes.append(f"{sheet.name}: left out {_count(int((~played).sum()), 'row')} of 0 pulls.")
    skipped = len(kept) - len(arms)
    return Rewards(
        (), arms[played], rewards[played], pulls[played], skipped, (*notes, *doubts), by_file
    )


def _columns(sheet: Sheet, reading: Reading, alone: bool) -> dict[str, Any]:
    # A lone file with other columns more likely has its arms under another header.
    others = sum(map(bool, sheet.header)) > len(sheet.columns)
    needs_arm = sheet.stem is None or (alone and others)
    found = {
        "arm": sheet.column("arm", reading, required=needs_arm),
        "reward": sheet.column("reward", reading, required=True),
        "pulls": sheet.column("pulls", reading),
    }
    columns = {role: cells for role, cells in found.items() if cells is not None}
    if len(columns) > len(sheet.columns):
        raise ValueError("the arm, the reward and the pulls must be in different columns")
    return columns


def _complete(sheet: Sheet, columns: dict[str, Any], reading: Reading) -> tuple[Any, list[str]]:
    """Return which rows have all their values, and a note if the others may be skipped."""
    gaps = {
        role: cells == "" if role == "arm" else np.array([c in _MISSING for c in cells], dtype=bool)
        for role, cells in columns.items()
    }
    missing = np.any(list(gaps.values()), axis=0)
    if not missing.any():
        return ~missing, []
    at, count = int(missing.argmax()), _count(int(missing.sum()), "incomplete row")
    if reading.skip_incomplete:
        return ~missing, [f"{sheet.name}: skipped {count}, starting with row {sheet.rows[at]}."]
    role = next(role for role in gaps if gaps[role][at])
    cell = columns[role][at]
    raise ValueError(
        f"{sheet.place(at)}: the {role} cell is {'missing' if cell else 'empty'} ({shown(cell)}). "
        f"Fill it in, or skip {count} with {option('skip_incomplete', True)}"
    )


def _refuse_total(sheet: Sheet, names: list[str], arms: Ints, rewards: Floats) -> None:
    """A spreadsheet's total would pass for one more arm, and often for the best."""
    if len(arms) < 2 or (name := names[arms[-1]]).casefold().rstrip(":") not in _TOTALS:
        return
    if arms[-1] not in arms[:-1] and math.isclose(rewards[-1], rewards[:-1].sum(), rel_tol=1e-2):
        raise ValueError(f"{sheet.place(-1)}: {name!r} sums the rows above it; delete that row")


def _count(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"
