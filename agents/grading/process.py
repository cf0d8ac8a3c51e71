"""Runs a student's agent in a process of its own, and trusts none of that process's replies."""

import json
import os
import pickle
import select
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from agents.grading.faults import MB, Fault, FaultError, Kind, Limits, printable
from agents.grading.request import AgentRequest

KEPT_OUTPUT = 2000  # bytes
IN_STUDENT_PROCESS = "BANDIT_GYM_STUDENT_PROCESS"  # an environment variable
_CHUNK = 2**16
_LONGEST_REPLY = 2**18  # room for a split among the most arms
_GRACE = 10  # seconds to start, and for the process to report a time limit with its line
_INHERITED = ("PATH", "HOME", "LANG", "LD_LIBRARY_PATH", "TMPDIR", "BANDIT_GYM_CACHE")
_THREADS = ("OMP", "OPENBLAS", "MKL", "NUMBA")

Call = tuple[str, tuple[Any, ...]]  # a method of `AgentHost`, and its arguments


def corrupt_reply() -> FaultError:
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
        IN_STUDENT_PROCESS: "1",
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


def _copy_of(request: AgentRequest, parent: Path) -> AgentRequest:
    """Copy the submission and the teacher's files into `parent`. Return the copy's request."""
    copy = request._replace(folder=parent / "submission")
    shutil.copytree(request.folder, copy.folder, symlinks=True)
    for source in request.provided:
        target = copy.path.with_name(source.name)
        if target.is_dir() and not target.is_symlink():
            shutil.rmtree(target)
        else:
            target.unlink(missing_ok=True)
        (shutil.copytree if source.is_dir() else shutil.copyfile)(source, target)
    return copy


class StudentProcess:
    """A student's process. It is a new interpreter, so it holds nothing but what it is sent."""

    def __init__(self, request: AgentRequest, limits: Limits) -> None:
        self.limits = limits
        self._request = request

    def __enter__(self) -> Self:
        self._kept = b""
        self._printed = 0
        with ExitStack() as ours, ExitStack() as theirs:
            temporary = ours.enter_context(TemporaryDirectory(ignore_cleanup_errors=True))
            request = _copy_of(self._request, Path(temporary).resolve())
            self._folder = request.folder
            incoming, self._requests = os.pipe()
            self._replies, outgoing = os.pipe()
            self._output, printing = os.pipe()
            for descriptor in (incoming, outgoing, printing):
                theirs.callback(os.close, descriptor)
            for descriptor in (self._requests, self._replies, self._output):
                ours.callback(os.close, descriptor)
                os.set_blocking(descriptor, False)
            module = "agents.grading.worker.host"
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-m", module, str(incoming), str(outgoing)],
                stdin=subprocess.DEVNULL,
                stdout=printing,
                stderr=printing,
                pass_fds=(incoming, outgoing),
                cwd=request.path.parent,
                env=_environment(),
                start_new_session=True,
            )
            ours.callback(self._kill)
            ours.enter_context(_kill_on_exit(self._child.pid))
            self.allow(0, Fault(Kind.TIME, "The process did not start."))
            self._poll = select.poll()
            self._poll.register(self._replies, select.POLLIN)
            self._poll.register(self._output, select.POLLIN)
            self._send((request, self.limits))
            self._cleanup = ours.pop_all()
        return self

    def __exit__(self, *details: object) -> None:
        self._cleanup.close()

    def restart(self) -> None:
        """Replace the process with a new one, in a new copy of the submission."""
        self.__exit__()
        self.__enter__()

    def allow(self, seconds: float, too_slow: Fault, *, on_the_clock: Fault | None = None) -> None:
        """Set the deadline for the next calls, and the faults for a process that runs out of time.

        The process reports its own time limits, unless it is stuck in compiled code.
        """
        self._deadline = time.monotonic() + seconds + _GRACE
        self._out_of_cpu = too_slow
        self._out_of_wall = on_the_clock or too_slow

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
                raise corrupt_reply()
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
        raise FaultError(*self._out_of_wall)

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
            return FaultError(*self._out_of_cpu)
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
        raise FaultError(*fault_in(answer["fault"]))
    except (ValueError, TypeError, KeyError, RecursionError):
        raise corrupt_reply() from None


def fault_in(report: Any) -> Fault:
    """Return a fault that the process has sent, made safe to show."""
    try:
        kind, message, lines = report
        return Fault(Kind(kind), _text(message), tuple(map(_text, lines[:10])))
    except (ValueError, TypeError, KeyError):
        raise corrupt_reply() from None


def _text(sent: Any) -> str:
    return printable(str(sent)[:1000])
