"""Plays jobs' blocks on local workers, and gathers them into results."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from agents.engine.job import Job
from agents.progress.bars import progress_bar
from agents.results.block import Block, add_up
from agents.results.result import Result, result_of
from bandit_gym.core import checks as check

MAX_WORKERS = 1024


class Task(NamedTuple):
    job: Job
    number: int
    runs: int


def check_workers(workers: int) -> int:
    """Return the number of workers; -1 means one per core, as in joblib."""
    if workers == -1:
        from joblib import cpu_count

        return int(cpu_count())
    return check.integer("workers", workers, low=1, high=MAX_WORKERS)


def play_tasks(
    tasks: Iterable[Task],
    workers: int,
    *,
    compiled: bool,
    play: Callable[[Job, int, int], Any] = Job.play,
) -> Iterator[Any]:
    """Yield the tasks' blocks in order. The compiled loop frees the GIL, so it takes threads."""
    if workers == 1:
        yield from (play(*task) for task in tasks)
        return
    from joblib import Parallel, delayed

    prefer = "threads" if compiled else "processes"
    parallel = Parallel(workers, prefer=prefer, return_as="generator", max_nbytes=None)
    yield from parallel(delayed(play)(*task) for task in tasks)


def gather(job: Job, blocks: Iterable[Block]) -> Result:
    pulls = job.setting.pulls_before[job.grid]
    return result_of(job.setting.problem, pulls, add_up(blocks, job.runs), **job.facts)


def run_jobs(jobs: Sequence[Job], workers: int, progress: bool) -> list[Result]:
    workers, results = check_workers(workers), {}
    total = sum(job.runs * len(job.setting.sizes) for job in jobs)
    with progress_bar("Playing", total, shown=check.flag("progress", progress)) as advance:

        def take(job: Job, blocks: Iterator[Block]) -> Iterator[Block]:
            for _, runs in job.blocks():
                yield next(blocks)
                advance(runs * len(job.setting.sizes))

        for compiled in (False, True):  # users' agents go first: they are the likelier to fail
            group = [job for job in jobs if job.compiled == compiled]
            if group:
                tasks = (Task(job, *block) for job in group for block in job.blocks())
                blocks = play_tasks(tasks, workers, compiled=compiled)
                results.update({job: gather(job, take(job, blocks)) for job in group})
                next(blocks, None)  # lets joblib finish in good order
    return [results[job] for job in jobs]
