"""The laws from which an instance's means are drawn, and the arguments that choose them.

A law that runs a user's code checks every draw.
"""

import inspect
import math
import reprlib
import threading
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import lru_cache
from numbers import Real
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.random import Generator

from bandit_gym.arms import Arm, Bernoulli, Gaussian
from bandit_gym.arms.custom import check_mean
from bandit_gym.core import checks as check
from bandit_gym.core.arrays import Floats
from bandit_gym.core.user_code import dereference, is_frozen_distribution, name_of, users_code

MAX_DRAWN_GAP = 10.0
MAX_SMOOTH_ARMS = 1000

_NORMAL = ("mean", "std")
_UNIFORM = ("low", "high")
_BETA = ("alpha", "beta")
PRIOR_FORMS = (_NORMAL, _UNIFORM, _BETA)
_JITTER = 1e-9  # on the diagonal of a correlation matrix that is singular to within rounding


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
    """A law that draws one of the rows, with equal chances."""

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
class Segment:
    """Means at a uniformly drawn point on the line from one row of means to another."""

    start: tuple[float, ...]
    end: tuple[float, ...]

    def draw(self, rng: Generator, runs: int, n_arms: int) -> Floats:
        means: Floats = self.start + rng.random((runs, 1)) * np.subtract(self.end, self.start)
        return means


@dataclass(frozen=True)
class Smooth:
    """Normal means, of which those of arms d apart have the correlation exp(-(d / length)² / 2)."""

    mean: float
    std: float
    length: float

    def draw(self, rng: Generator, runs: int, n_arms: int) -> Floats:
        noise = rng.standard_normal((runs, n_arms))
        curves: Floats = np.einsum("rj,ij->ri", noise, _root(self.length, n_arms))
        return self.mean + self.std * curves


@lru_cache(maxsize=8)
def _root(length: float, n_arms: int) -> Floats:
    """Return the Cholesky factor. Unlike eigenvectors, it is the same with every library."""
    places = np.arange(n_arms)
    correlations = np.exp(-0.5 * ((places[:, None] - places) / length) ** 2)
    return np.asarray(np.linalg.cholesky(correlations + _JITTER * np.eye(n_arms)), float)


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


_ONE_AT_A_TIME = threading.RLock()  # compiled blocks are played in threads


def check_means(kind: type[Arm], name: str, means: Floats) -> Floats:
    for extreme in (means.min(), means.max()):  # a NaN is both
        check_mean(kind, name, float(extreme))
    return means


class OwnLaw:
    def __init__(self, name: str, source: Any, kind: type[Arm]) -> None:
        self.name, self.source, self.kind = name, source, kind

    def draw(self, rng: Generator, runs: int, n_arms: int) -> Floats:
        name = f"each {self.kind.family} mean from the prior {self.name}"
        return check_means(self.kind, name, self._draw(rng, runs, n_arms))

    def _draw(self, rng: Generator, runs: int, n_arms: int) -> Floats:
        raise NotImplementedError


class Distribution(OwnLaw):
    """Independent means from a frozen SciPy distribution."""

    def _draw(self, rng: Generator, runs: int, n_arms: int) -> Floats:
        return np.asarray(self.source.rvs(size=(runs, n_arms), random_state=rng), float)


class Function(OwnLaw):
    """A law whose `function(rng, n_arms)` gives one instance's means."""

    def __init__(self, name: str, source: Any, kind: type[Arm]) -> None:
        super().__init__(name, source, kind)
        try:
            inspect.signature(source).bind("rng", "n_arms")
        except (TypeError, ValueError):
            raise TypeError(f"the prior {name} must take the arguments (rng, n_arms)") from None

    def _draw(self, rng: Generator, runs: int, n_arms: int) -> Floats:
        with (
            _ONE_AT_A_TIME,
            users_code(),
        ):  # copied at once, in case it fills the same list each time
            drawn = [copy(self.source(rng, n_arms)) for _ in range(runs)]
        if (means := _as_rows(drawn, n_arms)) is not None:
            return means
        bad = next(each for each in drawn if _as_rows([each], n_arms) is None)
        flat = check.is_list(bad) and len(bad) > 1 and _as_rows([bad], len(bad)) is not None
        raise ValueError(
            f"the prior {self.name} must return {n_arms} numbers, a mean for each arm; got "
            + (
                f"{len(bad)}. Give n_arms={len(bad)} if that is meant"
                if flat
                else reprlib.repr(bad)
            )
        )


def _as_rows(rows: list[Any], n_arms: int) -> Floats | None:
    try:
        means = np.array(rows)
    except ValueError:  # they are ragged
        return None
    fits = means.shape == (len(rows), n_arms) and means.dtype.kind in "biuf"
    return means.astype(float) if fits else None


MAX_LISTED = 10**7  # means in all of `instances`

PriorArgument = Mapping[str, Any] | Callable[..., Any] | str | Any  # or a SciPy distribution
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
    keys = set(prior) if isinstance(prior, Mapping) else None
    if keys == {"start", "end"}:
        start, end = (_row(kind, f"prior[{key!r}]", prior[key], n_arms) for key in ("start", "end"))
        return Means(Segment(start, end), None, max(*start, *end))
    if keys == {*_NORMAL, "length"} and kind is Gaussian:
        return Means(_smooth(prior, n_arms), None, None)
    forms = [_NORMAL if kind is Gaussian else _UNIFORM] + [_BETA] * (kind is Bernoulli)
    linked = "'start' and 'end'" + " or 'mean', 'std' and 'length'" * (kind is Gaussian)
    others = f"or for linked arms {linked}, a SciPy distribution, a function or 'file.py:name'"
    values = checked_prior(kind, "prior", prior, forms, others)
    return Means(Prior(values), values, values.get("high"))


def _row(kind: type[Arm], name: str, given: Any, n_arms: int) -> tuple[float, ...]:
    row = check.items(name, given)
    if len(row) != n_arms:
        raise ValueError(
            f"{name} must have {n_arms} numbers, a mean for each arm; got {len(row)}. "
            f"Give n_arms={len(row)} if that is meant"
        )
    return tuple(check_mean(kind, f"each of {name}", mean) for mean in row)


def _smooth(prior: Mapping[str, Any], n_arms: int) -> Smooth:
    check.integer("n_arms, under a prior with a length,", n_arms, low=2, high=MAX_SMOOTH_ARMS)
    return Smooth(
        check_mean(Gaussian, "prior['mean']", prior["mean"]),
        check.positive("prior['std']", prior["std"]),
        check.number("prior['length']", prior["length"], low=0.01),
    )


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


def checked_prior(
    kind: type[Arm], name: str, prior: Any, forms: Sequence[tuple[str, str]], others: str
) -> dict[str, float]:
    """Return a prior that is a dict in one of `forms`. `others` says what else `name` may be."""
    keys = " or ".join(f"{first!r} and {second!r}" for first, second in forms)
    allowed = f"a dict with the keys {keys}, {others}"
    if not isinstance(prior, Mapping):
        raise TypeError(check.wrong(name, prior, allowed))
    if set(prior) not in map(set, forms):
        raise ValueError(check.wrong(name, prior, allowed))
    if "std" in prior:
        mean = check_mean(kind, f"{name}['mean']", prior["mean"])
        return {"mean": mean, "std": check.positive(f"{name}['std']", prior["std"])}
    if "alpha" in prior:
        return {key: check.positive(f"{name}[{key!r}]", prior[key]) for key in _BETA}
    high = check_mean(kind, f"{name}['high']", prior["high"])
    low = check.number(f"{name}['low']", prior["low"])
    if low != 0:  # an open end at 0 suits the families whose means are positive
        check_mean(kind, f"{name}['low']", low)
    if low >= high:
        raise ValueError(check.wrong(name, prior, "a range with low under high"))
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
