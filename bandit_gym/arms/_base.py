"""What all reward families share."""

import math
from collections.abc import Callable
from typing import Any, ClassVar, overload

import numpy as np
from numpy.random import Generator

from bandit_gym.core import checks as check
from bandit_gym.core.types import Floats, Ints

_CHUNK = 2**20  # the most single pulls held in memory at once


class Arm(check.Strict):
    """A reward distribution.

    Attributes:
        mean, variance: Those of one pull. The variance is `None` where there is none.
        zeta, u0: The tail constants of Liu and Zhao's (3), or `None` where they are unknown.
    """

    family: ClassVar[str | None] = None
    mean: float
    variance: float | None = None
    zeta: float | None = None
    u0: float | None = None

    # A family gives one or both of these pure functions. They take the mean apart from the other
    # parameters, because instances differ in their means alone, and they run unchanged on scalars,
    # on arrays and under Numba.
    #   _one(rng, mean, parameters, size) draws single pulls.
    #   _sum(rng, mean, parameters, pulls, size) draws a batch's sum in one go.
    _one: Callable[..., Any] | None = None
    _sum: Callable[..., Any] | None = None
    _parameters: Any = ()
    _shown: ClassVar[tuple[str, ...]] = ("mean",)

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={getattr(self, name)!r}" for name in self._shown)
        return f"{type(self).__name__}({shown})"

    @overload
    def sample(self, rng: Generator, *, pulls: int = 1, size: None = None) -> float: ...
    @overload
    def sample(self, rng: Generator, *, pulls: int = 1, size: int) -> Floats: ...
    def sample(self, rng: Generator, *, pulls: int = 1, size: int | None = None) -> float | Floats:
        """Draw the sum of `pulls` rewards, or an array of `size` such sums."""
        pulls = check.integer("pulls", pulls, low=1, high=check.MAX_HORIZON)
        if size is None:
            return self._draw(rng, self.mean, pulls)
        size = check.integer("size", size, low=1, high=10**8)
        return self._draw_many(rng, np.full(size, self.mean), np.full(size, pulls))

    @classmethod
    def _check_mean(cls, name: str, value: Any) -> float:
        return check.number(name, value)

    def _zeta_within(self, u0: float) -> float | None:
        """Return a zeta that holds on [-u0, u0], for a u0 no larger than this arm's."""
        return self.zeta

    def _draw(self, rng: Generator, mean: float, pulls: int) -> float:
        one = self._one
        if one is not None and pulls == 1:
            return float(one(rng, mean, self._parameters, None))
        if self._sum is not None:
            return float(self._sum(rng, mean, self._parameters, pulls, None))
        assert one is not None
        total = 0.0
        for done in range(0, pulls, _CHUNK):
            rewards = np.asarray(one(rng, mean, self._parameters, min(_CHUNK, pulls - done)), float)
            rewards[0] += total
            total = float(rewards.cumsum()[-1])  # in order, so it rounds as the compiled loop does
        return total

    def _draw_many(self, rng: Generator, means: Floats, pulls: Ints) -> Floats:
        one, total = self._one, int(pulls.sum())
        if one is not None and total == len(means):
            sums = one(rng, means, self._parameters, total)
        elif self._sum is not None:
            sums = self._sum(rng, means, self._parameters, pulls, len(means))
        elif one is not None and total <= _CHUNK:
            rewards = one(rng, np.repeat(means, pulls), self._parameters, total)
            sums = np.add.reduceat(rewards, pulls.cumsum() - pulls)
        else:
            sums = [self._draw(rng, mean, int(n)) for mean, n in zip(means, pulls, strict=True)]
        return np.asarray(sums, dtype=np.float64)


class LightTailedArm(Arm):
    """An arm whose centred moment-generating function M is known."""

    variance: float
    zeta: float
    u0: float

    def _curvature(self, u: float) -> float:
        """Return M''(u) for u > 0. No family here skews left, so that is its most on [-u, u]."""
        raise NotImplementedError

    def _set_tails(self, u0: Any, *, default: float, proxy: float | None = None) -> None:
        """Set the constants. A sub-Gaussian family passes its variance proxy, for u0 = inf."""
        self.u0 = default if u0 is None else check.number("u0", u0, above=0, infinite=True)
        if self.u0 == math.inf:
            zeta = math.inf if proxy is None else proxy
        else:
            try:
                zeta = self._curvature(self.u0)
            except OverflowError:
                zeta = math.inf
        if not zeta < 1e300:
            allowed = (
                f"small enough that zeta is finite for this {self.family} arm ({default:g} is)"
            )
            raise ValueError(check.wrong("u0", u0, allowed))
        self.zeta = zeta

    def _zeta_within(self, u0: float) -> float:
        return self.zeta if self.u0 == math.inf else self._curvature(u0)
