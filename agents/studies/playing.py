"""Plays the blocks that a store lacks, here or on a cluster, and saves each as it ends."""

import copy
import shutil
from collections.abc import Generator, Sequence
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

from agents.engine import workers as runner
from agents.engine.job import Job
from agents.engine.runners.compiled import CompiledPath
from agents.progress import announce, progress_bar
from agents.studies import cluster, software
from agents.studies.storage import tape
from agents.studies.storage.store import Played, Store

Jobs = dict[tuple[str, int, tuple[str, ...]], Job]  # by place, runs and records


class Due(NamedTuple):
    """A block to play. `tape` is the file for its progress, if it is long enough to have one."""

    job: Job
    number: int
    runs: int
    place: str
    tape: Path | None


def play_block(job: Job, number: int, runs: int, place: str, path: Path | None) -> Played:
    if path is not None and isinstance(job.path, CompiledPath):
        job = copy.copy(job)
        job.path = job.path.in_python  # type: ignore[union-attr]
    with nullcontext() if path is None else tape.taping(path, job):
        return Played(place, number, job.play(number, runs), software.versions())


def play_missing(jobs: Jobs, store: Store, workers: int, client: Any, progress: bool) -> int:
    """Return the runs that were played."""
    tapes, due = store.folder.absolute() / tape.FOLDER, list[Due]()
    for (place, _, record), job in jobs.items():
        for number, runs in store.missing(place, job.blocks(), record):
            taped = client is None and tape.is_worth_taping(job, runs)
            name = "-".join([place, str(number), str(job.runs), *record])
            due.append(Due(job, number, runs, place, tapes / name if taped else None))
    threads = workers if client is None else cluster.threads(client)
    announce("Playing", runner.least_seconds(due, threads))

    def finished(group: Sequence[Due], compiled: bool) -> Generator[Played, None, None]:
        if client is None:
            options: dict[str, Any] = {"play": play_block, "ordered": False}
            blocks = runner.play_tasks(group, workers, compiled=compiled, **options)
        else:
            blocks = cluster.play_tasks(client, group, play_block)
        each_run = {each.place: each.job.seconds for each in group}
        total = sum(each.runs * each.job.seconds for each in group)
        with progress_bar("Playing", total, shown=progress) as advance:
            for played in blocks:
                yield played
                advance(len(played.block.regrets) * each_run[played.job])

    for compiled in (False, True):
        if group := [each for each in due if compiled == (each.job.compiled and not each.tape)]:
            with closing(finished(group, compiled)) as blocks:
                store.add(blocks)
    return sum(each.runs for each in due)


def clear_tapes(store: Store) -> None:
    shutil.rmtree(store.folder / tape.FOLDER, ignore_errors=True)
