"""Lets a user's subclass of `Arm`, or a frozen SciPy distribution, serve as an arm."""

import inspect
import math
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from bandit_gym.arms.base import Arm, Sampler
from bandit_gym.arms.families import Gamma, Gaussian, Laplace, Pareto, Poisson, Uniform
from bandit_gym.core import checks as check
from bandit_gym.core.user_code import blame, is_frozen_distribution

_SIGNATURE = "sample(self, rng) for one pull, or sample(self, rng, pulls) for a batch's sum"
_FIRST_CHECK = 32  # draws
_MOST_DRAWS = 10**6  # to settle a doubt about the mean
_MOST_SECONDS = 5


@dataclass
class _Deviations:
    """Running sums of how far rewards fell from the mean that their arm states."""

    draws: int = 0
    pulls: int = 0
    total: float = 0.0
    squares: float = 0.0
    largest: float = 0.0

    def add(self, deviation: float, pulls: int) -> None:
        self.draws += 1
        self.pulls += pulls
        self.total += deviation
        self.squares += deviation * deviation
        self.largest = max(self.largest, abs(deviation))

    def contradict(self, arm: Arm, *, extremes: int) -> bool:
        """Return whether the total is five standard errors from 0, beyond some extreme rewards.

        A heavy tail owes part of its mean to rewards that have not been seen. `extremes` of the
        largest seen stand in for those.
        """
        variance = max(self.squares - self.total**2 / self.draws, (arm.variance or 0) * self.pulls)
        rounding = 1e-6 * abs(arm.mean) * self.pulls
        return abs(self.total) > 5 * math.sqrt(variance) + extremes * self.largest + rounding


class CustomSampler:
    """Draws from a user's `sample`, and refuses it if its rewards contradict the arm's `mean`.

    Regret is counted from `mean`, so a wrong one would give wrong figures.
    """

    def __init__(self, arm: Arm) -> None:
        self.arm = arm
        self.name = f"{type(arm).__name__}.sample"
        signature = inspect.signature(arm.sample)
        takes_any = any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values())
        self.keywords: dict[str, Any] = {"size": None} if "size" in signature.parameters else {}
        if takes_any or "pulls" in signature.parameters:
            self.keywords["pulls"] = 1
        try:
            signature.bind(None, **self.keywords)
        except TypeError:
            raise TypeError(f"{self.name} has the wrong arguments; write {_SIGNATURE}") from None
        self.sums = "pulls" in self.keywords and self._heeds_pulls()
        self._seen = _Deviations()
        self._next_check = _FIRST_CHECK

    def draw(self, rng: Generator, mean: float, pulls: int) -> float:
        """Return a batch's sum. At another mean than the arm's own, every reward shifts alike."""
        if self.sums:
            total = self._checked_sample(rng, pulls)
        else:
            total = math.fsum(self._checked_sample(rng, 1) for _ in range(pulls))
        return total + pulls * (mean - self.arm.mean)

    def _checked_sample(self, rng: Generator, pulls: int) -> float:
        reward = self._sample(rng, pulls)
        self._seen.add(reward - pulls * self.arm.mean, pulls)
        if self._seen.draws >= self._next_check:
            self._next_check *= 2
            if self._seen.contradict(self.arm, extremes=0):
                self._confirm_mean(pulls)
        return reward

    def _confirm_mean(self, pulls: int) -> None:
        """Raise unless fresh draws bear the mean out, as they do when a rare reward was missed."""
        rng = np.random.default_rng(self._seen.draws)
        fresh = _Deviations()
        deadline = time.monotonic() + _MOST_SECONDS
        while fresh.draws < _MOST_DRAWS and time.monotonic() < deadline:
            for _ in range(_FIRST_CHECK):
                fresh.add(self._sample(rng, pulls) - pulls * self.arm.mean, pulls)
            if fresh.draws >= 8 * self._seen.draws and not fresh.contradict(self.arm, extremes=0):
                break
        if fresh.contradict(self.arm, extremes=30):
            raise ValueError(
                f"{type(self.arm).__name__} states the mean {self.arm.mean:g}, but {fresh.pulls:,} "
                f"pulls of its sample average {self.arm.mean + fresh.total / fresh.pulls:.4g}, so "
                "its regret would be wrong. Correct mean or sample; if very rare rewards make up "
                "the difference, state the arm's variance too"
            )
        self._next_check = max(self._next_check, fresh.draws)

    def _heeds_pulls(self) -> bool:
        """Return whether `pulls` changes the draw: it may be there only to match a parent."""
        return any(
            self._sample(np.random.default_rng(seed), 1)
            != self._sample(np.random.default_rng(seed), 2)
            for seed in range(100)
        )

    def _sample(self, rng: Generator, pulls: int) -> float:
        sample: Any = self.arm.sample
        keywords = self.keywords if pulls == 1 else self.keywords | {"pulls": pulls}
        try:
            value = sample(rng, **keywords)
        except Exception as error:
            blame(error)
            raise
        if isinstance(value, float) and math.isfinite(value):
            return value
        if isinstance(value, bool | np.number | np.bool_ | np.ndarray) and np.ndim(value) == 0:
            value = float(value)
        return check.number(f"what {self.name} returns", value, low=-1e300, high=1e300)


def custom_sum(rng: Generator, mean: Any, parameters: Any, pulls: Any, size: Any) -> Any:
    if size is None:
        return parameters[0].draw(rng, mean, pulls)
    return [
        parameters[0].draw(rng, *each) for each in zip(mean.tolist(), pulls.tolist(), strict=True)
    ]


def scipy_one(rng: Generator, mean: Any, parameters: Any, size: Any) -> Any:
    distribution, own_mean = parameters
    return distribution.rvs(size=size, random_state=rng) + (mean - own_mean)


class SciPyArm(Arm):
    """A frozen distribution. It has tail constants if it is bounded or of a family we know."""

    _one = staticmethod(scipy_one)

    def __init__(self, name: str, distribution: Any) -> None:
        mean = distribution.mean()
        if np.ndim(mean) or not abs(mean) <= check.MAX_MAGNITUDE:
            raise ValueError(
                f"{name} must have one finite mean; this {distribution.dist.name} has {mean}"
            )
        self.mean = float(mean)
        variance = float(distribution.var())
        self.variance = variance if math.isfinite(variance) else None
        self._parameters = (distribution, self.mean)
        self._twin = _same_tails(distribution) if self.variance else None
        if self._twin is not None:
            self.zeta, self.u0 = self._twin.zeta, self._twin.u0

    def __repr__(self) -> str:
        return f"{self._parameters[0].dist.name}(mean={self.mean!r})"

    def _zeta_within(self, u0: float) -> float | None:
        return None if self._twin is None else self._twin._zeta_within(u0)


def _same_tails(distribution: Any) -> Arm | None:
    """Return an arm of ours whose tail constants hold for `distribution`. Location is no matter."""
    low, high = map(float, distribution.support())
    if math.isfinite(high - low):
        return Uniform(0.0, scale=(high - low) / 2)
    variance, rise = float(distribution.var()), float(distribution.mean()) - low
    match distribution.dist.name:
        case "norm":
            return Gaussian(0.0, variance=variance)
        case "expon" | "gamma" | "erlang" | "chi2":
            return Gamma(rise, shape=rise**2 / variance)
        case "laplace":
            return Laplace(0.0, scale=math.sqrt(variance / 2))
        case "poisson":
            return Poisson(variance)
    return None


def as_arm(name: str, value: Any) -> Arm:
    if isinstance(value, Arm):
        _check_subclass(name, value)
        return value
    if is_frozen_distribution(value):
        return SciPyArm(name, value)
    allowed = "an instance of bandit_gym.arms.Arm or a frozen SciPy distribution, such as expon()"
    raise TypeError(check.wrong(name, value, allowed))


def has_own_sample(arm: Arm) -> bool:
    return getattr(arm.sample, "__func__", None) is not Arm.sample


def _check_subclass(name: str, arm: Arm) -> None:
    label = f"{name}, a {type(arm).__name__},"
    if not hasattr(arm, "mean"):
        raise TypeError(f"{label} needs an attribute mean: that of one pull")
    check.number(f"the mean of {label}", arm.mean)
    for constant in ("variance", "zeta"):
        if (value := getattr(arm, constant)) is not None:
            check.number(f"the {constant} of {label}", value, low=0, high=1e300)
    if arm.u0 is not None:
        check.number(f"the u0 of {label}", arm.u0, above=0, high=1e300, infinite=True)
    if has_own_sample(arm):
        sampler, rng = CustomSampler(arm), np.random.default_rng(0)
        for _ in range(_FIRST_CHECK):
            sampler.draw(rng, arm.mean, 1)
    elif arm._one is None and arm._sum is None:
        raise TypeError(f"{label} needs a method sample(self, rng) that draws one pull")


def sampler_of(arm: Arm) -> Sampler:
    if has_own_sample(arm):
        return Sampler(None, custom_sum, (CustomSampler(arm),))
    return Sampler(arm._one, arm._sum, arm._parameters)


def check_mean(kind: type[Arm], name: str, value: Any) -> float:
    """Return `value` if an arm of this kind can have that mean."""
    return kind._check_mean(name, value)


def spread_follows_mean(kind: type[Arm]) -> bool:
    """Return whether a problem's variance and tail constants need a bound on its means."""
    return issubclass(kind, Gamma | Poisson | Pareto)


def spread_is_free_of_mean(arm: Arm) -> bool:
    """Return whether the arm is of a location family, whose variance says nothing of its mean.

    Of other arms that is not known: the variance of observed sales, say, grows with their mean.
    """
    if isinstance(arm, SciPyArm):
        return arm._parameters[0].dist.name in ("norm", "laplace", "uniform", "t", "logistic")
    return arm.family in ("gaussian", "laplace", "uniform", "student-t")


def zeta_within(arm: Arm, u0: float) -> float | None:
    return arm._zeta_within(u0)
