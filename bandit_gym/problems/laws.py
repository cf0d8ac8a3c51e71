"""The laws from which an instance's means are drawn."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.random import Generator

from bandit_gym.core.types import Floats

MAX_DRAWN_GAP = 10.0


class Law(Protocol):
    def draw(self, rng: Generator, runs: int, n_arms: int) -> Floats:
        """Return means of shape (runs, arms)."""


@dataclass(frozen=True)
class Fixed:
    means: tuple[float, ...]

    def draw(self, rng: Generator, runs: int, n_arms: int) -> Floats:
        return np.tile(self.means, (runs, 1))


@dataclass(frozen=True, eq=False)
class Listed:
    """Each instance is one of the rows, with equal chances."""

    rows: Floats

    def draw(self, rng: Generator, runs: int, n_arms: int) -> Floats:
        return self.rows[rng.integers(len(self.rows), size=runs)]


@dataclass(frozen=True)
class Prior:
    """Independent means, by one of the mappings that `Problem.prior` can hold."""

    values: Mapping[str, float]

    def draw(self, rng: Generator, runs: int, n_arms: int) -> Floats:
        if "std" in self.values:
            return rng.normal(self.values["mean"], self.values["std"], (runs, n_arms))
        if "alpha" in self.values:
            return rng.beta(self.values["alpha"], self.values["beta"], (runs, n_arms))
        return rng.uniform(self.values["low"], self.values["high"], (runs, n_arms))


@dataclass(frozen=True)
class Close:
    """Means of level + offset * sqrt(D / N). A level or offsets of `None` are drawn."""

    variance: float
    horizon: int
    offsets: tuple[float, ...] | None
    level: float | None

    def draw(self, rng: Generator, runs: int, n_arms: int) -> Floats:
        offsets = np.zeros((runs, n_arms))
        offsets[:, 0] = rng.uniform(0, MAX_DRAWN_GAP, runs)
        levels = rng.normal(0, math.sqrt(self.variance), (runs, 1))
        if self.offsets is not None:
            offsets[:] = self.offsets
        if self.level is not None:
            levels[:] = self.level
        return levels + offsets * math.sqrt(self.variance / self.horizon)
