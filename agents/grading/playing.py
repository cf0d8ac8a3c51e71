"""Plays one submission on one problem, in a process of its own."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from agents.engine.abreast_path import AbreastPath, OutOfStepError, can_play_abreast
from agents.engine.environment import Env
from agents.engine.job import Job
from agents.engine.workers import gather
from agents.grading.faults import Fault, FaultError, Limits
from agents.grading.process import Process
from agents.grading.proxy import ManyProxy, Proxy
from agents.grading.request import Request
from agents.results.records import Block
from agents.results.result import Result


class Play(NamedTuple):
    """It has a result or a fault. `agent` says which one played, and `built_ins` what it used."""

    result: Result | None
    fault: Fault | None = None
    output: str = ""
    agent: str = ""
    built_ins: tuple[str, ...] = ()


def play(request: Request, limits: Limits, env: Env, runs: int, seed: int) -> Play:
    """Runs go side by side where that is seen to change nothing, since it is much faster."""
    if can_play_abreast(env):
        with suppress(OutOfStepError):
            return _play(request, limits, env, runs, seed, abreast=True)
    return _play(request, limits, env, runs, seed, abreast=False)


def _play(
    request: Request, limits: Limits, env: Env, runs: int, seed: int, *, abreast: bool
) -> Play:
    with Process(request, limits) as process:
        agent = Proxy(process, seed)
        job, many = Job(agent, env, runs=runs, seed=seed), ManyProxy(agent)
        if abreast:
            job.path = AbreastPath(many, env, job.grid, ())
        try:
            result = gather(job, _blocks(job, many))
        except FaultError as error:
            if abreast and agent.run > 1:  # the first run is played alone
                raise OutOfStepError from None
            return Play(None, error.fault, process.output)
        try:
            what, *built_ins = agent.describe()
        except FaultError as error:
            return Play(None, error.fault, process.output)
        return Play(result, None, process.output, what, tuple(built_ins))


def _blocks(job: Job, many: ManyProxy) -> Iterator[Block]:
    for runs in job.blocks():
        many.proxy.renew()
        yield job.play(runs)
        many.close()
    many.proxy.finish()
