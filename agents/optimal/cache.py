"""The disk cache of computed tables, which processes share."""

import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import lru_cache, partial, wraps
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from agents.files.writing import CacheFolder
from agents.progress import QUIET_SECONDS, slow_work

Compute = Callable[..., NDArray[Any]]

_VERSION = 1  # raise it when a table's values or layout change
_LIMIT = 10**9
_LOCK_TIMEOUT = 300  # for another process's build, which may have been suspended
_KINDS: set[str] = set()
_LOCK = threading.RLock()


def folder() -> CacheFolder:
    """Return the folder in which tables are cached."""
    from platformdirs import user_cache_dir

    path = Path(os.environ.get("BANDIT_GYM_CACHE") or user_cache_dir("bandit-gym"))
    names = rf"({'|'.join(_KINDS)})-v\d+-.*\.npz"
    return CacheFolder("tables", path, names, _LIMIT, "BANDIT_GYM_CACHE")


def building(table: str, total: float) -> AbstractContextManager[Callable[[float], None]]:
    """Return a context that reports a table's progress if building it is slow."""
    return slow_work(f"Building {table}", total, note=f"Tables are kept in {folder().path}.")


def cached(compute: Compute) -> Compute:
    """Return `compute`, a function from numbers to an array, cached in memory and on disk."""
    kind = compute.__name__.strip("_")
    _KINDS.add(kind)

    @lru_cache(maxsize=4)
    def fetch(*arguments: float) -> NDArray[Any]:
        key = "-".join([kind, f"v{_VERSION}", *map(str, arguments)])
        tables, name, read = folder(), f"{key}.npz", partial(_read, key)
        if (table := tables.load(name, read)) is None:
            with _build_lock(tables.path / name):
                if (table := tables.load(name, read)) is None:
                    table = compute(*arguments)
                    arrays: dict[str, Any] = {key: table}
                    tables.save(name, partial(np.savez, **arrays))
        return table

    @wraps(compute)
    def shared(*arguments: float) -> NDArray[Any]:
        with _LOCK:
            table = fetch(*arguments)
        table.flags.writeable = False  # so the compiled loop does not copy it for each run
        return table

    return shared


def _read(key: str, file: BinaryIO) -> NDArray[Any]:
    with np.load(file) as entry:
        if entry.zip.testzip():  # with a damaged shape, NumPy would stop short of the checksum
            raise ValueError("the checksum is wrong")
        return np.asarray(entry[key])


@contextmanager
def _build_lock(path: Path) -> Iterator[None]:
    """Hold the lock on building this table, after waiting for any process that has it.

    Files appear whole or not at all, so the lock only saves work, and we can go on without it.
    """
    from filelock import FileLock, Timeout

    lock_path = path.with_suffix(".lock")
    with ExitStack() as held:
        with suppress(OSError, NotImplementedError):  # a timeout, or a folder that allows no lock
            lock = FileLock(lock_path)
            try:
                lock.acquire(QUIET_SECONDS)
            except Timeout:
                logging.getLogger(__name__).warning("Waiting for another process to build %s", path)
                lock.acquire(_LOCK_TIMEOUT)
            held.callback(lock.release)
            held.callback(_remove, lock_path)
        yield


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
