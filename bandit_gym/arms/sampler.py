"""Draws the rewards of a batch."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from bandit_gym.core.types import Floats, Ints

_CHUNK = 2**20  # the most single pulls held in memory at once
_SMALL_CHUNK = 2**13  # faster, for samplers whose draws don't depend on how they are cut up

# While it is set, sums come from tape(sampler, rng, means, pulls, draw), which may know them.
TAPE: ContextVar[Callable[..., Any] | None] = ContextVar("tape", default=None)


@dataclass(frozen=True, slots=True, eq=False)
class Sampler:
    """One or both of two pure functions, with their parameters.

    They take the mean apart, because instances differ in their means alone. Those of our families
    run unchanged on scalars, on arrays and under Numba.

    Attributes:
        one: `one(rng, mean, parameters, size)` draws single pulls.
        sum: `sum(rng, mean, parameters, pulls, size)` draws a batch's sum in one go.
        halves: Where the noise is the same for every arm, `sum` in two parts, so that the first can
            be drawn before the arm is chosen: `noise(rng, pulls, size)` and
            `given(noise, mean, parameters, pulls)`.
    """

    one: Callable[..., Any] | None
    sum: Callable[..., Any] | None
    parameters: Any
    halves: tuple[Any, Any] | None = None

    @property
    def functions(self) -> tuple[Any, Any, Any]:
        """What the arms of one family share."""
        return self.one, self.sum, self.halves

    @property
    def compiles(self) -> bool:
        """Whether the parameters are plain numbers, as those of our families are."""
        return isinstance(self.parameters, np.ndarray) or all(
            isinstance(each, float) for each in self.parameters
        )

    def draw(self, rng: Generator, mean: float, pulls: int) -> float:
        one = self.one
        if one is not None and pulls == 1:
            return float(one(rng, mean, self.parameters, None))
        if (tape := TAPE.get()) is not None:
            return float(tape(self, rng, mean, pulls, partial(self._batch, rng, mean, pulls)))
        return self._batch(rng, mean, pulls)

    def _batch(self, rng: Generator, mean: float, pulls: int) -> float:
        if self.sum is not None:
            return float(self.sum(rng, mean, self.parameters, pulls, None))
        one = self.one
        assert one is not None
        total, chunk = 0.0, _SMALL_CHUNK if self.compiles else _CHUNK
        for done in range(0, pulls, chunk):
            rewards = np.asarray(one(rng, mean, self.parameters, min(chunk, pulls - done)), float)
            rewards[0] += total
            total = float(rewards.cumsum()[-1])  # in order, so it rounds as the compiled loop does
        return total

    def draw_many(self, rng: Generator, means: Floats, pulls: Ints) -> Floats:
        if (tape := TAPE.get()) is None:
            return self._batches(rng, means, pulls)
        sums: Floats = tape(self, rng, means, pulls, partial(self._batches, rng, means, pulls))
        return sums

    def _batches(self, rng: Generator, means: Floats, pulls: Ints) -> Floats:
        one, total = self.one, int(pulls.sum())
        if one is not None and total == len(means):
            sums = one(rng, means, self.parameters, total)
        elif self.sum is not None:
            sums = self.sum(rng, means, self.parameters, pulls, len(means))
        elif one is not None and total <= _CHUNK:
            rewards = one(rng, np.repeat(means, pulls), self.parameters, total)
            sums = np.add.reduceat(rewards, pulls.cumsum() - pulls)
        else:
            sums = [self._batch(rng, mean, int(n)) for mean, n in zip(means, pulls, strict=True)]
        return np.asarray(sums, dtype=np.float64)
