"""Laws that run a user's code, so that every draw is checked."""

import inspect
import reprlib
import threading
from copy import copy
from typing import Any

import numpy as np
from numpy.random import Generator

from bandit_gym.arms import Arm
from bandit_gym.arms.adapting import check_mean
from bandit_gym.core import checks as check
from bandit_gym.core.types import Floats
from bandit_gym.core.user_code import users_code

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
    """`function(rng, n_arms)` gives one instance's means."""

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
