"""The student's process: `python -m agents.grading.child REQUESTS REPLIES`, two descriptors.

A request is a pickled list of calls to `Host`. The reply is one line of JSON: the last call's
answer, or a fault, after which the process ends.
"""

import json
import math
import os
import pickle
import random
import resource
import signal
import sys
import time
from contextlib import AbstractContextManager, nullcontext, suppress
from traceback import extract_stack
from types import FrameType
from typing import Any, NoReturn

import numpy as np

from agents.grading import diagnosis
from agents.grading.borrowing import noting_built_ins
from agents.grading.faults import (
    MB,
    Fault,
    FaultError,
    Kind,
    Limits,
    built_in,
    out_of_cpu,
    out_of_wall,
)
from agents.grading.loading import Maker
from agents.grading.request import Request
from agents.grading.watched import Watched
from agents.policies.base import checked_split, splits
from bandit_gym import Problem
from bandit_gym.core import checks as check

MAX_FILE_BYTES = 256 * MB


class Host:
    def __init__(self, replies: int, request: Request, limits: Limits) -> None:
        self.replies, self.request, self.limits = replies, request, limits
        self.folder = request.path.parent
        self.maker: Maker | None = None
        self.built_ins: list[str] = []
        self.runs = self.steps = 0
        self.reserve = bytearray(8 * MB)  # room to report that memory ran out

    def renew(self, ambient: int) -> None:
        seed_globals(ambient)
        self.agent = self.new_agent()

    def watch(self) -> None:
        """In place of `renew`, and before the file is loaded."""
        self.agent = Watched(self.new_agent, self.folder)

    def new_agent(self) -> Any:
        self.maker = self.maker or Maker(self.request)
        return self.maker.make()

    def reset(self, problem: Problem, seed: int, ambient: int) -> None:
        self.runs, self.steps, self.problem = self.runs + 1, 0, problem
        self.splitting = splits(self.agent, problem)
        if self.runs == 1:
            diagnosis.check_suits(self.agent, problem)
        seed_globals(ambient)
        with self.looking_for_built_ins():
            self.agent.reset(problem, np.random.default_rng(seed))

    def act(self, observation: bytes) -> int:
        self.steps += 1
        with self.looking_for_built_ins():
            action = self.agent.act(np.frombuffer(observation).copy())
        try:
            return check.arm_index(action, self.problem.n_arms)
        except (TypeError, ValueError):
            raise diagnosis.invalid_arm(action, self.problem.n_arms, self.when()) from None

    def allocate(self, observation: bytes, pulls: int) -> Any:
        n_arms = self.problem.n_arms
        if not self.splitting:
            return (pulls * (np.arange(n_arms) == self.act(observation))).tolist()
        self.steps += 1
        with self.looking_for_built_ins():
            split = self.agent.allocate(np.frombuffer(observation).copy(), pulls)
        try:
            return checked_split("allocate", split, (n_arms,), pulls).tolist()
        except (TypeError, ValueError) as error:
            raise FaultError(Kind.SPLIT, f"{error}. That was {self.when()}.") from None

    def update(self, arm: int, reward: float, pulls: int) -> None:
        self.agent.update(arm, reward, pulls)

    def looking_for_built_ins(self) -> AbstractContextManager[None]:
        """One that plays has to be reset, at the latest in the first step."""
        early = self.runs == 1 and self.steps <= 1
        return noting_built_ins(self.built_ins) if early else nullcontext()

    def describe(self) -> list[str]:
        """Return which agent plays, and then the built-in ones that it has used."""
        assert self.maker is not None
        if self.built_ins and self.request.forbid_built_ins:
            raise FaultError(*built_in(self.built_ins, forbidden=True))
        return [self.maker.what, *self.built_ins]

    def flush(self) -> None:
        with suppress(ValueError, OSError, RuntimeError):  # closed, or stopped in mid-write
            for stream in filter(None, (sys.__stdout__, sys.__stderr__)):
                stream.flush()

    def when(self) -> str:
        if self.steps:
            return f"at step {self.steps:,} of run {self.runs:,}"
        return f"at the start of run {self.runs:,}" if self.runs else "while it was being loaded"

    def fail(self, fault: Fault) -> NoReturn:
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGPROF, signal.SIGALRM})
        self.flush()
        report = [fault.kind, fault.message[:1000], [line[:300] for line in fault.lines]]
        with suppress(OSError):
            _reply(self.replies, {"fault": report})
        os._exit(1)

    def time_is_up(self, number: int, frame: FrameType | None) -> NoReturn:
        """Report from the handler itself: an exception could be caught by the student's loop."""
        fault = out_of_cpu(self.limits) if number == signal.SIGPROF else out_of_wall(self.limits)
        lines = diagnosis.own_lines(extract_stack(frame), self.folder)
        self.fail(fault._replace(lines=lines))

    def confine(self) -> None:
        limits = self.limits
        for number, timer, seconds in (
            (signal.SIGPROF, signal.ITIMER_PROF, limits.cpu_seconds),
            (signal.SIGALRM, signal.ITIMER_REAL, limits.wall_seconds),
        ):
            signal.signal(number, self.time_is_up)
            signal.setitimer(timer, seconds)
        cpu = math.ceil(time.process_time() + limits.cpu_seconds) + 1  # for loops in C code
        _lower(resource.RLIMIT_CPU, cpu, cpu + 1)
        _lower(resource.RLIMIT_CORE, 0, 0)
        _lower(resource.RLIMIT_FSIZE, MAX_FILE_BYTES, MAX_FILE_BYTES)
        if sys.platform == "linux":  # unlike RLIMIT_AS, this leaves out libraries' mapped code
            _lower(resource.RLIMIT_DATA, limits.memory_mb * MB, limits.memory_mb * MB)


def seed_globals(seed: int) -> None:
    """Seed the global generators, so that an agent that draws from them gets a fixed mark."""
    random.seed(seed)
    np.random.seed(seed % 2**32)


def _lower(limit: int, soft: int, hard: int) -> None:
    most = resource.getrlimit(limit)[1]
    most = hard if most == resource.RLIM_INFINITY else most
    resource.setrlimit(limit, (min(soft, most), min(hard, most)))


def _reply(descriptor: int, answer: Any) -> None:
    line = b"%d\n" % answer if type(answer) is int else f"{json.dumps(answer)}\n".encode()
    while line:
        line = line[os.write(descriptor, line) :]


def main() -> None:
    incoming, replies = int(sys.argv.pop(1)), int(sys.argv.pop(1))
    for descriptor in (incoming, replies):
        os.set_inheritable(descriptor, False)
    with open(incoming, "rb") as requests:
        host = Host(replies, *pickle.load(requests))
        host.confine()
        try:
            while requests.peek(1):
                for method, *arguments in pickle.load(requests):
                    answer = getattr(host, method)(*arguments)
                _reply(replies, answer)
        except BaseException as error:
            del host.reserve
            host.fail(diagnosis.explain(error, host.when(), host.folder, host.limits))


if __name__ == "__main__":
    main()
