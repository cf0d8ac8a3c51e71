"""Plays jobs' blocks on local workers, and gathers them into results."""

import os
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from agents.engine.copying import packed, unpacked
from agents.engine.job import Job
from agents.progress import announce, progress_bar
from agents.results.records import Block, add_up
from agents.results.result import Result, result_of
from bandit_gym.core import checks as check

MAX_WORKERS = 1024
_WATCH_SECONDS = 0.25


class Failure(NamedTuple):
    """What a worker returns in place of an error, since many errors can't be pickled."""

    traceback: str


def attempt(function: Callable[..., Any], *arguments: Any) -> Any:
    """Return the function's value, or a `Failure`. This runs on a worker."""
    try:
        return function(*arguments)
    except Exception:
        return Failure(traceback.format_exc())


def settled(outcome: Any, function: Callable[..., Any], *arguments: Any) -> Any:
    """Return what `attempt` gave. A call that failed is made again here, to raise its own error."""
    if not isinstance(outcome, Failure):
        return outcome
    function(*arguments)
    raise RuntimeError(f"this failed on a worker, but not here:\n{outcome.traceback}")


def in_parallel(
    function: Callable[..., Any], calls: Iterable[Sequence[Any]], workers: int, **options: Any
) -> Generator[Any, None, None]:
    """Yield what `function` returns for each list of arguments. `options` are joblib's.

    The workers are processes that end with this one. Errors come back as joblib pickles them.
    """
    from joblib import Parallel, delayed

    watch = {"initializer": _end_with, "initargs": (os.getpid(),)}
    usual = {"backend": "loky", "max_nbytes": None, "return_as": "generator", **watch}
    outcomes = Parallel(workers, **usual | options)(delayed(function)(*each) for each in calls)
    try:
        yield from (outcome for outcome in outcomes)
    finally:
        with warnings.catch_warnings(action="ignore"):  # that an error has cancelled the rest
            outcomes.close()


def _end_with(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_SECONDS)
        os._exit(1)

    if os.name == "posix":  # where an orphan gets a new parent
        threading.Thread(target=watch, daemon=True).start()


class Task(NamedTuple):
    """One block of a job."""

    job: Job
    runs: range


def check_workers(workers: int) -> int:
    """Return the number of workers; -1 means one per core, as in joblib."""
    if workers == -1:
        from joblib import cpu_count

        return int(cpu_count())
    return check.integer("workers", workers, low=1, high=MAX_WORKERS)


def play_tasks(
    tasks: Iterable[Sequence[Any]],
    workers: int,
    *,
    compiled: bool,
    play: Callable[..., Any] = Job.play,
    ordered: bool = True,
) -> Iterator[Any]:
    """Yield what `play` makes of each task: a job, a block's runs, and any further arguments.

    The compiled loop frees the GIL, so it takes threads. Other jobs go to processes.
    """
    options = {"return_as": "generator" if ordered else "generator_unordered"}
    if workers == 1:
        yield from (play(*task) for task in tasks)
    elif compiled:
        yield from in_parallel(play, tasks, workers, backend="threading", **options)
    else:
        sent: dict[int, Sequence[Any]] = {}
        calls = ((play, *each) for each in _packed_tasks(tasks, sent))
        with closing(in_parallel(_play_packed, calls, workers, **options)) as outcomes:
            for number, outcome in outcomes:
                yield settled(outcome, play, *sent.pop(number))


def _packed_tasks(
    tasks: Iterable[Sequence[Any]], sent: dict[int, Sequence[Any]]
) -> Iterator[Sequence[Any]]:
    """Yield each task with a number and with its job packed, and keep it in `sent`."""
    job, payload = None, b""
    for number, task in enumerate(tasks):
        if task[0] is not job:
            job, payload = task[0], packed(task[0])
        sent[number] = task
        yield number, payload, *task[1:]


def _play_packed(
    play: Callable[..., Any], number: int, payload: bytes, runs: range, *more: Any
) -> tuple[int, Any]:
    return number, attempt(play, unpacked(payload, runs.start), runs, *more)


def least_seconds(tasks: Iterable[Any], workers: int) -> float:
    """Return how long tasks with a `job` and `runs` should take. Each keeps to one worker."""
    times = [task.job.seconds * len(task.runs) for task in tasks]
    return max([sum(times) / workers, *times])


def gather(job: Job, blocks: Iterable[Block]) -> Result:
    setting, runs = job.setting, add_up(blocks, job.runs)
    pulls = setting.pulls_before[job.grid]
    return result_of(setting.problem, setting.true_problem, pulls, runs, **job.facts)


def run_jobs(jobs: Sequence[Job], workers: int, progress: bool) -> list[Result]:
    workers, shown, results = check_workers(workers), check.flag("progress", progress), {}
    first_blocks = (Task(job, next(job.blocks())) for job in jobs)
    announce("Playing", max(_seconds(jobs) / workers, least_seconds(first_blocks, workers)))
    for compiled in (False, True):  # users' agents go first: they are the likelier to fail
        if group := [job for job in jobs if job.compiled == compiled]:
            results.update(_run_group(group, workers, shown))
    return [results[job] for job in jobs]


def _run_group(jobs: Sequence[Job], workers: int, shown: bool) -> dict[Job, Result]:
    """Play jobs under one progress bar. Compiled ones have their own, as their pace differs."""
    tasks = (Task(job, block) for job in jobs for block in job.blocks())
    blocks = play_tasks(tasks, workers, compiled=jobs[0].compiled)
    with progress_bar("Playing", _seconds(jobs), shown=shown) as advance:

        def take(job: Job) -> Iterator[Block]:
            for runs in job.blocks():
                yield next(blocks)
                advance(len(runs) * job.seconds)

        results = {job: gather(job, take(job)) for job in jobs}
        next(blocks, None)  # lets joblib finish in good order
    return results


def _seconds(jobs: Sequence[Job]) -> float:
    return sum(job.runs * job.seconds for job in jobs)
