"""Periods and units that the rows may have, though no option names them.

They go by a column's values and by the rows' order, and never by the headers.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from bandit_gym.core.arrays import Ints
from bandit_gym.data.history import Rewards
from bandit_gym.data.periods import grouped, labelled, numbering, rounds, times_in

_FIRST_ROWS = 1000  # most columns are ruled out by these


class Grouping(NamedTuple):
    """The rows with periods or units, and the values of the options that would give those.

    `header` is None for the rows' order. `is_timed` says that its column holds times.
    """

    history: Rewards
    header: str | None = None
    period: str | None = None
    is_timed: bool = False


def possible_periods(history: Rewards) -> Iterator[Grouping]:
    """Yield the periods that the unread columns could hold, and then those of the rows' order."""
    if len(history.arms) < 2:
        return
    for header, cells in history.spare.items():
        if readings := _times(cells):
            yield from islice(_periods_of_times(history, header, *readings), 2)
        elif (periods := _periods_of_labels(history, cells)) is not None:
            yield Grouping(replace(history, periods=periods), header)
    changes = np.diff(history.rewards / history.pulls)
    if not history.batched and (changes.min() >= 0 or changes.max() <= 0):
        return  # sorted by the rewards
    periods, counts = rounds(history.arms, history.pulls), np.unique(history.by_arm(None))
    if periods.any():
        yield Grouping(replace(history, periods=periods), period="round")
    elif history.batched and np.count_nonzero(counts) == 1 and counts.max() > 1:
        # The batches are listed arm by arm, so the arms' first rows may be one period.
        yield Grouping(replace(history, periods=np.arange(len(periods)) % int(counts.max())))


def _times(cells: Any) -> tuple[Ints, Any] | None:
    """Return each cell's number among the column's times, and those, if it holds times."""
    for rows in (slice(_FIRST_ROWS), slice(None)):
        codes, texts = labelled(cells[rows])
        if not any(texts) or not (readings := times_in(texts)):
            return None
    # A date that may start with the day or with the month is taken in the way that spans less.
    return codes, min(readings, key=lambda times: times.max() - times.min())


def _periods_of_times(history: Rewards, header: str, codes: Ints, times: Any) -> Iterator[Grouping]:
    """Yield the days, hours, weeks and months, where most pulls share theirs with another arm.

    If the arms came one after the other, longer periods would hide that, and only days are given.
    """
    seen = {1}
    for period in ("day", "hour", "week", "month"):
        groups, names = grouped(times, period)
        periods, is_new = groups[codes], len(names) not in seen
        apart = is_new and period == "day" and _are_successive(history, times.asi8[codes])
        if apart or (is_new and _mostly_shared(history, periods)):
            plain = len(names) == len(times) and period == "day"
            rows = replace(history, periods=periods)
            yield Grouping(rows, header, None if plain else period, is_timed=True)
        if apart:
            return
        seen.add(len(names))


def _mostly_shared(history: Rewards, periods: Ints) -> bool:
    one_of_its_arms = np.zeros(periods.max() + 1, np.int64)
    one_of_its_arms[periods] = history.arms
    shared = np.bincount(periods, history.arms != one_of_its_arms[periods]) > 0
    return bool(2 * history.pulls[shared[periods]].sum() >= history.pulls.sum())


def _are_successive(history: Rewards, clock: Ints) -> bool:
    """Return whether each arm has several rows, and they all come before or after another's."""
    arms, rows = history.arms[clock.argsort(kind="stable")], history.by_arm(None)
    return bool(np.count_nonzero(np.diff(arms)) < np.count_nonzero(rows) < len(arms))


def _periods_of_labels(history: Rewards, cells: Any) -> Ints | None:
    """Return a column's labels as periods, if they come in order or are numbered like periods."""
    if len(labelled(cells[:_FIRST_ROWS])[1]) == _FIRST_ROWS:
        return None
    periods, texts = labelled(cells)
    if len(texts) < 2 or not _mostly_shared(history, periods):
        return None
    rates, one_of_its_rates = history.rewards / history.pulls, np.zeros(len(texts))
    one_of_its_rates[periods] = rates
    if (rates == one_of_its_rates[periods]).all() and not history.batched:
        return None  # the outcome in other words
    order = history.arms.astype(np.int16).argsort(kind="stable")
    if not ((np.diff(periods[order]) < 0) & (np.diff(history.arms[order]) == 0)).any():
        return periods
    # Out of order, a column of 0 and 1 is a flag, and one with a few common numbers is a count.
    numbers, pulls = numbering(texts), np.bincount(periods, history.pulls)
    even = 4 * np.median(pulls) >= pulls.max()
    return periods if numbers is not None and numbers.max() > 1 and even else None


def possible_units(history: Rewards) -> Iterator[Grouping]:
    """Yield each unread column whose labels repeat, and mostly do so within one arm."""
    import pandas as pd

    rows, width = history.by_arm(None), len(history.names)
    by_chance = ((rows / max(rows.sum(), 1)) ** 2).sum()
    for header, cells in history.spare.items():
        try:
            units, labels = pd.factorize(cells)
        except TypeError:  # a data frame's cells can be lists
            continue
        if not 2 * np.count_nonzero(rows) <= len(labels) < len(units):
            continue
        blank = np.append(labels.astype(object) == "", True)[units]
        units = np.where(blank, len(labels) + blank.cumsum(), units)
        sizes = np.bincount(units)
        parts = np.bincount(pd.factorize(units * width + history.arms)[0])
        if 2 * (parts @ (parts - 1)) > (1 + by_chance) * (sizes @ (sizes - 1)):
            yield Grouping(replace(history, units=units), header)
