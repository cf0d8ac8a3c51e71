"""Has the operating system hold the student's process to its limits."""

import math
import resource
import signal
import sys
import time
from collections.abc import Callable
from types import FrameType

from agents.grading.faults import MB, Limits

MAX_FILE_BYTES = 256 * MB
_TIMERS = {signal.SIGPROF: signal.ITIMER_PROF, signal.SIGALRM: signal.ITIMER_REAL}
_REPEAT_SECONDS = 0.25  # for code that catches what the handler raises


def limit_resources(limits: Limits) -> None:
    _set_limit(resource.RLIMIT_CORE, 0)
    _set_limit(resource.RLIMIT_FSIZE, MAX_FILE_BYTES)
    if sys.platform == "linux":  # unlike RLIMIT_AS, this leaves out libraries' mapped code
        _set_limit(resource.RLIMIT_DATA, limits.memory_mb * MB)


def limit_time(
    cpu_seconds: float, wall_seconds: float, handler: Callable[[int, FrameType | None], None]
) -> None:
    """Call the handler once either time has passed. Soon after, the system ends the process.

    The latter stops a loop in compiled code, during which Python calls no handler.
    """
    for (number, timer), seconds in zip(_TIMERS.items(), (cpu_seconds, wall_seconds), strict=True):
        signal.signal(number, handler)
        signal.setitimer(timer, seconds, _REPEAT_SECONDS)
    _set_limit(resource.RLIMIT_CPU, math.ceil(time.process_time() + cpu_seconds) + 1)


def stop_timers() -> None:
    for number, timer in _TIMERS.items():
        signal.signal(number, signal.SIG_IGN)
        signal.setitimer(timer, 0)


def _set_limit(limit: int, value: int) -> None:
    most = resource.getrlimit(limit)[1]
    resource.setrlimit(limit, (value if most == resource.RLIM_INFINITY else min(value, most), most))
