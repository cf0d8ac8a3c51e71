"""What a user gives as data, as sheets."""

import os
from collections import Counter
from pathlib import Path
from typing import Any

from bandit_gym.core import checks as check
from bandit_gym.data.files import from_file
from bandit_gym.data.reading import MAX_BYTES, MAX_ROWS, Reading, option
from bandit_gym.data.sheet import Sheet, from_frame
from bandit_gym.data.workbooks import from_workbook, is_workbook


def sheets_of(data: Any, reading: Reading) -> list[Sheet]:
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
        sheets.append((from_workbook if is_workbook(path) else from_file)(path, reading))
        check_rows(sum(len(sheet.rows) for sheet in sheets))
    return sheets


def check_rows(count: int) -> None:
    if count > MAX_ROWS:
        raise ValueError(f"the data has {count:,} rows, over the limit of {MAX_ROWS:,}")
