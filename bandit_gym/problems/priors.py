"""Reads the arguments `prior` and `instances`: the law of the means, and what is known of it."""

import math
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from bandit_gym.arms import Arm, Bernoulli, Gaussian
from bandit_gym.arms.adapting import check_mean
from bandit_gym.core import checks as check
from bandit_gym.core.user_code import dereference, is_frozen_distribution, name_of
from bandit_gym.problems.laws import Law, Listed, Prior
from bandit_gym.problems.own_laws import Distribution, Function, check_means

MAX_LISTED = 10**7  # means in all of `instances`

PriorArgument = Mapping[str, float] | Callable[..., Any] | str | Any  # or a SciPy distribution
InstancesArgument = Sequence[Sequence[float]] | str


class Means(NamedTuple):
    law: Law
    told: Mapping[str, float] | None  # what an agent may know of it
    top: float | None  # the largest mean that can occur, if there is one


def read_prior(kind: type[Arm], given: Any, n_arms: int) -> Means:
    prior = dereference("prior", given)
    name = given if isinstance(given, str) else str(name_of(prior))
    if is_frozen_distribution(prior):
        return _from_distribution(kind, name, prior, n_arms)
    if hasattr(prior, "rvs"):
        raise TypeError(
            "prior must be a frozen SciPy distribution of one mean, such as beta(2, 8); for means "
            "that depend on each other, give a function(rng, n_arms)"
        )
    if callable(prior):
        return Means(Function(name, prior, kind), None, None)
    values = _checked_mapping(kind, prior)
    return Means(Prior(values), values, values.get("high"))


def read_instances(kind: type[Arm], given: Any) -> Listed:
    rows = check.items("instances", dereference("instances", given), low=1, high=MAX_LISTED // 2)
    n_arms = len(check.items("each row of instances", rows[0]))
    check.integer("the number of means in instances", len(rows) * n_arms, low=2, high=MAX_LISTED)
    for at, row in enumerate(rows):
        if not check.is_list(row) or len(row) != n_arms:
            raise ValueError(
                check.wrong(f"instances[{at}]", row, f"{n_arms} means, as the first is")
            )
    means = np.array(rows, dtype=object)
    if means.ndim != 2 or not all(issubclass(each, Real) for each in set(map(type, means.flat))):
        raise TypeError(check.wrong("instances", given, "rows of numbers"))
    return Listed(check_means(kind, "each mean in instances", means.astype(float)))


def _checked_mapping(kind: type[Arm], prior: Any) -> dict[str, float]:
    forms = [("mean", "std") if kind is Gaussian else ("low", "high")]
    forms += [("alpha", "beta")] * (kind is Bernoulli)
    keys = " or ".join(f"{first!r} and {second!r}" for first, second in forms)
    allowed = f"a dict with the keys {keys}, a SciPy distribution, a function or 'file.py:name'"
    if not isinstance(prior, Mapping):
        raise TypeError(check.wrong("prior", prior, allowed))
    if set(prior) not in map(set, forms):
        raise ValueError(check.wrong("prior", prior, allowed))
    if "std" in prior:
        mean = check.number("prior['mean']", prior["mean"])
        return {"mean": mean, "std": check.positive("prior['std']", prior["std"])}
    if "alpha" in prior:
        return {key: check.positive(f"prior[{key!r}]", prior[key]) for key in ("alpha", "beta")}
    high = check_mean(kind, "prior['high']", prior["high"])
    low = check.number("prior['low']", prior["low"])
    if low != 0:  # an open end at 0 suits the families whose means are positive
        check_mean(kind, "prior['low']", low)
    if low >= high:
        raise ValueError(check.wrong("prior", prior, "a range with low under high"))
    return {"low": low, "high": high}


def _from_distribution(kind: type[Arm], name: str, prior: Any, n_arms: int) -> Means:
    lows, highs = prior.support()
    if np.shape(lows) not in ((), (n_arms,)) or np.isnan(lows).any():
        raise ValueError(f"the prior {name} must have valid parameters, for all arms or for each")
    low, high = float(np.min(lows)), float(np.max(highs))
    for end in (low, high):
        if end and math.isfinite(end):  # draws near an open end are checked as they come
            check_mean(kind, f"each end of the prior {name}", end)
    told = None if np.shape(lows) else _as_mapping(prior, low, high)
    return Means(Distribution(name, prior, kind), told, high if high < math.inf else None)


def _as_mapping(prior: Any, low: float, high: float) -> dict[str, float] | None:
    match prior.dist.name:
        case "norm":
            return {"mean": float(prior.mean()), "std": float(prior.std())}
        case "uniform":
            return {"low": low, "high": high}
        case "beta" if (low, high) == (0, 1):
            shapes = dict(zip("ab", prior.args, strict=False)) | prior.kwds
            return {"alpha": float(shapes["a"]), "beta": float(shapes["b"])}
    return None
