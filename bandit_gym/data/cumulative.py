"""Rows that each hold an arm's totals to date, and the batches that lie between them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from bandit_gym.core.arrays import Ints
from bandit_gym.data.history import Rewards
from bandit_gym.data.periods import clocks_in
from bandit_gym.data.reading import option


def increments(history: Rewards) -> Rewards:
    """Return what each row adds to its arm's totals, oldest first. Raise if the totals fall."""
    for order in _orders_of_time(history):
        rows = history.only(order)
        if not _falls(rows).size:
            break
    else:
        at = _falls(history)[0]
        before = _previous(history, history.pulls)[at]
        change = f"fall from {before:,} to" if before > history.pulls[at] else "pay more at"
        raise ValueError(
            f"{option('cumulative', True)} needs totals to date, but the pulls of "
            f"{history.names[history.arms[at]]!r} {change} {history.pulls[at]:,}"
        )
    pulls = rows.pulls - _previous(rows, rows.pulls)
    rewards = rows.rewards - _previous(rows, rows.rewards)
    squares = rows.squares
    if squares is not None:
        raw = squares + rows.rewards**2 / rows.pulls
        squares = raw - _previous(rows, raw) - rewards**2 / pulls.clip(1)
    return replace(rows, pulls=pulls, rewards=rewards, squares=squares).only(pulls > 0)


def _orders_of_time(history: Rewards) -> Iterator[Ints]:
    """Yield the rows' own order, its reverse, and that of each column of times or numbers."""
    rows = np.arange(len(history.arms))
    yield from (rows, rows[::-1])
    for cells in history.spare.values():
        for clock in clocks_in(cells):
            yield clock.argsort(kind="stable")


def _falls(rows: Rewards) -> Ints:
    """Return the rows whose totals can't follow those before them."""
    added = rows.pulls - _previous(rows, rows.pulls)
    paid = rows.rewards != _previous(rows, rows.rewards)
    return np.flatnonzero((added < 0) | ((added == 0) & paid))


def _previous(rows: Rewards, values: Any) -> Any:
    """Return, for each row, the value in its arm's row before, or 0."""
    order = rows.arms.argsort(kind="stable")
    previous = np.zeros_like(values)
    previous[order[1:]] = values[order[:-1]] * (np.diff(rows.arms[order]) == 0)
    return previous
