"""The measures that can be recorded of each run, and their sizes."""

import math
from collections.abc import Iterable
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from bandit_gym import Problem
from bandit_gym.core import checks as check

MAX_VALUES = 10**8  # in one call or one study: 800 MB

# What a run has one value for, and the values' type.
KINDS: dict[str, tuple[str, type[Any]]] = {
    "means": ("arm", np.float64),
    "pulls": ("arm", np.int64),
    "reward": ("run", np.float64),
    "switches": ("run", np.int64),
    "simple_regret": ("run", np.float64),
    "actions": ("step", np.int64),
    "rewards": ("step", np.float64),
}


class Records(dict[str, NDArray[Any]]):
    """Arrays by name, each with a row for each run."""

    def __missing__(self, name: str) -> NoReturn:
        raise KeyError(
            f"there is no record {name!r}. It holds: {', '.join(self) or 'none'}. record=[...] "
            "asks for more; the actions of several training seeds are in seed_records"
        )


def record_names(record: Any) -> tuple[str, ...]:
    """Check the argument `record`: some names, or one."""
    given = [record] if isinstance(record, str) else () if record is None else record
    if not isinstance(given, Iterable):
        raise TypeError(check.wrong("record", record, "a list of names"))
    return tuple(dict.fromkeys(check.choice("record", name, KINDS) for name in given))


def is_per(unit: str, name: str) -> bool:
    return KINDS[name][0] == unit


def shape_per_run(name: str, problem: Problem) -> tuple[int, ...]:
    """Where batches are split, a step's action is the pulls of each arm."""
    arms, steps = (problem.n_arms,), (len(problem.batch_sizes),)
    if name == "actions" and problem.split:
        return steps + arms
    return {"run": (), "arm": arms, "step": steps}[KINDS[name][0]]


def values_per_run(names: Iterable[str], problem: Problem) -> int:
    return sum(math.prod(shape_per_run(name, problem)) for name in names)


def check_size(values: int) -> None:
    if values > MAX_VALUES:
        raise ValueError(
            f"the records would hold {values:,} values, past the limit of {MAX_VALUES:,}; "
            "lower runs, or record less"
        )
