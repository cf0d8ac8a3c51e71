"""Copies of a student's agent that play runs side by side, in the student's process.

They must play as one agent would, run after run. That holds if each copy, once it has played and is
reset for the next run, is what the next copy was when it began; and if nothing that they share
changes meanwhile. Both are checked on pickles, and `OutOfStepError` means that one failed.
"""

import copy
import hashlib
import io
import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any

import cloudpickle
import numpy as np

from agents.engine.abreast_path import OutOfStepError
from agents.engine.rng_monitor import global_generators, position
from bandit_gym import Problem
from bandit_gym.core import checks as check
from bandit_gym.core.arrays import Floats

Seeds = tuple[int, int]  # of a run's rng, and of the global generators
Updates = tuple[list[int], list[float], list[int]]  # each copy's arm, reward and pulls

_NUMPY, _PYTHON = vars(np.random), vars(random)
_NUMPY_DRAWS = [name for name in np.random.__all__ if hasattr(np.random.RandomState, name)]
_PYTHON_DRAWS = [name for name in random.__all__ if hasattr(random.Random, name)]


def seed_globals(seed: int) -> None:
    """So that an agent which draws from the global generators gets the same mark every time."""
    random.seed(seed)
    np.random.seed(seed % 2**32)


class _Globals:
    """The functions of `np.random` and `random`, as they are now or on generators of their own."""

    def __init__(self, numpy: Any = np.random, python: Any = random) -> None:
        self._numpy = {name: getattr(numpy, name) for name in _NUMPY_DRAWS}
        self._python = {name: getattr(python, name) for name in _PYTHON_DRAWS}

    def install(self) -> None:
        _NUMPY.update(self._numpy)
        _PYTHON.update(self._python)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """It leaves out the classes, which the copies share, and notes them."""

    kinds: dict[type, None]

    def persistent_id(self, thing: Any) -> int | None:
        if isinstance(thing, type):
            self.kinds[thing] = None
        return id(thing) if isinstance(thing, type | Problem) else None


class Lanes:
    def __init__(self, agent: Any, problem: Problem, seeds: Sequence[Seeds]) -> None:
        self._problem, self._run_seeds, self._kinds = problem, seeds, dict[type, None]()
        self._real = _Globals()
        self._agents = [agent, *(copy.deepcopy(agent) for _ in seeds[1:])]
        self._globals = [_Globals(np.random.RandomState(), random.Random()) for _ in seeds]
        self._beginnings, self._steps = [], 0
        positions = _positions()
        with self._real_globals_after():
            for lane, each in enumerate(self._agents):
                self._beginnings.append(self._reset(each, lane))
                if lane == 0:
                    self._first_kinds = list(self._kinds)
                    self._shared = cloudpickle.dumps(self._first_kinds), positions
        self._check_shared()

    def step(self, updates: list[Updates], observations: Floats) -> list[int]:
        """Give each copy its updates, and then ask for its arm."""
        rows, n_arms = observations.reshape(len(self._agents), -1), self._problem.n_arms
        with self._real_globals_after():
            arms = [
                check.arm_index(agent.act(row.copy()), n_arms)
                for agent, row in zip(self._updated(updates), rows, strict=True)
            ]
        self._steps += 1
        if self._steps.bit_count() == 1:
            self._check_shared()
        return arms

    def finish(self, updates: list[Updates]) -> Any:
        """Return the copy that played the last run, if no run would have altered the next."""
        quiet = io.StringIO()
        with self._real_globals_after():
            *earlier, last = self._updated(updates)
        self._check_shared()
        with self._real_globals_after(), redirect_stdout(quiet), redirect_stderr(quiet):
            for lane, agent in enumerate(earlier, 1):
                if self._reset(agent, lane) != self._beginnings[lane]:
                    raise OutOfStepError
        return last

    def _updated(self, updates: list[Updates]) -> Iterator[Any]:
        """Yield each copy in turn, with its own global generators in place."""
        for lane, agent in enumerate(self._agents):
            self._globals[lane].install()
            for arms, rewards, pulls in updates:
                if pulls[lane]:
                    agent.update(arms[lane], rewards[lane], pulls[lane])
            yield agent

    def _reset(self, agent: Any, lane: int) -> bytes:
        """Reset it for that lane's run, and return a digest of all that it then holds."""
        seed, ambient = self._run_seeds[lane]
        self._globals[lane].install()
        seed_globals(ambient)
        agent.reset(self._problem, np.random.default_rng(seed))
        pickler = _Pickler(pickled := io.BytesIO())
        pickler.kinds = self._kinds
        pickler.dump(agent)
        return hashlib.sha256(pickled.getvalue()).digest()

    def _check_shared(self) -> None:
        """A user's class is pickled by value, with the globals that its methods name."""
        if (cloudpickle.dumps(self._first_kinds), _positions()) != self._shared:
            raise OutOfStepError

    @contextmanager
    def _real_globals_after(self) -> Iterator[None]:
        try:
            yield
        finally:
            self._real.install()


def _positions() -> list[str]:
    return [position(each) for each in global_generators().values()]
