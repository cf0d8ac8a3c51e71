"""The student's process: `python -m agents.classroom.child REQUESTS REPLIES`, two descriptors.

A request is a pickled list of calls to `Host`. The reply is one line: the last call's integer, or
a fault as JSON, after which the process ends.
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
from contextlib import suppress
from pathlib import Path
from traceback import extract_stack
from types import FrameType
from typing import Any, NoReturn

import numpy as np

from agents.classroom import diagnosis
from agents.classroom.faults import MB, Fault, Limits, out_of_cpu, out_of_wall
from agents.classroom.watched import Watched
from bandit_gym import Problem
from bandit_gym.core import checks as check

MAX_FILE_BYTES = 256 * MB


class Host:
    def __init__(self, replies: int, path: Path, name: str | None, limits: Limits) -> None:
        self.replies, self.path, self.name, self.limits = replies, path, name, limits
        self.kind: type[Any] | None = None
        self.runs = self.steps = 0
        self.reserve = bytearray(8 * MB)  # room to report that memory ran out

    def renew(self, ambient: int) -> None:
        _seed_globals(ambient)
        self.agent = self.new_agent()

    def watch(self) -> None:
        """In place of `renew`, and before the file is loaded."""
        self.agent = Watched(self.new_agent, self.path.parent)

    def new_agent(self) -> Any:
        self.kind = self.kind or diagnosis.load_class(self.path, self.name)
        return diagnosis.make_agent(self.kind)

    def reset(self, problem: Problem, seed: int, ambient: int) -> None:
        self.runs, self.steps, self.n_arms = self.runs + 1, 0, problem.n_arms
        _seed_globals(ambient)
        self.agent.reset(problem, np.random.default_rng(seed))

    def act(self, observation: bytes) -> int:
        self.steps += 1
        action = self.agent.act(np.frombuffer(observation).copy())
        try:
            return check.arm_index(action, self.n_arms)
        except (TypeError, ValueError):
            raise diagnosis.invalid_arm(action, self.n_arms, self.when()) from None

    def update(self, arm: int, reward: float, pulls: int) -> None:
        self.agent.update(arm, reward, pulls)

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
            os.write(self.replies, f"{json.dumps(report)}\n".encode())
        os._exit(1)

    def time_is_up(self, number: int, frame: FrameType | None) -> NoReturn:
        """Report from the handler itself: an exception could be caught by the student's loop."""
        fault = out_of_cpu(self.limits) if number == signal.SIGPROF else out_of_wall(self.limits)
        lines = diagnosis.own_lines(extract_stack(frame), self.path.parent)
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


def _lower(limit: int, soft: int, hard: int) -> None:
    most = resource.getrlimit(limit)[1]
    most = hard if most == resource.RLIM_INFINITY else most
    resource.setrlimit(limit, (min(soft, most), min(hard, most)))


def _seed_globals(seed: int) -> None:
    """So that an agent which draws from the global generators gets the same mark every time."""
    random.seed(seed)
    np.random.seed(seed % 2**32)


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
                os.write(replies, b"%d\n" % (answer or 0))
        except BaseException as error:
            del host.reserve
            host.fail(diagnosis.explain(error, host.when(), host.path.parent, host.limits))


if __name__ == "__main__":
    main()
