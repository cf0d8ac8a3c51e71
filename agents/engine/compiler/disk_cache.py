"""Keeps compiled loops on disk, in the folder that Numba picks.

Numba's own files have no checksum, and processes race for the index that lists them. Here each
signature has one file, which is named for its key and is checked before any of it is unpickled.
"""

import hashlib
import logging
import pickle
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import Any, BinaryIO

from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

from agents.engine.compiler import kernel
from agents.files.writing import CacheFolder

_LIMIT = 200 * 10**6
_NAMES = r"kernel\.play_.*\.nb[ci](\.tmp\.\w+)?"  # those in Numba's own format too
_PRIVATE_PARTS = (
    "_index_key",
    "_impl.check_cachable",
    "_impl.filename_base",
    "_impl.rebuild",
    "_impl.reduce",
)


def folder() -> CacheFolder | None:
    """Return the cache, or `None` if Numba finds no folder that it can write."""
    try:
        path = Path(FunctionCache(kernel.play).cache_path)
    except (RuntimeError, OSError):
        return None
    return CacheFolder("compiled code", path, _NAMES, _LIMIT, "NUMBA_CACHE_DIR")


def keep_on_disk(dispatcher: Any) -> None:
    """Do what `cache=True` does, for a function whose name holds its key."""
    if (found := folder()) is None:
        _say_that_there_is_no_folder()
        return
    dispatcher._cache = _Cache(dispatcher.py_func, found)


@cache
def _say_that_there_is_no_folder() -> None:
    logging.getLogger(__name__).warning(
        "No folder for compiled code can be written, so each process compiles its own. "
        "Set NUMBA_CACHE_DIR to a folder that can."
    )


class _Cache(FunctionCache):
    def __init__(self, function: Any, folder: CacheFolder) -> None:
        super().__init__(function)  # type: ignore[no-untyped-call]
        self._folder = folder
        # Fail now, and not in the middle of a job, if Numba has renamed what is used below.
        attrgetter(*_PRIVATE_PARTS)(self)

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        name, key = self._place(signature, context.codegen())

        def read(file: BinaryIO) -> Any:
            checksum, content = file.read(hashlib.sha256().digest_size), file.read()
            if checksum != hashlib.sha256(content).digest():
                raise ValueError("the checksum is wrong")
            stored_key, code = pickle.loads(content)
            return self._impl.rebuild(context, code) if stored_key == key else None

        return self._folder.load(name, read)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if self._impl.check_cachable(compiled):
            name, key = self._place(signature, compiled.codegen)
            content = dumps((key, self._impl.reduce(compiled)))
            checksum = hashlib.sha256(content).digest()
            self._folder.save(name, lambda file: file.write(checksum + content))

    def _place(self, signature: Any, codegen: Any) -> tuple[str, Any]:
        """Return the file's name, and the key: the function, its types and the processor."""
        variant = self._index_key(signature, codegen)  # type: ignore[no-untyped-call]
        key = self._impl.filename_base, variant
        return f"kernel.play_{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}.nbc", key
