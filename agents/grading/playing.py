"""Plays one submission on one problem, in a process of its own."""

from collections.abc import Iterator
from typing import NamedTuple

from agents.engine.environment import Env
from agents.engine.job import Job
from agents.engine.workers import gather
from agents.grading.faults import Fault, FaultError, Limits
from agents.grading.process import Process
from agents.grading.proxy import Proxy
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
    with Process(request, limits) as process:
        agent = Proxy(process, seed)
        job = Job(agent, env, runs=runs, seed=seed)
        try:
            result = gather(job, _blocks(job, agent))
            what, *built_ins = agent.describe()
        except FaultError as error:
            return Play(None, error.fault, process.output)
        return Play(result, None, process.output, what, tuple(built_ins))


def _blocks(job: Job, agent: Proxy) -> Iterator[Block]:
    for runs in job.blocks():
        agent.renew()
        yield job.play(runs)
    agent.finish()
