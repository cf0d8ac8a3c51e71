"""What a problem needs from the arms that it is given, whatever their kind."""

from typing import Any

import numpy as np

from bandit_gym.arms._base import Arm
from bandit_gym.arms._heavy import Pareto
from bandit_gym.arms._own import OwnDraws, own_sum
from bandit_gym.arms._scipy import SciPyArm
from bandit_gym.arms._sub_exponential import Gamma, Poisson
from bandit_gym.arms.sampler import Sampler
from bandit_gym.core import checks as check
from bandit_gym.core.user_code import is_frozen_distribution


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
