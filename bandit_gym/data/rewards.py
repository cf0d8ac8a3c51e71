"""A user's `Rewards`, and how sheets of cells are checked and turned into them."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from bandit_gym.core import checks as check
from bandit_gym.core.arrays import Flags, Floats, Ints
from bandit_gym.data.files import check_rows, sheets_of
from bandit_gym.data.numbers import numbers, outcomes
from bandit_gym.data.reading import Reading, Sheet, folded, option, shown, stacked

_MARKS = r"""[\s_.,;:!?'"`\-\u2010-\u2015\u2018-\u201f\u3001\u3002]"""
_PUNCTUATION = re.compile(rf"(?<=\D){_MARKS}|{_MARKS}(?!\d)")  # but not that of -1 or 1.5
_ACCENTS = re.compile("[\u0300-\u036f]")
_MISSING = {"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None"}
_TOTALS = {"total", "totals", "grand total", "sum"}
_TEXTS = ("arm", "period")


@dataclass(frozen=True)
class Rewards:
    """Observed rewards: in row i, `pulls[i]` pulls of `names[arms[i]]` paid `rewards[i]`."""

    names: tuple[str, ...]
    arms: Ints
    rewards: Floats
    pulls: Ints
    skipped: int = 0
    notes: tuple[str, ...] = ()  # what the user must be told
    named_by_file: bool = False
    periods: Ints | None = None  # each row's, numbered in the order of their first rows
    spare: Mapping[str, Any] = field(default_factory=dict)  # unread columns, by header

    @property
    def batched(self) -> bool:
        return bool((self.pulls > 1).any())

    @property
    def binary(self) -> bool:
        """Whether the rows are single pulls that each paid 0 or 1."""
        return len(self.arms) > 0 and not self.batched and bool(self.counts.all())

    @property
    def counts(self) -> Flags:
        """Whether each row's reward could be a count of successes."""
        could: Flags = self.rewards == self.rewards.round().clip(0, self.pulls)
        return could

    def by_arm(self, values: Any) -> Floats:
        """Return the sum of the rows' values for each arm."""
        return np.bincount(self.arms, values, len(self.names)).astype(np.float64)

    def only(self, rows: Flags) -> Self:
        """Return the rows that the mask selects, with their periods numbered afresh."""
        if rows.all():
            return self
        periods = self.periods
        return replace(
            self,
            arms=self.arms[rows],
            rewards=self.rewards[rows],
            pulls=self.pulls[rows],
            periods=None if periods is None else np.unique(periods[rows], return_inverse=True)[1],
            spare={header: cells[rows] for header, cells in self.spare.items()},
        )

    def reversed(self, successes: bool) -> Self:
        """Return the rows for minimising: as failures if they are `successes`, or negated."""
        return replace(self, rewards=self.pulls * successes - self.rewards)


def arm_name(cell: object) -> str:
    return unicodedata.normalize("NFC", str(cell).strip())


def similar_name_notes(names: Iterable[str], role: str = "arm") -> list[str]:
    """Return a note if some of the names look like spellings of one another.

    >>> similar_name_notes(["1.5", "15", "-15"])
    []
    """
    groups = defaultdict(list)
    for name in names:
        groups[_normalised(name) or name].append(name)
    similar = [group for group in groups.values() if len(group) > 1]
    if not similar:
        return []
    by_case = all(len({name.casefold() for name in group}) == 1 for group in similar)
    how = "letter case" if by_case else "punctuation, spacing or the form of their letters"
    listed = shown([name for group in similar for name in group])
    return [f"The {role}s {listed} differ only in {how}, and were kept apart."]


def _normalised(name: str) -> str:
    letters = _ACCENTS.sub("", unicodedata.normalize("NFKD", name).casefold())
    visible = "".join(each for each in letters if unicodedata.category(each) != "Cf")
    return _PUNCTUATION.sub("", visible)


def read(data: Any, reading: Reading) -> Rewards:
    """Return the rewards in a path, a list of paths or a data frame."""
    sheets = sheets_of(data, reading)
    codes: dict[str, dict[str, int]] = {role: {} for role in _TEXTS}
    if reading.wide:
        for at, sheet in enumerate(sheets):
            sheets[at], headers = stacked(sheet, reading)
            _numbered(headers, codes["arm"])  # an empty column is an arm too
        check_rows(sum(len(sheet.rows) for sheet in sheets))
        reading = replace(reading, arm_columns=None)
    for role in ("arm", "pulls"):
        has = {sheet.column(role, reading) is not None: sheet.name for sheet in sheets}
        if len(has) > 1:
            raise ValueError(
                f"{has[True]} has the column {role!r} and {has[False]} has not; files that are "
                "read as one need the same columns"
            )
    parts = [_rows(sheet, reading, codes, alone=len(sheets) == 1) for sheet in sheets]
    shared = [header for header in parts[0].spare if all(header in each.spare for each in parts)]
    periods = [part.periods for part in parts if part.periods is not None]
    similar = [
        note
        for role in _TEXTS
        for note in similar_name_notes([*codes[role]][: check.MAX_ARMS], role)
    ]
    whole = Rewards(
        tuple(codes["arm"]),
        np.concatenate([part.arms for part in parts]),
        np.concatenate([part.rewards for part in parts]),
        np.concatenate([part.pulls for part in parts]),
        sum(part.skipped for part in parts),
        (*(note for part in parts for note in part.notes), *similar),
        parts[0].named_by_file,
        np.concatenate(periods) if periods else None,
        {header: np.concatenate([part.spare[header] for part in parts]) for header in shared},
    )
    return whole.only(whole.pulls > 0)


def _rows(
    sheet: Sheet, reading: Reading, codes: dict[str, dict[str, int]], *, alone: bool
) -> Rewards:
    """Return one sheet's rewards, and add its new arms and periods to `codes`."""
    columns = _columns(sheet, reading, alone)
    by_file = "arm" not in columns
    arms = _numbered([sheet.stem] if by_file else columns["arm"], codes["arm"])
    if len(codes["arm"]) > check.MAX_ARMS:
        raise ValueError(
            f"{sheet.name} names {len(codes['arm']):,} arms, over the limit of "
            f"{check.MAX_ARMS:,}; is {option('arm_column')} right?"
        )
    kept, notes = _complete_rows(sheet, columns, reading)
    arms = np.broadcast_to(arms, len(kept))[kept]
    sheet = replace(sheet, rows=sheet.rows[kept])
    columns = {role: cells[kept] for role, cells in columns.items()}
    spare = {header: cells[kept] for header, cells in sheet.spare.items()}
    rewards, pulls, number_notes = _amounts(sheet, columns, reading)
    labels = [*spare.values(), *([columns["period"]] if "period" in columns else [])]
    amounts = [rewards, pulls] if "pulls" in columns else [rewards]
    _refuse_total(sheet, list(codes["arm"]), arms, amounts, labels)
    if unplayed := int((pulls == 0).sum()):
        notes.append(f"{sheet.name}: left out {_count(unplayed, 'row')} of 0 pulls.")
    periods = _numbered(columns["period"], codes["period"]) if "period" in columns else None
    skipped = len(kept) - len(arms)
    told = (*sheet.notes, *notes, *number_notes)
    return Rewards((), arms, rewards, pulls, skipped, told, by_file, periods, spare)


def _numbered(cells: Any, codes: dict[str, int]) -> Ints:
    """Return the number of each cell's text, or -1 for none. New texts join `codes`."""
    labels = [*map(str, cells)]
    code_of = {
        label: codes.setdefault(arm_name(label), len(codes))
        for label in dict.fromkeys(labels)
        if label
    }
    return np.array([code_of.get(label, -1) for label in labels], dtype=np.int64)


def _columns(sheet: Sheet, reading: Reading, alone: bool) -> dict[str, Any]:
    """Return the sheet's cells by role, or raise if a required column is missing."""
    # A lone file with other columns more likely has its arms under another header.
    needs_arm = sheet.stem is None or (alone and bool(sheet.spare or reading.period_column))
    if sheet.position(reading.header("reward")) is None:
        needs_arm = False  # the error about the rewards says more
    required = ("arm", "reward") if needs_arm else ("reward",)
    found = {role: sheet.column(role, reading, required=role in required) for role in reading.roles}
    columns = {role: cells for role, cells in found.items() if cells is not None}
    if len(columns) > len(sheet.columns):
        raise ValueError(
            "the arm, the reward, the pulls and the period must be in different columns"
        )
    if reading.reward_is in ("sum", "mean") and "pulls" not in columns:
        raise ValueError(
            f"{option('reward_is', reading.reward_is)} needs each row's pulls, and {sheet.name} "
            f"has no column 'pulls'; name it with {option('pulls_column')}"
        )
    return columns


def _complete_rows(
    sheet: Sheet, columns: dict[str, Any], reading: Reading
) -> tuple[Any, list[str]]:
    """Return which rows have all their values, and a note if the others may be skipped."""
    gaps = {
        role: cells == "" if role == "arm" else np.array([c in _MISSING for c in cells], dtype=bool)
        for role, cells in columns.items()
    }
    missing = np.any(list(gaps.values()), axis=0)
    if not missing.any():
        return ~missing, []
    at = int(missing.argmax())
    count = _count(int(missing.sum()), "incomplete row")
    if reading.skip_incomplete:
        return ~missing, [f"{sheet.name}: skipped {count}, starting with row {sheet.rows[at]}."]
    role = next(role for role in gaps if gaps[role][at])
    cell = columns[role][at]
    raise ValueError(
        f"{sheet.place(at)}: the {role} cell is {'missing' if cell else 'empty'} ({shown(cell)}). "
        f"Fill it in, or skip {count} with {option('skip_incomplete', True)}"
    )


def _amounts(
    sheet: Sheet, columns: dict[str, Any], reading: Reading
) -> tuple[Floats, Ints, list[str]]:
    """Return each row's summed reward and its pulls, with any notes on the numbers."""
    numeric = {role: cells for role, cells in columns.items() if role not in _TEXTS}
    if reading.success is not None:
        numeric["reward"] = outcomes(sheet, numeric["reward"], reading.success)
    values, notes = numbers(sheet, numeric, reading.decimal)
    rewards = values["reward"]
    pulls = values.get("pulls", np.ones(len(rewards))).astype(np.int64)
    if reading.reward_is == "mean":
        rewards = rewards * pulls
    elif reading.reward_is == "single":
        for at in np.flatnonzero(pulls > 1)[:1]:
            raise ValueError(
                f"{sheet.place(at)}: {pulls[at]:,} pulls contradict {option('reward_is', 'single')}"
            )
    for at in np.flatnonzero((pulls == 0) & (rewards != 0))[:1]:
        raise ValueError(f"{sheet.place(at)}: 0 pulls cannot pay a reward of {rewards[at]:g}")
    return rewards, pulls, notes


def _refuse_total(
    sheet: Sheet, names: list[str], arms: Ints, amounts: list[Any], labels: list[Any]
) -> None:
    """Raise if the last row is a total, which would pass for one more arm or count twice."""
    if len(arms) < 2:
        return
    own = arms[:-1] == arms[-1]
    above = own if own.any() else ~own
    if any(math.isclose(each[-1], each[:-1][above].sum(), rel_tol=1e-2) for each in amounts):
        for label in [cells[-1] for cells in labels] if own.any() else [names[arms[-1]]]:
            if folded(label).rstrip(":") in _TOTALS:
                place = sheet.place(-1)
                raise ValueError(f"{place}: {label!r} sums the rows above it; delete that row")


def _count(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"
