"""A user's subclass of `Arm`, which draws with a `sample` of its own.

Frozen SciPy distributions as arms.

What a problem needs from the arms that it is given, whatever their kind.
"""

import inspect
import math
from typing import Any

import numpy as np
from numpy.random import Generator

from bandit_gym.arms.base import Arm, Sampler
from bandit_gym.arms.families import Gamma, Gaussian, Laplace, Pareto, Poisson, Uniform
from bandit_gym.core import checks as check
from bandit_gym.core.user_code import is_frozen_distribution, users_code

_SIGNATURE = "sample(self, rng) for one pull, or sample(self, rng, pulls) for a batch's sum"


class OwnDraws:
    """Calls `sample` with those of `pulls` and `size` that it takes, for one value at a time."""

    def __init__(self, arm: Arm) -> None:
        self.arm, self.name = arm, f"{type(arm).__name__}.sample"
        signature = inspect.signature(arm.sample)
        takes_any = any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values())
        self.usual: dict[str, Any] = {"size": None} if "size" in signature.parameters else {}
        if takes_any or "pulls" in signature.parameters:
            self.usual["pulls"] = 1
        try:
            signature.bind(None, **self.usual)
        except TypeError:
            raise TypeError(f"{self.name} has the wrong arguments; write {_SIGNATURE}") from None
        self.sums = "pulls" in self.usual and self._heeds_pulls()

    def draw(self, rng: Generator, mean: float, pulls: int) -> float:
        """Played at another mean than its own, every reward shifts alike."""
        if self.sums:
            total = self._sample(rng, pulls=pulls)
        else:
            total = math.fsum(self._sample(rng) for _ in range(pulls))
        return total + pulls * (mean - self.arm.mean)

    def _heeds_pulls(self) -> bool:
        """If it takes `pulls` only to match its parent, a batch must not pay for one pull."""
        return any(
            self._sample(np.random.default_rng(seed))
            != self._sample(np.random.default_rng(seed), pulls=2)
            for seed in range(100)
        )

    def _sample(self, rng: Generator, **pulls: int) -> float:
        sample: Any = self.arm.sample
        with users_code():
            value = sample(rng, **self.usual | pulls)
        if isinstance(value, float) and math.isfinite(value):
            return value
        if isinstance(value, bool | np.number | np.bool_ | np.ndarray) and np.ndim(value) == 0:
            value = float(value)
        return check.number(f"what {self.name} returns", value, low=-1e300, high=1e300)


def own_sum(rng: Generator, mean: Any, parameters: Any, pulls: Any, size: Any) -> Any:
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
        OwnDraws(arm).draw(np.random.default_rng(0), arm.mean, 1)
    elif arm._one is None and arm._sum is None:
        raise TypeError(f"{label} needs a method sample(self, rng) that draws one pull")


def sampler_of(arm: Arm) -> Sampler:
    if has_own_sample(arm):
        return Sampler(None, own_sum, (OwnDraws(arm),))
    return Sampler(arm._one, arm._sum, arm._parameters, arm._halves)


def check_mean(kind: type[Arm], name: str, value: Any) -> float:
    """Return `value` if an arm of this kind can have that mean."""
    return kind._check_mean(name, value)


def spread_follows_mean(kind: type[Arm]) -> bool:
    """Whether a problem's variance and tail constants need a bound on its means."""
    return issubclass(kind, Gamma | Poisson | Pareto)


def zeta_within(arm: Arm, u0: float) -> float | None:
    return arm._zeta_within(u0)
