"""Times two pieces of work in alternation, so that a drift in the machine's speed hits both."""

import statistics
import subprocess
import sys
import time
from typing import NamedTuple

PAIRS = 21
_PRINT_PEAK = """
status = open("/proc/self/status").read()  # ru_maxrss would count the parent's peak too
print(int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6)
"""


class Row(NamedTuple):
    measure: str
    value: float
    at_least: float | None = None
    at_most: float | None = None
    detail: str = ""

    @property
    def met(self):
        return self.value <= self.at_most if self.at_least is None else self.value >= self.at_least


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def rate_ratio(measure, ours, theirs, **target):
    """Return the median ratio of two rates. Each side is (work, how many units it does)."""
    (first, first_units), (second, second_units) = ours, theirs
    first(), second()
    rates = [(first_units / seconds(first), second_units / seconds(second)) for _ in range(PAIRS)]
    detail = " and ".join(f"{statistics.median(side):.3g}/s" for side in zip(*rates, strict=True))
    return Row(measure, statistics.median(a / b for a, b in rates), detail=detail, **target)


def time_ratio(measure, large, small, *, at_most):
    """Return the median of the time of `large` over that of `small`."""
    return rate_ratio(measure, (small, 1), (large, 1), at_most=at_most)


def in_new_process(code, env=None):
    """Run `code` and return the number that it prints."""
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, check=True)
    return float(done.stdout)


def peak_megabytes(code, env=None):
    """Run `code` in a new process, and return its peak resident memory. It needs Linux."""
    return in_new_process(code + _PRINT_PEAK, env)
