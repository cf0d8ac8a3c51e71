"""Local workers that end with their parent, and whose errors reach it as they were raised."""

import copyreg
import os
import pickle
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import cloudpickle

_WATCH_SECONDS = 0.25


def in_parallel(
    function: Callable[..., Any], calls: Iterable[Sequence[Any]], workers: int, **options: Any
) -> Iterator[Any]:
    """Yield what `function` returns for each list of arguments. `options` are joblib's."""
    from joblib import Parallel, delayed

    watch = {"initializer": _end_with, "initargs": (os.getpid(),)}
    usual = {"backend": "loky", "max_nbytes": None, "return_as": "generator", **watch}
    tasks = (delayed(call_on_worker)(function, *arguments) for arguments in calls)
    yield from Parallel(workers, **usual | options)(tasks)


def _end_with(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_SECONDS)
        os._exit(1)

    if os.name == "posix":  # where an orphan gets a new parent
        threading.Thread(target=watch, daemon=True).start()


def call_on_worker(function: Callable[..., Any], *arguments: Any) -> Any:
    """An error is unpickled by calling its class with its `args`, which many classes refuse."""
    try:
        return function(*arguments)
    except Exception as error:
        if str(_after_the_trip(error)) != str(error):
            copyreg.pickle(type(error), _taken_apart)
        raise


def _after_the_trip(value: Any) -> Any:
    with suppress(Exception):
        return pickle.loads(cloudpickle.dumps(value))
    return repr(value)


def _taken_apart(error: Any) -> Any:
    state = {name: _after_the_trip(each) for name, each in vars(error).items()}
    return _put_together, (type(error), tuple(map(_after_the_trip, error.args)), state)


def _put_together(kind: type[Exception], args: tuple[Any, ...], state: dict[str, Any]) -> Exception:
    error = kind.__new__(kind)
    error.args = args
    vars(error).update(state)
    return error
