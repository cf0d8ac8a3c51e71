"""Plays blocks on a Dask cluster."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import cloudpickle

from agents.engine.copying import packed
from agents.engine.workers import call_on_worker
from agents.studies.software import PACKAGE, versions

_PATIENCE = 2.0  # seconds between looks at whether there are workers
_AHEAD = 16  # blocks in flight for each thread


@contextmanager
def connect(address: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError:
        raise ImportError(
            'a scheduler needs Dask. In a clone of the project, run: pip install ".[cluster]"'
        ) from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OSError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        yield client


def threads(client: Any) -> int:
    return max(1, sum(client.nthreads().values()))


def play_tasks(
    client: Any, tasks: Iterable[Sequence[Any]], play: Callable[..., Any]
) -> Iterator[Any]:
    """Yield what `play` makes of each task, in order. A task is a job and its other arguments.

    A job travels as a task and not as scattered data, so Dask can redo it when a worker dies.
    """
    flying: deque[Any] = deque()
    current, remote, window = None, None, _AHEAD
    for sent, (job, *arguments) in enumerate(tasks):
        if job is not current:
            current = job
            remote = client.submit(_unpack, packed(job), versions()[PACKAGE], pure=False)
        if sent % 256 == 0:  # workers come and go
            window = _AHEAD * threads(client)
        flying.append(client.submit(call_on_worker, play, remote, *arguments, pure=False))
        while len(flying) > window:
            yield _result(client, flying.popleft())
    while flying:
        yield _result(client, flying.popleft())


def _result(client: Any, future: Any) -> Any:
    from distributed import CancelledError, KilledWorker

    try:
        said = False
        while True:
            with suppress(TimeoutError):
                future.exception(timeout=_PATIENCE)  # waits, and raises none of the block's own
            if future.done():
                return future.result()
            if not (said or client.nthreads()):
                said, address = True, client.scheduler.address
                logging.getLogger(__name__).warning(
                    "The scheduler at %s has no workers. Waiting for one; start it with: "
                    "dask worker %s",
                    address,
                    address,
                )
    except (CancelledError, KilledWorker) as error:
        raise OSError(
            f"the cluster lost a block ({error}). Run the same command to go on"
        ) from None


def _unpack(payload: bytes, expected: str) -> Any:
    if (found := versions()[PACKAGE]) != expected:
        raise ValueError(f"a worker has {PACKAGE} {found}; install {expected} on all")
    return cloudpickle.loads(payload)
