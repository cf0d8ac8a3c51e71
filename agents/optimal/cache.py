"""Keeps computed tables in the user's cache folder."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, wraps
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.files.writing import atomic

Compute = Callable[..., NDArray[Any]]

_VERSION = 1  # raise it when a table's values or layout change
_LOCK = threading.RLock()


def folder() -> Path:
    from platformdirs import user_cache_dir

    return Path(os.environ.get("BANDIT_GYM_CACHE") or user_cache_dir("bandit-gym"))


def cached(compute: Compute) -> Compute:
    """Cache a function from numbers to an array, in memory and on disk.

    Files appear whole or not at all, so processes that fill the cache at once need no lock.
    """

    @lru_cache(maxsize=4)
    def fetch(*arguments: float) -> NDArray[Any]:
        key = "-".join([compute.__name__.strip("_"), f"v{_VERSION}", *map(repr, arguments)])
        path = folder() / f"{key}.npz"
        with suppress(Exception), np.load(path) as entry:  # a damaged one fails its checksum
            return np.asarray(entry[key])
        table = compute(*arguments)
        arrays: dict[str, Any] = {key: table}
        with suppress(OSError, ValueError), atomic(path) as file:  # the cache may be read-only
            np.savez(file, **arrays)
        return table

    @wraps(compute)
    def shared(*arguments: float) -> NDArray[Any]:
        with _LOCK:
            table = fetch(*arguments)
        table.flags.writeable = False  # so the compiled loop does not copy it for each run
        return table

    return shared
