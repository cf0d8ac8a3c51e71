"""A user's rewards once they are read, and the rules for their arms' names."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from bandit_gym.core.arrays import Flags, Floats, Ints
from bandit_gym.data.sheet import shown

_MARKS = r"""[\s_.,;:!?'"`\-\u2010-\u2015\u2018-\u201f\u3001\u3002]"""
_PUNCTUATION = re.compile(rf"(?<=\D){_MARKS}|{_MARKS}(?!\d)")  # but not that of -1 or 1.5
_ACCENTS = re.compile("[\u0300-\u036f]")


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
