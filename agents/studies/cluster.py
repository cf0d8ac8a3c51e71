"""Plays blocks on a Dask cluster."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import cloudpickle

from agents.engine.job import Job
from agents.engine.runner import Task
from agents.results.block import Block
from agents.studies.identity import release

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


def play_tasks(client: Any, tasks: Iterable[Task]) -> Iterator[Block]:
    """Yield the tasks' blocks in order.

    A job travels as a task and not as scattered data, so Dask can redo it when a worker dies.
    """
    flying: deque[Any] = deque()
    current, remote, window = None, None, _AHEAD
    for job, number, runs in tasks:
        if job is not current:
            current, remote = (
                job,
                client.submit(_unpack, cloudpickle.dumps(job), release(), pure=False),
            )
        if number % 256 == 0:  # workers come and go
            window = _AHEAD * max(1, sum(client.nthreads().values()))
        flying.append(client.submit(Job.play, remote, number, runs, pure=False))
        while len(flying) > window:
            yield _result(flying.popleft())
    while flying:
        yield _result(flying.popleft())


def _result(future: Any) -> Block:
    from distributed import CancelledError, KilledWorker

    try:
        return Block(*future.result())
    except (CancelledError, KilledWorker) as error:
        raise OSError(
            f"the cluster lost a block ({error}). Run the same command to go on"
        ) from None


def _unpack(payload: bytes, expected: str) -> Any:
    if release() != expected:
        raise ValueError(f"a worker has bandit-gym-suite {release()}; install {expected} on all")
    return cloudpickle.loads(payload)
