"""Local workers that end with their parent, and whose errors reach it as they were raised.

Plays jobs' blocks on local workers, and gathers them into results.
"""

import copyreg
import os
import pickle
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import cloudpickle

from agents.engine.copying import packed
from agents.engine.job import Job
from agents.progress import announce, progress_bar
from agents.results.records import Block, add_up
from agents.results.result import Result, result_of
from bandit_gym.core import checks as check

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


MAX_WORKERS = 1024


class Task(NamedTuple):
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
    """Yield what `play` makes of each task. The compiled loop frees the GIL, so it takes threads.

    A task is the arguments of `play`, of which the first is a job.
    """
    if workers == 1:
        yield from (play(*task) for task in tasks)
        return
    options = {"return_as": "generator" if ordered else "generator_unordered"}
    if compiled:
        options["backend"] = "threading"
    yield from in_parallel(play, tasks if compiled else _packable(tasks), workers, **options)


def _packable(tasks: Iterable[Sequence[Any]]) -> Iterator[Sequence[Any]]:
    for job, own in groupby(tasks, itemgetter(0)):
        packed(job)
        yield from own


def least_seconds(tasks: Iterable[Any], workers: int) -> float:
    """Return how long tasks with a `job` and `runs` should take. Each keeps to one worker."""
    times = [task.job.seconds * len(task.runs) for task in tasks]
    return max([sum(times) / workers, *times])


def gather(job: Job, blocks: Iterable[Block]) -> Result:
    pulls = job.setting.pulls_before[job.grid]
    return result_of(job.setting.problem, pulls, add_up(blocks, job.runs), **job.facts)


def run_jobs(jobs: Sequence[Job], workers: int, progress: bool) -> list[Result]:
    workers, shown, results = check_workers(workers), check.flag("progress", progress), {}
    first_blocks = (Task(job, next(job.blocks())) for job in jobs)
    announce("Playing", max(_seconds(jobs) / workers, least_seconds(first_blocks, workers)))
    for compiled in (False, True):  # users' agents go first: they are the likelier to fail
        if group := [job for job in jobs if job.compiled == compiled]:
            results.update(_run_group(group, workers, shown))
    return [results[job] for job in jobs]


def _run_group(jobs: Sequence[Job], workers: int, shown: bool) -> dict[Job, Result]:
    """Compiled jobs have a bar of their own, since the others' pace tells nothing of theirs."""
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
