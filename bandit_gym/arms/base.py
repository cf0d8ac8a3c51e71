"""The base class of reward distributions, and the sampler that draws an arm's rewards."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, overload

import numpy as np
from numpy.random import Generator

from bandit_gym.core import checks as check
from bandit_gym.core.arrays import Floats, Ints

_CHUNK = 2**20  # the most single pulls held in memory at once
_SMALL_CHUNK = 2**13  # faster, for samplers whose draws don't depend on how they are cut up


@dataclass(frozen=True, slots=True, eq=False)
class Sampler:
    """Draws an arm's rewards, with one or both of two pure functions.

    They take the mean as an argument, because instances differ in their means alone. Those of our
    families run unchanged on scalars, on arrays and under Numba.

    Attributes:
        one: `one(rng, mean, parameters, size)` draws single pulls.
        sum: `sum(rng, mean, parameters, pulls, size)` draws a batch's sum in one go.
    """

    one: Callable[..., Any] | None
    sum: Callable[..., Any] | None
    parameters: Any

    @property
    def compiles(self) -> bool:
        """Whether Numba can run it: the parameters are plain numbers, as in our families."""
        return isinstance(self.parameters, np.ndarray) or all(
            isinstance(each, float) for each in self.parameters
        )

    def draw(self, rng: Generator, mean: float, pulls: int) -> float:
        """Return the sum of `pulls` rewards."""
        one = self.one
        if one is not None and pulls == 1:
            return float(one(rng, mean, self.parameters, None))
        if self.sum is not None:
            return float(self.sum(rng, mean, self.parameters, pulls, None))
        assert one is not None
        total = 0.0
        chunk = _SMALL_CHUNK if self.compiles else _CHUNK
        for done in range(0, pulls, chunk):
            rewards = np.asarray(one(rng, mean, self.parameters, min(chunk, pulls - done)), float)
            rewards[0] += total
            total = float(rewards.cumsum()[-1])  # in order, so it rounds as the compiled loop does
        return total

    def draw_many(self, rng: Generator, means: Floats, pulls: Ints) -> Floats:
        """Return the sums of many batches, each with its own mean and pulls."""
        one, total = self.one, int(pulls.sum())
        if one is not None and total == len(means):
            sums = one(rng, means, self.parameters, total)
        elif self.sum is not None:
            sums = self.sum(rng, means, self.parameters, pulls, len(means))
        elif one is not None and total <= _CHUNK:
            rewards = one(rng, np.repeat(means, pulls), self.parameters, total)
            sums = np.add.reduceat(rewards, pulls.cumsum() - pulls)
        else:
            sums = [self.draw(rng, mean, int(n)) for mean, n in zip(means, pulls, strict=True)]
        return np.asarray(sums, dtype=np.float64)


class Arm(check.Strict):
    """A reward distribution.

    A subclass gives `mean`, and either `sample(self, rng)` for one pull or
    `sample(self, rng, pulls)` for a batch's sum. It gives the other attributes if it knows them.

    Attributes:
        mean, variance: Those of one pull. The variance is `None` where there is none.
        zeta, u0: The tail constants, as `Problem` defines them, or `None` where they are unknown.
    """

    family: ClassVar[str | None] = None
    mean: float
    variance: float | None = None
    zeta: float | None = None
    u0: float | None = None

    # A family gives the parts of its `Sampler`.
    _one: Callable[..., Any] | None = None
    _sum: Callable[..., Any] | None = None
    _parameters: Any = ()
    _shown: ClassVar[tuple[str, ...]] = ("mean",)

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={getattr(self, name, None)!r}" for name in self._shown)
        return f"{type(self).__name__}({shown})"

    @overload
    def sample(self, rng: Generator, *, pulls: int = 1, size: None = None) -> float: ...
    @overload
    def sample(self, rng: Generator, *, pulls: int = 1, size: int) -> Floats: ...
    def sample(self, rng: Generator, *, pulls: int = 1, size: int | None = None) -> float | Floats:
        """Draw the sum of `pulls` rewards, or an array of `size` such sums."""
        pulls = check.integer("pulls", pulls, low=1, high=check.MAX_HORIZON)
        if self._one is None and self._sum is None:
            raise NotImplementedError(f"{type(self).__name__} needs a sample of its own")
        sampler = Sampler(self._one, self._sum, self._parameters)
        if size is None:
            return sampler.draw(rng, self.mean, pulls)
        size = check.integer("size", size, low=1, high=10**8)
        return sampler.draw_many(rng, np.full(size, self.mean), np.full(size, pulls))

    @classmethod
    def _check_mean(cls, name: str, value: Any) -> float:
        return check.number(name, value)

    def _zeta_within(self, u0: float) -> float | None:
        """Return a zeta that holds on [-u0, u0], for a u0 no larger than this arm's."""
        return self.zeta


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
