"""Blocks of runs: their size and their random streams.

Changing a size, a stream or the grid changes every seeded result.
"""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_gym.core.arrays import Ints
from bandit_gym.problems.setting import Setting

_SIZES = (1000, 500, 250, 100, 50, 20, 10, 5, 2)  # round, so that round run counts fill blocks
_WORK = 5_000_000  # runs times steps times arms: some ten milliseconds of the compiled loop


class Purpose(IntEnum):
    """Streams of different purposes are disjoint, whatever their seeds."""

    EVALUATION = 0
    CONFIRMATION = 1
    TRAINING = 2
    SELECTION = 3
    TRIAL = 4  # checks before any work, whose results are thrown away
    TUNING = 5


class Stream(IntEnum):
    INSTANCES = 0
    REWARDS = 1
    AGENT = 2
    WRAPPERS = 3
    RECORDS = 4
    PROBLEMS = 5


class Streams(NamedTuple):
    seed: int
    purpose: Purpose
    block: int

    def rng(self, stream: Stream) -> Generator:
        key = (self.purpose, self.block, stream)
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))


def split_runs(runs: int, size: int) -> Iterator[tuple[int, int]]:
    """Yield each block's number and how many of its runs are wanted."""
    for number, start in enumerate(range(0, runs, size)):
        yield number, min(size, runs - start)


def block_size(setting: Setting) -> int:
    work = len(setting.sizes) * max(setting.problem.n_arms, 10)
    return next((size for size in _SIZES if size * work <= _WORK), 1)


def curve_grid(steps: int) -> Ints:
    """Return the step counts at which curves are kept: at most 130, to suit linear and log axes."""
    if steps <= 130:
        return np.arange(1, steps + 1)
    even, early = np.linspace(0, steps, 101)[1:], np.geomspace(1, steps / 10, 30)
    return np.unique(np.rint(np.concatenate([even, early])).astype(np.int64))
