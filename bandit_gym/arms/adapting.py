"""What a problem needs from the arms that it is given, whatever their kind."""

from typing import Any

from bandit_gym.arms._base import Arm
from bandit_gym.arms._scipy import SciPyArm
from bandit_gym.arms.sampler import Sampler
from bandit_gym.core import checks as check


def as_arm(name: str, value: Any) -> Arm:
    if isinstance(value, Arm):
        return value
    if hasattr(value, "dist") and hasattr(value, "rvs"):
        return SciPyArm(name, value)
    allowed = "an arm from bandit_gym.arms or a frozen SciPy distribution, such as expon(scale=2)"
    raise TypeError(check.wrong(name, value, allowed))


def sampler_of(arm: Arm) -> Sampler:
    return Sampler(arm._one, arm._sum, arm._parameters, arm._halves)


def check_mean(kind: type[Arm], name: str, value: Any) -> float:
    """Return `value` if an arm of this kind can have that mean."""
    return kind._check_mean(name, value)


def zeta_within(arm: Arm, u0: float) -> float | None:
    return arm._zeta_within(u0)
