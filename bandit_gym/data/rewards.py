"""Rows of an arm, a reward and pulls."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from bandit_gym.core.arrays import Flags, Floats, Ints


class Doubt(NamedTuple):
    """A sign that the rows were meant another way, and each row's reward and pulls if so."""

    text: str
    rewards: Floats
    pulls: Floats | Ints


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
        """Sum a value of each row over each arm."""
        return np.bincount(self.arms, values, len(self.names)).astype(np.float64)

    def only(self, rows: Flags) -> Self:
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
        """Make lower better: count the failures in place of `successes`, or negate the rewards."""
        return replace(self, rewards=self.pulls * successes - self.rewards)
