"""Finds the least mean regret among candidates, and spends the runs on the close ones.

Each round doubles the runs of those that remain, on the same instances. A constant that is too
greedy gives up on the best arm once in hundreds of runs, and looks best until it does. So the
leader is charged for disasters that it may not have met yet, before another is dropped for it.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from agents.engine.blocks import split_runs
from agents.engine.job import Job
from agents.engine.runner import Task, play_tasks
from agents.results.estimate import estimate_of
from bandit_gym.core.types import Floats

_DOUBLINGS = 6
_LEAST_RUNS = 30
_FINALISTS = 3
_STANDARD_ERRORS = 2.5
_UNSEEN = 3  # after none in n runs, a chance of 3 / n is the 95% limit
_NEGLIGIBLE = 0.005  # of the leader's regret
_BLOCKS_A_ROUND = 2**24  # so that no two rounds share a block's streams


@dataclass(eq=False)
class Racer:
    job: Job
    regrets: Floats = field(default_factory=lambda: np.zeros(0))
    seconds: float = 0.0


def rounds(runs: int) -> list[int]:
    """Return the runs that a candidate has had by the end of each round.

    >>> rounds(1000)
    [31, 62, 125, 250, 500, 1000]
    """
    counts = [runs >> halvings for halvings in range(_DOUBLINGS, 0, -1)]
    return [*(count for count in counts if count >= _LEAST_RUNS), runs]


def race(racers: Sequence[Racer], runs: int, workers: int, advance: Callable[[int], None]) -> Racer:
    """Return the winner. `advance` takes the rounds just done."""
    left, plan = list(racers), rounds(runs)
    for number, count in enumerate(plan):
        _play(left, number, count, workers)
        disaster = max(each.regrets.max() for each in racers)
        leader, *others = sorted(left, key=lambda each: each.regrets.mean())
        rivals = [each for each in others if _may_gain(each.regrets, leader.regrets, disaster)]
        room = max(_FINALISTS * runs // (2 * count), len(left) // 4, _FINALISTS)
        left = [leader, *rivals][:room]
        advance(1 if rivals else len(plan) - number)
        if not rivals:
            break
    return left[0]


def _may_gain(rival: Floats, leader: Floats, disaster: float) -> bool:
    behind = estimate_of(rival - leader)
    doubt = _STANDARD_ERRORS * behind.stderr + _UNSEEN * disaster / len(leader)
    return bool(doubt - behind.mean > _NEGLIGIBLE * leader.mean())


def _play(racers: Sequence[Racer], round_number: int, count: int, workers: int) -> None:
    for compiled in (False, True):
        due = [
            (racer, Task(racer.job, round_number * _BLOCKS_A_ROUND + number, runs))
            for racer in racers
            if racer.job.compiled == compiled
            for number, runs in split_runs(count - len(racer.regrets), racer.job.size)
        ]
        if not due:
            continue
        blocks = play_tasks([task for _, task in due], workers, compiled=compiled, play=_timed)
        played = {racer: [racer.regrets] for racer, _ in due}
        for (racer, _), (regrets, seconds) in zip(due, blocks, strict=True):
            played[racer].append(regrets)
            racer.seconds += seconds
        for racer, parts in played.items():
            racer.regrets = np.concatenate(parts)


def _timed(job: Job, number: int, runs: int) -> tuple[Floats, float]:
    """A block keeps one core busy, so its time on the clock is its CPU time, on any worker."""
    start = time.perf_counter()
    return job.play(number, runs).regrets, time.perf_counter() - start
