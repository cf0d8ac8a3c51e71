"""Rows that are totals of other rows. They would pass for one more arm, or count twice."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from bandit_gym.core.arrays import Floats, Ints
from bandit_gym.data.reading import Reading, Sheet, option

_TOTAL = re.compile(r"\b((sub)?totals?|sum)\b", re.IGNORECASE)
_LEAST_TERMS = 4  # fewer single rewards often add up to another by chance


def refuse_totals(
    sheet: Sheet, reading: Reading, names: list[str], arms: Ints, rewards: Floats, pulls: Ints
) -> None:
    """Raise if a row's figures are the sums of other rows'.

    Where the figures leave room for doubt, a label that says "total" settles it.
    """
    if "total" in reading.dismissed or len(arms) < 3:
        return
    batched = bool((pulls > 1).any())
    slack = _rounding(rewards, pulls, reading)
    # What is added up: rows, pulls, rewards, the rewards' rounding, and the rewards' signs.
    figures = [np.ones(len(arms)), pulls, rewards, slack, rewards > 0, rewards < 0]
    by_arm = np.array([np.bincount(arms, each) for each in figures], np.float64)
    present = np.flatnonzero(by_arm[0])
    first, last = np.zeros((2, by_arm.shape[1]), np.int64)
    first[arms[::-1]], last[arms] = np.arange(len(arms))[::-1], np.arange(len(arms))
    present = present[first[present].argsort()]
    own, first, last = by_arm[:, present], first[present], last[present]

    named = np.array([bool(_TOTAL.search(names[arm])) for arm in present])
    for others in _neighbours(own):
        sure, likely = _sums(own, others, batched)
        for at in np.flatnonzero(sure | (likely & named))[:1]:
            raise _error(sheet, first[at], names[present[at]])
    if reading.cumulative:
        return
    for rows in (last, first):  # each arm's own total, below or above its rows
        row = np.array([each[rows] for each in figures], np.float64)
        sure, likely = _sums(row, own - row, batched)
        for at in rows[likely]:
            for cells in sheet.spare.values():
                if _TOTAL.search(str(cells[at])):
                    raise _error(sheet, at, str(cells[at]))
        if sure.all():
            raise _error(sheet, rows[0], names[present[0]])


def _rounding(rewards: Floats, pulls: Ints, reading: Reading) -> Floats:
    """Return how far each row's summed reward may be off, given the decimals that are shown."""
    scale = pulls.clip(1) if reading.reward_is == "mean" else np.ones(len(pulls))
    written = (rewards / scale)[:1000]
    exact = (each for each in range(9) if np.allclose(written, written.round(each), 1e-12, 0))
    decimals = next(exact, 9)
    whole_sums = not decimals and reading.reward_is != "mean"
    slack: Floats = scale * (0 if whole_sums else 10.0**-decimals / 2) + 1e-12 * abs(rewards)
    return slack


def _neighbours(own: Floats) -> Iterator[Floats]:
    """Yield, for each arm, the figures of the arms before it, after it, or both, or next to it."""
    before = own.cumsum(1) - own
    others = own.sum(1, keepdims=True) - own
    padded = np.pad(own, ((0, 0), (1, 1)))
    yield from (before, others - before, others, padded[:, :-2], padded[:, 2:])


def _sums(total: Floats, parts: Floats, batched: bool) -> tuple[Any, Any]:
    """Return where `total` surely sums `parts`, and where it may."""
    rows, pulls, reward, slack, *_ = total
    part_rows, part_pulls, part_reward, part_slack, gains, losses = parts
    several = part_rows >= 2 * rows
    equal = several & (abs(reward - part_reward) <= slack + part_slack) & (reward != 0)
    if batched:
        # A total may also count rows that the file does not show.
        return equal & (pulls == part_pulls), several & (pulls >= 0.99 * part_pulls)
    near = several & np.isclose(reward, part_reward, 0.01, 0)
    # Gains and losses cancel, so their sum is often the size of a single reward.
    one_signed = (gains * losses == 0) & (gains + losses >= _LEAST_TERMS)
    return equal & near & (rows == 1) & one_signed, near


def _error(sheet: Sheet, row: int, label: str) -> ValueError:
    return ValueError(
        f"{sheet.place(row)}: {label!r} sums other rows; delete that row, and any other totals. "
        f"If it is no total, give {option('dismiss', 'total')}"
    )
