"""Plays the blocks that a store lacks, here or on a Dask cluster, and saves each as it ends."""

import logging
import time
from collections import Counter, deque
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple

from agents.engine.copying import packed, unpacked
from agents.engine.job import Job
from agents.engine.workers import attempt, least_seconds, play_tasks, settled
from agents.files import fingerprint
from agents.progress import announce, progress_bar
from agents.studies.cache_validation import Cell, instances_digest
from agents.studies.store import PlayedBlock, Store

_PATIENCE = 2.0  # seconds between looks at whether a cluster has workers
_AHEAD = 16  # blocks in flight for each of a cluster's threads


class PendingBlock(NamedTuple):
    """A block to play, and the key to store it under. These are the arguments of `play_block`."""

    job: Job
    runs: range
    key: str
    own_problem: bool


def play_block(job: Job, runs: range, key: str, own_problem: bool) -> PlayedBlock:
    """Play a block on any worker, and note the instances and the versions that it had there."""
    start = time.perf_counter()
    instances = instances_digest(job, runs) if own_problem else ""
    block = job.play(runs)
    seconds = time.perf_counter() - start
    return PlayedBlock(key, runs, block, instances, fingerprint.versions(), seconds)


def play_missing(
    cells: Mapping[str, Sequence[Cell]], store: Store, workers: int, client: Any, progress: bool
) -> int:
    """Play what the cells lack, and return the number of runs that this took.

    The cells are listed by key, since those that differ only in their runs or records share one.
    """
    blocks = {key: [list(cell.job.blocks()) for cell in own] for key, own in cells.items()}
    pending = {
        (key, runs, cell.job.record): PendingBlock(cell.job, runs, key, cell.own_problem)
        for key, own in cells.items()
        for cell, wanted in zip(own, blocks[key], strict=True)
        for runs in store.missing(key, wanted, cell.job.record)
    }.values()
    left = Counter(each.key for each in pending)
    for key in cells.keys() - left.keys():  # a stop may have come just before this step
        store.compact(key, blocks[key])
    announce("Playing", least_seconds(pending, workers if client is None else _threads(client)))
    for compiled in (False, True):  # users' agents go first: they are the likelier to fail
        if not (group := [each for each in pending if each.job.compiled == compiled]):
            continue
        total = sum(len(each.runs) * each.job.seconds for each in group)
        with (
            closing(_play(group, workers, client, compiled)) as finished,
            progress_bar("Playing", total, shown=progress) as advance,
        ):
            for played in finished:
                store.add(played)
                left[played.key] -= 1
                if not left[played.key]:
                    store.compact(played.key, blocks[played.key])
                advance(len(played.runs) * cells[played.key][0].job.seconds)
    return sum(len(each.runs) for each in pending)


def _play(
    blocks: Sequence[PendingBlock], workers: int, client: Any, compiled: bool
) -> Generator[PlayedBlock, None, None]:
    if client is None:
        yield from play_tasks(blocks, workers, compiled=compiled, play=play_block, ordered=False)
    else:
        yield from _play_on_cluster(client, blocks)


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """Yield a client of the Dask scheduler at `address`."""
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


def _threads(client: Any) -> int:
    return max(1, sum(client.nthreads().values()))


def _play_on_cluster(client: Any, blocks: Iterable[PendingBlock]) -> Iterator[PlayedBlock]:
    """Yield the played blocks in order.

    A job travels as a task and not as scattered data, so Dask can redo it when a worker dies.
    """
    submitted: deque[tuple[Any, PendingBlock]] = deque()
    current = payload = None
    for sent, block in enumerate(blocks):
        if block.job is not current:
            current = block.job
            release = fingerprint.versions()[fingerprint.PACKAGE]
            payload = client.submit(_receive, packed(current), release, pure=False)
        if sent % 256 == 0:  # workers come and go
            window = _AHEAD * _threads(client)
        submitted.append((client.submit(_play_packed, payload, *block[1:], pure=False), block))
        while len(submitted) > window:
            yield _wait_for(client, *submitted.popleft())
    while submitted:
        yield _wait_for(client, *submitted.popleft())


def _wait_for(client: Any, future: Any, block: PendingBlock) -> Any:
    from distributed import CancelledError, KilledWorker

    try:
        said = False
        while True:
            with suppress(TimeoutError):
                future.exception(timeout=_PATIENCE)  # waits, and raises none of the block's own
            if future.done():
                return settled(future.result(), play_block, *block)
            if not (said or client.nthreads()):
                said = True
                logging.getLogger(__name__).warning(
                    "The scheduler at %(address)s has no workers. Waiting for one; start it with: "
                    "dask worker %(address)s",
                    {"address": client.scheduler.address},
                )
    except (CancelledError, KilledWorker) as error:
        raise OSError(
            f"the cluster lost a block ({error}). Run the same command to go on"
        ) from None


def _receive(payload: bytes, release: str) -> bytes:
    """Return a packed job, on a worker that has the same release as its sender."""
    if (found := fingerprint.versions()[fingerprint.PACKAGE]) != release:
        raise ValueError(f"a worker has {fingerprint.PACKAGE} {found}; install {release} on all")
    return payload


def _play_packed(payload: bytes, runs: range, key: str, own_problem: bool) -> Any:
    return attempt(play_block, unpacked(payload, runs.start), runs, key, own_problem)
