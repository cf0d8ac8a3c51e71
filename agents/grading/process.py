"""Runs a student's agent in a process of its own, and trusts none of that process's replies."""

import hashlib
import json
import os
import pickle
import select
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from agents.grading.faults import (
    MB,
    FaultError,
    Kind,
    Limits,
    out_of_cpu,
    out_of_wall,
    printable,
)
from agents.grading.loading import AgentRequest
from bandit_gym import Problem
from bandit_gym.core.arrays import Floats, Ints

KEPT_OUTPUT = 2000  # bytes
_CHUNK = 2**16
_LONGEST_REPLY = 2**18  # room for a split among the most arms
_GRACE = 10  # seconds to start, and for the process to report the wall limit with its line
_INHERITED = ("PATH", "HOME", "LANG", "LD_LIBRARY_PATH", "TMPDIR", "BANDIT_GYM_CACHE")
_THREADS = ("OMP", "OPENBLAS", "MKL", "NUMBA")

Call = tuple[str, tuple[Any, ...]]  # a method of `AgentHost`, and its arguments


def _corrupt_reply() -> FaultError:
    return FaultError(Kind.CRASH, "Your code wrote to the pipe that carries the agent's moves.")


def _environment() -> dict[str, str]:
    roots = [str(Path(__file__).parents[2]), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    return {
        **{name: os.environ[name] for name in _INHERITED if name in os.environ},
        **{f"{library}_NUM_THREADS": "1" for library in _THREADS},
        "VECLIB_MAXIMUM_THREADS": "1",
        "PYTHONPATH": os.pathsep.join(os.path.abspath(root) for root in roots if root),
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
        "MPLBACKEND": "Agg",
    }


@contextmanager
def _kill_on_exit(group: int) -> Iterator[None]:
    """Have a shell kill a process group if this process dies, which ends the shell's input.

    A thread in the student's process would not do, since a loop in C code keeps it from running.
    """
    command = ["/bin/sh", "-c", f"read line; kill -s KILL -- -{group}"]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    ) as shell:
        try:
            yield
        finally:
            shell.kill()


class StudentProcess:
    """A student's process. It is a new interpreter, so it holds nothing but what it is sent."""

    def __init__(self, request: AgentRequest, limits: Limits) -> None:
        self.limits = limits
        self._request = request._replace(path=request.path.resolve())
        self._folder = self._request.path.parent
        self._kept = b""
        self._printed = 0

    def __enter__(self) -> Self:
        with ExitStack() as ours, ExitStack() as theirs:
            incoming, self._requests = os.pipe()
            self._replies, outgoing = os.pipe()
            self._output, printing = os.pipe()
            for descriptor in (incoming, outgoing, printing):
                theirs.callback(os.close, descriptor)
            for descriptor in (self._requests, self._replies, self._output):
                ours.callback(os.close, descriptor)
                os.set_blocking(descriptor, False)
            module = "agents.grading.child"
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-m", module, str(incoming), str(outgoing)],
                stdin=subprocess.DEVNULL,
                stdout=printing,
                stderr=printing,
                pass_fds=(incoming, outgoing),
                cwd=self._folder,
                env=_environment(),
                start_new_session=True,
            )
            ours.callback(self._kill)
            ours.enter_context(_kill_on_exit(self._child.pid))
            self._deadline = time.monotonic() + self.limits.wall_seconds + _GRACE
            self._poll = select.poll()
            self._poll.register(self._replies, select.POLLIN)
            self._poll.register(self._output, select.POLLIN)
            self._send((self._request, self.limits))
            self._cleanup = ours.pop_all()
        return self

    def __exit__(self, *details: object) -> None:
        self._cleanup.close()

    @property
    def output(self) -> str:
        """The start of what the process printed."""
        text = self._kept.decode(errors="replace").replace(f"{self._folder}{os.sep}", "")
        lines = [printable(line.expandtabs()) for line in text.splitlines()]
        return "\n".join([*lines, "..."] if self._printed > KEPT_OUTPUT else lines)

    def ask(self, calls: list[Call]) -> Any:
        """Make the calls in one round trip and return the last one's answer."""
        self._send(calls)
        line = b""
        while not line.endswith(b"\n"):
            self._wait(self._replies)
            if not (part := os.read(self._replies, _CHUNK)):
                raise self._ended()
            if len(line := line + part) > _LONGEST_REPLY:
                raise _corrupt_reply()
        try:
            return int(line)
        except ValueError:
            return _answer(line)

    def _send(self, message: object) -> None:
        data = pickle.dumps(message, protocol=5)
        data = len(data).to_bytes(4) + data
        while data:
            try:
                data = data[os.write(self._requests, data) :]
            except BlockingIOError:
                self._poll.register(self._requests, select.POLLOUT)
                self._wait(self._requests)
                self._poll.unregister(self._requests)
            except BrokenPipeError:
                return  # its last reply, or its exit status, says why

    def _wait(self, descriptor: int) -> None:
        """Wait until the descriptor is ready, and meanwhile collect what the process prints."""
        while time.monotonic() < self._deadline:
            events = dict(self._poll.poll(500))
            if self._output in events:
                self._drain()
            if descriptor in events:
                return
            if not events and self._child.poll() is not None and not self._poll.poll(0):
                raise self._ended()  # a process that it forked is keeping the pipes open
        raise FaultError(*out_of_wall(self.limits))

    def _drain(self) -> None:
        if not (part := os.read(self._output, _CHUNK)):
            self._poll.unregister(self._output)
        self._kept += part[: KEPT_OUTPUT - len(self._kept)]
        self._printed += len(part)
        if self._printed > self.limits.output_mb * MB:
            raise FaultError(
                Kind.OUTPUT,
                f"Your code printed more than {self.limits.output_mb:,} MB. Look for a print "
                "in a loop that never ends, and take out those that run at every step.",
            )

    def _ended(self) -> FaultError:
        """Return the fault of a process that has stopped without reporting one."""
        try:
            status = self._child.wait(_GRACE)
        except subprocess.TimeoutExpired:
            return FaultError(Kind.CRASH, "Your code closed the pipe that carries its moves.")
        if status == -signal.SIGXCPU:
            return FaultError(*out_of_cpu(self.limits))
        if status >= 0:
            return FaultError(Kind.EXIT, f"Your code ended its process, with status {status}.")
        return FaultError(
            Kind.CRASH,
            f"The system stopped your agent's process ({signal.strsignal(-status)}). The usual "
            "causes are too much memory and a fault in compiled code.",
        )

    def _kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):  # macOS, if only a zombie is left
            os.killpg(self._child.pid, signal.SIGKILL)
        self._child.wait()


def _answer(replies: bytes) -> Any:
    """Return a reply's answer, or raise its fault. A time limit may follow an answer."""
    try:
        *earlier, last = replies.splitlines()
        if not isinstance(answer := json.loads(last), dict) and not earlier:
            return answer
        kind, message, lines = answer["fault"]
        raise FaultError(
            Kind(kind), printable(str(message)), tuple(printable(str(each)) for each in lines)
        )
    except (ValueError, TypeError, KeyError, RecursionError):
        raise _corrupt_reply() from None


class AgentProxy:
    """An agent that passes each call on to the student's, in the other process.

    A call that needs no answer waits for the next one that does, so a step costs one round trip.
    The student's generators are seeded with hashes of the seed and of `run`, the next run's number.
    """

    def __init__(self, process: StudentProcess, seed: int, *, monitored: bool = False) -> None:
        self.run = 0
        self._process = process
        self._seed = seed
        use = "other globals" if monitored else "new globals"  # so that a draw in __init__ shows
        self._calls: list[Call] = [("load", (self._hashed_seed(use), monitored))]

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Have the student's agent copied wherever the engine copies an agent."""
        self.renew()
        return self

    def renew(self) -> None:
        """Replace the student's agent with a fresh copy."""
        self._calls.append(("renew", (self._hashed_seed("copy"),)))

    def reset(self, problem: Problem, rng: Generator | None = None) -> None:
        """Start a run. `rng` is not sent, since it would give away the seed and so the means."""
        seeds = map(self._hashed_seed, ("agent", "globals"))
        self._calls.append(("reset", (problem, *seeds)))
        self.run += 1
        self._n_arms = problem.n_arms

    def act(self, observation: Floats) -> int:
        arm = self.ask("act", bytearray(observation.data))
        if type(arm) is not int or not 0 <= arm < self._n_arms:
            raise _corrupt_reply()
        return arm

    def allocate(self, observation: Floats, pulls: int) -> Ints:
        split = self.ask("allocate", bytearray(observation.data), pulls)
        whole = isinstance(split, list) and set(map(type, split)) == {int}
        if not (whole and len(split) == self._n_arms and min(split) >= 0 and sum(split) == pulls):
            raise _corrupt_reply()
        return np.array(split)

    def update(self, arm: int, reward: float, pulls: int) -> None:
        self._calls.append(("update", (arm, reward, pulls)))

    def ask_for_texts(self, method: str, *arguments: Any) -> list[str]:
        """Return an answer that is a list of texts, cut short and made safe to show."""
        if not isinstance(texts := self.ask(method, *arguments), list):
            raise _corrupt_reply()
        return [printable(str(text))[:300] for text in texts[:10]]

    def describe(self) -> list[str]:
        """Return which agent has played, and then the built-in ones that it used."""
        if not (names := self.ask_for_texts("describe")):
            raise _corrupt_reply()
        return names

    def finish(self) -> None:
        """Deliver the last update, and collect what is still to be printed."""
        self.ask("finish_run")

    def ask(self, method: str, *arguments: Any) -> Any:
        """Make the waiting calls and then this one, and return its answer."""
        calls = self._calls
        self._calls = []
        calls.append((method, arguments))
        return self._process.ask(calls)

    def _hashed_seed(self, use: str) -> int:
        text = f"bandit-gym {use} {self._seed} {self.run}"
        return int.from_bytes(hashlib.sha256(text.encode()).digest())
