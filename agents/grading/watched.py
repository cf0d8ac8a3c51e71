"""Watches an agent's random generators, in the student's process.

Where a generator stands must follow from the `rng` of `reset`: the same for the same `rng`, and
not for another. That holds for one which is seeded from `rng`, and for no other.
"""

import random
from collections.abc import Callable, Iterator
from pathlib import Path
from traceback import extract_stack
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from agents.engine.rng_monitor import generators_in, global_generators, move_on, position
from agents.grading.faults import USE_RNG, FaultError, Kind
from agents.grading.loading import own_lines
from bandit_gym import Problem
from bandit_gym.core.arrays import Floats

RUNS = (2, 0, 0, 1)  # one in which late imports happen, one twice, and another
_MOST_MADE = 20  # in one run
_OWN = "a generator of its own"


class _Source(NamedTuple):
    """`lines` and `first` tell where it was made and how it stood then, if that was seen."""

    generator: Any
    name: str
    lines: tuple[str, ...] = ()
    first: str | None = None


class _Use(NamedTuple):
    """A generator that moved in a run, with its positions after `reset` and at the end."""

    source: _Source
    start: str | None
    end: str


class Watched:
    """An agent that plays `RUNS`, and raises a fault at the end of the last if it saw one."""

    def __init__(self, make_agent: Callable[[], Any], folder: Path) -> None:
        self._folder, self._room = folder, _MOST_MADE
        self._made: list[_Source] = []
        self._runs: list[list[_Use]] = []
        _report_new_generators(self._note)
        self._agent = make_agent()
        if hasattr(self._agent, "allocate"):
            self.allocate = self._agent.allocate

    def reset(self, problem: Problem, rng: Generator) -> None:
        self._room, self._pulls_left = _MOST_MADE, problem.horizon
        self._known = self._sources(rng)  # held, so that no new one takes an old one's id
        for each in self._known.values():
            move_on(each.generator)  # so that one which is seeded again is seen to move
        self._before = _positions(self._known)
        self._agent.reset(problem, rng)
        self._rng, self._starts = rng, _positions(self._sources(rng))

    def act(self, observation: Floats) -> Any:
        return self._agent.act(observation)

    def update(self, arm: int, reward: float, pulls: int) -> None:
        self._agent.update(arm, reward, pulls)
        self._pulls_left -= pulls
        if not self._pulls_left:
            self._runs.append(list(self._uses()))
            if len(self._runs) == len(RUNS):
                _judge(*self._runs[1:])

    def _note(self, generator: Any) -> None:
        if self._room:
            self._room -= 1
            lines = own_lines(extract_stack(), self._folder)[-1:]
            self._made.append(_Source(generator, _OWN, lines, position(generator)))

    def _sources(self, given: Generator) -> dict[int, _Source]:
        held = generators_in({"self": self._agent}).items()
        sources = [
            *(_Source(each, f"{_OWN} ({path})") for path, each in held),
            *self._made,
            *(_Source(each, name) for name, each in global_generators().items()),
        ]
        return {id(each.generator): each for each in sources if each.generator is not given}

    def _uses(self) -> Iterator[_Use]:
        for key, source in self._sources(self._rng).items():
            if (end := position(source.generator)) != self._before.get(key, source.first):
                yield _Use(source, self._starts.get(key, source.first), end)


def _positions(sources: dict[int, _Source]) -> dict[int, str]:
    return {key: position(each.generator) for key, each in sources.items()}


def _judge(first: list[_Use], again: list[_Use], other: list[_Use]) -> None:
    for use in again:
        if _is_among(use, other):
            raise _fault(use.source, "is seeded alike in every run, whatever rng it is given")
        if not _is_among(use, first):
            raise _fault(use.source, "does not start from the rng it is given")


def _is_among(use: _Use, run: list[_Use]) -> bool:
    return any(use.end == each.end or (use.start and use.start == each.start) for each in run)


def _fault(source: _Source, seen: str) -> FaultError:
    message = f"Your agent uses {source.name}, which {seen}. {USE_RNG}"
    return FaultError(Kind.RANDOMNESS, message, source.lines)


def _report_new_generators(note: Callable[[Any], None]) -> None:
    """The agent need not hold a generator: it may make one, draw from it and let it go."""
    numpy: Any = np.random
    python: Any = random.Random
    default_rng, legacy, seed = numpy.default_rng, numpy.RandomState, python.seed

    def noted_default_rng(*arguments: Any, **keywords: Any) -> Any:
        note(generator := default_rng(*arguments, **keywords))
        return generator

    def noted_seed(self: Any, *arguments: Any, **keywords: Any) -> None:
        seed(self, *arguments, **keywords)
        note(self)

    class AnyLegacy(type):
        def __instancecheck__(cls, thing: Any) -> bool:
            return isinstance(thing, legacy)

    class NotedLegacy(np.random.RandomState, metaclass=AnyLegacy):
        def __init__(self, *arguments: Any, **keywords: Any) -> None:
            super().__init__(*arguments, **keywords)
            note(self)

    numpy.default_rng, numpy.RandomState, python.seed = noted_default_rng, NotedLegacy, noted_seed
