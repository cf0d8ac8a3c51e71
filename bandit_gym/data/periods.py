"""Periods in a user's rows: from times, from numbered labels, or from the rows' order.

Everything here goes by a column's values, and nothing by its header.
"""

import math
import re
from contextlib import suppress
from datetime import datetime
from itertools import product
from typing import Any

import numpy as np

from bandit_gym.core.arrays import Floats, Ints

_UNITS = {"hour": "h", "day": "D", "week": "W", "month": "M"}
_DATES = [
    *(
        mark.join([*order, year])
        for order, mark, year in product((("%d", "%m"), ("%m", "%d")), "/.-", ("%Y", "%y"))
    ),
    *("%Y/%m/%d", "%Y.%m.%d", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y"),
    *("%b %d, %Y", "%B %d, %Y", "%a, %b %d, %Y", "%A, %B %d, %Y"),
]
_CLOCKS = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p")
_FORMATS = [*_DATES, *_CLOCKS, *map(" ".join, product([*_DATES, "%Y-%m-%d"], _CLOCKS))]
_ISO = re.compile(r"\d{4}-\d\d(-\d\d([ T][\d:.]+)?)?|(19|20)\d{6}(T\d+)?")
_UNIX = re.compile(r"1\d{9}(?P<milliseconds>\d{3})?(\.\d+)?")
_ZONE = r"(?<=:\d\d)(\.\d+)? ?(Z|UTC|[-+]\d\d(:?\d\d)?)$"
_NUMBERED = re.compile(r"(\D*?)(\d{1,9})(?:\.0)?(\D*)")


def labelled(cells: Any) -> tuple[Ints, list[str]]:
    """Return each cell's number among the column's texts, and those in the order of first rows."""
    import pandas as pd

    try:
        codes, values = pd.factorize(cells)
    except TypeError:  # a data frame's cells can be lists
        codes, values = pd.factorize(pd.Series(cells).map(str))
    texts = [text.strip() for text in pd.Series(values).astype(str).tolist()]
    same, distinct = pd.factorize(np.array(texts + [""] * bool((codes < 0).any()), dtype=object))
    return same[codes].astype(np.int64), distinct.tolist()


def times_in(texts: list[str]) -> list[Any]:
    """Return the texts as times, once for each format that fits all of them but the empty one.

    A time zone is dropped, so that a day is the day as it was written.

    >>> [str(times[0].date()) for times in times_in(["01/02/2025", "02/02/2025"])]
    ['2025-02-01', '2025-01-02']
    """
    import pandas as pd

    cells = pd.Index(texts, dtype=object)
    first = next(filter(None, texts), "")
    if re.search(_ZONE, first):
        cells, first = cells.str.replace(_ZONE, "", regex=True), re.sub(_ZONE, "", first)
    ways: list[dict[str, str]] = [{"format": each} for each in _FORMATS if _fits(first, each)]
    if _ISO.fullmatch(first):
        ways = [{"format": "ISO8601"}]
    elif unix := _UNIX.fullmatch(first):
        cells = pd.to_numeric(cells, errors="coerce")
        ways = [{"unit": "ms" if unix["milliseconds"] else "s"}]
    readings = []
    for way in ways:
        with suppress(ValueError, OverflowError):
            times = pd.to_datetime(cells, **way)
            if times.isna().sum() == ("" in texts):
                readings.append(times.tz_localize(None))
    return readings


def _fits(text: str, form: str) -> bool:
    try:
        return text[-1:].isalnum() and bool(datetime.strptime(text, form))
    except ValueError:
        return False


def grouped(times: Any, period: str) -> tuple[Ints, list[str]]:
    """Return the number of each time's hour, day, week or month, and those periods' names."""
    import pandas as pd

    codes, periods = pd.factorize(times.to_period(_UNITS[period]), use_na_sentinel=False)
    return codes.astype(np.int64), [*map(str, periods)]


def numbering(texts: list[str]) -> Ints | None:
    """Return the numbers in labels that count up with none left out, and otherwise None.

    >>> numbering(["W3", "W1", "W2"]).tolist(), numbering(["10", "20"])
    ([3, 1, 2], None)
    """
    parts = []
    for text in texts:
        if not (match := _NUMBERED.fullmatch(text)):
            return None
        parts.append(match.groups())
    if len({(before, after) for before, _, after in parts}) != 1:
        return None
    numbers = np.array([int(digits) for _, digits, _ in parts])
    return numbers if np.ptp(numbers) == len(numbers) - 1 > 0 else None


def clocks_in(cells: Any) -> list[Floats]:
    """Return a number for each cell that grows with time, once for each way to read the column."""
    codes, texts = labelled(cells)
    if readings := times_in(texts):
        return [times.asi8[codes] for times in readings]
    numbers = numbering(texts)
    return [] if numbers is None else [numbers[codes].astype(np.float64)]


def rounds(arms: Ints, pulls: Ints) -> Ints:
    """Return periods for rows that are in the order of time. A round ends when an arm returns.

    Short rounds are joined until they have the square root of all the pulls, since a period of a
    few pulls wastes much of what they tell.

    >>> rounds(np.array([0, 0, 1, 2, 1, 0, 2]), np.full(7, 100)).tolist()
    [0, 0, 0, 0, 1, 1, 1]
    """
    starts = np.flatnonzero(np.diff(arms, prepend=-1))  # of the runs of one arm
    played, count = arms[starts], len(starts)
    order = played.astype(np.int16).argsort(kind="stable")
    returns = np.full(count, count)
    returns[order[:-1]] = np.where(np.diff(played[order]) == 0, order[1:], count)
    ends = np.minimum.accumulate(returns[::-1])[::-1].tolist()
    firsts, run = [], 0
    while run < count:
        firsts.append(run)
        run = ends[run]
    rows = starts[firsts]
    blocks = (pulls.cumsum() - pulls)[rows] // math.sqrt(max(pulls.sum(), 1))
    numbers = np.diff(blocks, prepend=blocks[:1]).astype(bool).cumsum()
    return np.repeat(numbers, np.diff(rows, append=len(arms)))
