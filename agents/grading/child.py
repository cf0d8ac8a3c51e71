"""The student's process: `python -m agents.grading.child REQUESTS REPLIES`, with two descriptors.

A request is its length in four bytes, and then a pickled list of calls to `AgentHost`. The reply is
one line of JSON: the last call's answer, or a fault, after which the process ends.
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
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from traceback import extract_stack
from types import FrameType
from typing import Any, BinaryIO, NoReturn

import numpy as np

from agents.engine.generators import global_generators
from agents.engine.rng_monitor import RngMonitor
from agents.grading import loading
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
from agents.grading.loading import AgentRequest
from agents.policies.base import BUILT_IN, checked_split, splits
from bandit_gym import Problem
from bandit_gym.core import checks as check

MAX_FILE_BYTES = 256 * MB


class AgentHost:
    """Makes the calls that an `AgentProxy` sends, and checks what the student's agent returns."""

    def __init__(self, replies: int, request: AgentRequest, limits: Limits) -> None:
        self.replies = replies
        self.request = request
        self.limits = limits
        self.folder = request.path.parent
        self.built_ins: list[str] = []
        self.first_step = ExitStack()
        self.runs = self.steps = 0
        self.reserve = bytearray(8 * MB)  # room to report that memory ran out

    def load(self, global_seed: int, monitored: bool) -> None:
        self.monitor = RngMonitor() if monitored else None
        _seed_globals(global_seed)
        self.loader = loading.AgentLoader(self.request)

    def renew(self, run_key: int) -> None:
        self.agent = self.loader.fresh_agent(run_key)

    def reset(self, problem: Problem, seed: int, global_seed: int) -> None:
        self.runs += 1
        self.steps = 0
        self.n_arms = problem.n_arms
        self.splitting = splits(self.agent, problem)
        if self.runs == 1:
            loading.check_suits(self.agent, problem)
            self.first_step.enter_context(builtin_detection(self.built_ins))
        _seed_globals(global_seed)
        rng = np.random.default_rng(seed)
        if self.monitor:
            self.monitor.before_reset({"self": self.agent})
        self.agent.reset(problem, rng)
        if self.monitor:
            self.monitor.after_reset(rng)

    def act(self, observation: bytearray) -> int:
        self.steps += 1
        action = self.agent.act(np.frombuffer(observation))
        if self.steps == 1:
            self.first_step.close()
        try:
            return check.arm_index(action, self.n_arms)
        except (TypeError, ValueError):
            raise loading.invalid_arm(action, self.n_arms, self.when()) from None

    def allocate(self, observation: bytearray, pulls: int) -> Any:
        if not self.splitting:
            return (pulls * (np.arange(self.n_arms) == self.act(observation))).tolist()
        self.steps += 1
        split = self.agent.allocate(np.frombuffer(observation), pulls)
        self.first_step.close()
        try:
            return checked_split("allocate", split, (self.n_arms,), pulls).tolist()
        except (TypeError, ValueError) as error:
            raise FaultError(Kind.SPLIT, f"{error}. That was {self.when()}.") from None

    def update(self, arm: int, reward: float, pulls: int) -> None:
        self.agent.update(arm, reward, pulls)

    def describe(self) -> list[str]:
        """Return which agent plays, and then the built-in ones that it has used."""
        if self.built_ins and self.request.forbid_built_ins:
            raise FaultError(*built_in(self.built_ins, forbidden=True))
        return [self.loader.what, *self.built_ins]

    def misused_generator(self, run: int, again: int, other: int) -> list[str]:
        """Return a generator that ignores `rng`, if any: "global" or "own", its name, and how.

        Of the monitored runs, `again` had the same `rng` as `run`, and `other` a different one.
        """
        assert self.monitor
        if names := self.monitor.seeded_alike(run, other):
            how = "is seeded alike in every run, whatever rng it is given"
        elif names := self.monitor.not_from_rng(run, again):
            how = "does not start from the rng it is given"
        else:
            return []
        return ["global" if names[0] in global_generators() else "own", names[0], how]

    def finish_run(self) -> None:
        if self.monitor:
            self.monitor.after_run()
        self.flush()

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
        """Report a time limit. It raises nothing, since the student's code might catch that."""
        fault = out_of_cpu(self.limits) if number == signal.SIGPROF else out_of_wall(self.limits)
        lines = loading.own_lines(extract_stack(frame), self.folder)
        self.fail(fault._replace(lines=lines))

    def apply_limits(self) -> None:
        limits = self.limits
        for number, timer, seconds in (
            (signal.SIGPROF, signal.ITIMER_PROF, limits.cpu_seconds),
            (signal.SIGALRM, signal.ITIMER_REAL, limits.wall_seconds),
        ):
            signal.signal(number, self.time_is_up)
            signal.setitimer(timer, seconds)
        cpu = math.ceil(time.process_time() + limits.cpu_seconds) + 1  # for loops in C code
        _lower_limit(resource.RLIMIT_CPU, cpu, cpu + 1)
        _lower_limit(resource.RLIMIT_CORE, 0, 0)
        _lower_limit(resource.RLIMIT_FSIZE, MAX_FILE_BYTES, MAX_FILE_BYTES)
        if sys.platform == "linux":  # unlike RLIMIT_AS, this leaves out libraries' mapped code
            _lower_limit(resource.RLIMIT_DATA, limits.memory_mb * MB, limits.memory_mb * MB)


@contextmanager
def builtin_detection(names: list[str]) -> Iterator[None]:
    """Add to `names` each built-in agent whose methods run meanwhile, inherited or called.

    This slows every call, so it lasts only from the first reset to the end of the first step.
    """
    kinds = set(BUILT_IN.values())

    def note(frame: FrameType, event: str, _: Any) -> None:
        if event == "call" and frame.f_code.co_argcount:
            owner = frame.f_locals.get(frame.f_code.co_varnames[0])
            for kind in kinds.intersection(type(owner).__mro__):
                if kind.__name__ not in names:
                    names.append(kind.__name__)

    sys.setprofile(note)
    try:
        yield
    finally:
        sys.setprofile(None)


def _seed_globals(seed: int) -> None:
    """Seed the global generators, so that an agent that draws from them gets a fixed mark."""
    random.seed(seed)
    np.random.seed(seed % 2**32)


def _lower_limit(limit: int, soft: int, hard: int) -> None:
    most = resource.getrlimit(limit)[1]
    most = hard if most == resource.RLIM_INFINITY else most
    resource.setrlimit(limit, (min(soft, most), min(hard, most)))


def _messages(requests: BinaryIO) -> Iterator[Any]:
    while length := requests.read(4):
        yield pickle.loads(requests.read(int.from_bytes(length)))


def _reply(descriptor: int, answer: Any) -> None:
    line = b"%d\n" % answer if type(answer) is int else f"{json.dumps(answer)}\n".encode()
    while line:
        line = line[os.write(descriptor, line) :]


def main() -> None:
    incoming = int(sys.argv.pop(1))
    replies = int(sys.argv.pop(1))
    for descriptor in (incoming, replies):
        os.set_inheritable(descriptor, False)
    with open(incoming, "rb") as requests:
        messages = _messages(requests)
        host = AgentHost(replies, *next(messages))
        host.apply_limits()
        try:
            for calls in messages:
                for method, arguments in calls:
                    answer = getattr(host, method)(*arguments)
                _reply(replies, answer)
        except BaseException as error:
            del host.reserve
            host.fail(loading.explain(error, host.when(), host.folder, host.limits))


if __name__ == "__main__":
    main()
