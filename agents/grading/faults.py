"""The limits on a student's process, and what can go wrong in it."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

MB = 2**20
LOAD_SECONDS = 20


class Limits(NamedTuple):
    """What a student's process may use. `load_seconds` is for a script, or for each cell."""

    cpu_seconds: float
    wall_seconds: float
    memory_mb: int
    output_mb: int
    load_seconds: float

    @classmethod
    def of(
        cls,
        cpu_seconds: float,
        wall_seconds: float | None = None,
        memory_mb: int = 1024,
        output_mb: int = 50,
        load_seconds: float = LOAD_SECONDS,
    ) -> "Limits":
        """Return limits with defaults. The wall limit is wide, so a busy machine fails nobody."""
        wall_seconds = wall_seconds or 10 * cpu_seconds + 30
        return cls(cpu_seconds, wall_seconds, memory_mb, output_mb, load_seconds)

    @property
    def load_wall_seconds(self) -> float:
        return 4 * self.load_seconds


class Kind(StrEnum):
    """The kinds of fault, by the words that a gradebook and a kept grade hold."""

    NO_AGENT = "no agent"
    SYNTAX = "syntax error"
    METHOD = "missing method"
    SIGNATURE = "wrong signature"
    UNSUITABLE = "unsuitable"
    CRASH = "crash"
    ARM = "invalid arm"
    SPLIT = "invalid split"
    EXIT = "early exit"
    TIME = "time limit"
    MEMORY = "memory limit"
    OUTPUT = "output limit"
    STATE = "state survives reset"
    RANDOMNESS = "randomness ignores the seed"
    UNTRIED = "arm never tried"
    BATCHES = "batches ignored"
    WORSE_THAN_RANDOM = "worse than random"
    BUILT_IN = "built-in agent"
    FAILED_CELL = "cell failed"
    SLOW_CELL = "cell stopped"
    UNPLAYED = "not played"
    REPLACED = "provided file replaced"
    UNCLEAR_AGENT = "unclear agent"
    UNCLEAR_STUDENT = "unclear student"


UNCLEAR = (Kind.UNCLEAR_STUDENT, Kind.UNCLEAR_AGENT)  # the teacher must look at these
REMARKS = (Kind.BUILT_IN, Kind.UNPLAYED, Kind.REPLACED)  # worth knowing, but no mistakes


class Fault(NamedTuple):
    """What is wrong, in a student's words. `lines` are places in their code, innermost last."""

    kind: Kind
    message: str
    lines: tuple[str, ...] = ()


class FaultError(Exception):
    def __init__(self, kind: Kind, message: str, lines: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.fault = Fault(kind, message, lines)


def out_of_cpu(limits: Limits) -> Fault:
    return Fault(
        Kind.TIME,
        f"Your agent used up its {limits.cpu_seconds:g} s of processor time. Look for a loop "
        "that never ends, or for work that grows with every step.",
    )


def out_of_wall(limits: Limits) -> Fault:
    return Fault(
        Kind.TIME,
        f"Your agent had not finished after {limits.wall_seconds:g} s on the clock. Look for "
        "code that sleeps or waits.",
    )


def slow_script(limits: Limits) -> Fault:
    return Fault(
        Kind.TIME,
        f"Your file was still loading after its {limits.load_seconds:g} s, so no agent was played. "
        "Code at the left margin runs whenever the file is imported. Put experiments and plots "
        'under `if __name__ == "__main__":`.',
    )


def slow_cell(place: str, limits: Limits) -> Fault:
    return Fault(
        Kind.SLOW_CELL,
        f"{place.capitalize()} was stopped after its {limits.load_seconds:g} s, and the next cell "
        "was run. Keep long experiments in cells of their own, apart from what your agent needs.",
    )


def built_in(names: Sequence[str], *, forbidden: bool) -> Fault:
    seen = f"Your agent plays with Bandit Gym's own {' and '.join(names)}."
    rule = "This assignment does not allow that: write the policy yourself."
    return Fault(Kind.BUILT_IN, f"{seen} {rule if forbidden else 'Your teacher is told so.'}")


def listed(names: Iterable[str]) -> str:
    """Return the first ten names, with commas between them."""
    every = list(names)
    return ", ".join(every[:10]) + ", ..." * (len(every) > 10)


def printable(text: str) -> str:
    r"""Return the text with control characters and lone surrogates written as escapes.

    >>> print(printable("Zoë\n\x1b[2J\udcff"))
    Zoë\n\x1b[2J\udcff
    """
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
