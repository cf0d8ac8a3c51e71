"""Reads the argument `told`, which hides or misstates parts of what an agent may know."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bandit_gym.arms import Arm
from bandit_gym.core import checks as check
from bandit_gym.problems.priors import PRIOR_FORMS, checked_prior
from bandit_gym.problems.setting import Setting

ToldArgument = Mapping[str, Any]

_KEYS = ("prior", "variance", "zeta", "u0")


def with_told(setting: Setting, told: ToldArgument | None) -> Setting:
    """Return the setting whose `problem` has the values in `told`. It keeps the true ones."""
    if told is None:
        return setting
    if not isinstance(told, Mapping):
        raise TypeError(check.wrong("told", told, "a dict, such as {'prior': None}"))
    values: dict[str, Any] = {}
    for key, value in told.items():
        check.choice("key of told", key, _KEYS)
        values |= _told_fields(setting, key, value)
    truth = setting.true_problem
    true_values = {
        name: getattr(truth, name)
        for name in sorted(values)
        if values[name] != getattr(truth, name)
    }
    return replace(
        setting, problem=replace(truth, **values), true_values=tuple(true_values.items())
    )


def _told_fields(setting: Setting, key: str, value: Any) -> dict[str, Any]:
    """Return the fields of the `Problem` that one entry of `told` sets."""
    name = f"told[{key!r}]"
    if value is None or (isinstance(value, str) and value.lower() == "none"):  # TOML has no None
        return {"variance": None, "variances": None} if key == "variance" else {key: None}
    if key == "prior":
        kinds = {type(arm) for arm in setting.arms}
        kind = kinds.pop() if len(kinds) == 1 else Arm
        return {key: checked_prior(kind, name, value, PRIOR_FORMS, "or None")}
    if key != "variance":
        return {key: check.number(name, value, above=0, infinite=key == "u0")}
    n_arms = setting.problem.n_arms
    if check.is_list(value):
        listed = check.items(name, value, low=n_arms, high=n_arms)
        variances = tuple(check.positive(f"each of {name}", each) for each in listed)
        return {"variance": max(variances), "variances": variances}
    variance = check.positive(name, value)
    by_arm = setting.true_problem.variances is not None
    return {"variance": variance, "variances": (variance,) * n_arms if by_arm else None}
