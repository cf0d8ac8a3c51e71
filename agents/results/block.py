"""What a block of runs leaves behind: the unit that is sent between workers and stored."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from agents.results.records import Records
from bandit_gym.core.types import Floats

SUMS = 5
REGRET, REGRET_SQUARES, OPTIMAL, REWARD, REWARD_SQUARES = range(SUMS)  # the rows of `Block.sums`


class Block(NamedTuple):
    """Each run's final regret and records, and sums over the runs at each point of the curves."""

    regrets: Floats
    sums: Floats
    records: Records

    @classmethod
    def of(cls, regrets: Floats, optimal: Floats, rewards: Floats) -> "Block":
        """Summarise arrays of shape (runs, points)."""
        sums = np.array([regrets, regrets * regrets, optimal, rewards, rewards * rewards]).sum(
            axis=1
        )
        return cls(regrets[:, -1].copy(), sums, Records())


def add_up(blocks: Iterable[Block], runs: int) -> Block:
    """Join blocks in order, so that rounding is the same however they were played."""
    regrets, sums, records, done = np.empty(runs), np.zeros(()), Records(), 0
    for block in blocks:
        own = slice(done, done := done + len(block.regrets))
        regrets[own], sums = block.regrets, sums + block.sums
        for name, rows in block.records.items():
            if name not in records:
                records[name] = np.empty((runs, *rows.shape[1:]), rows.dtype)
            records[name][own] = rows
    return Block(regrets, sums, records)
