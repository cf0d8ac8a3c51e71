"""What a block of runs leaves behind: the unit that is sent between workers and stored."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from bandit_gym.core.types import Floats

REGRET, SQUARES, OPTIMAL = range(3)  # the rows of `Block.sums`


class Block(NamedTuple):
    """Each run's final regret, and sums over the runs at each point of the curves' grid."""

    regrets: Floats
    sums: Floats

    @classmethod
    def empty(cls, runs: int, points: int) -> "Block":
        return cls(np.zeros(runs), np.zeros((3, points)))

    @classmethod
    def of(cls, regrets: Floats, optimal: Floats) -> "Block":
        """Summarise arrays of shape (runs, points)."""
        sums = np.array([regrets, regrets * regrets, optimal]).sum(axis=1)
        return cls(regrets[:, -1].copy(), sums)


def add_up(blocks: Iterable[Block], runs: int) -> Block:
    """Join blocks in order, so that rounding is the same however they were played."""
    regrets, sums, done = np.empty(runs), np.zeros(()), 0
    for block in blocks:
        regrets[done : done + len(block.regrets)] = block.regrets
        sums = sums + block.sums
        done += len(block.regrets)
    return Block(regrets, sums)
