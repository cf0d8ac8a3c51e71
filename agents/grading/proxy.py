"""Agents that stand in for one in another process."""

import hashlib
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from agents.grading.faults import printable
from agents.grading.process import Process, garbled
from bandit_gym import Problem
from bandit_gym.core.arrays import Floats, Ints


def hashed_seed(seed: int, run: int, use: str) -> int:
    return int.from_bytes(hashlib.sha256(f"bandit-gym {use} {seed} {run}".encode()).digest())


class Proxy:
    """Calls wait for the next one that needs an answer, so a step costs one round trip.

    `run` numbers the next run. `ambient` names the seeds of the process's global generators.
    """

    def __init__(self, process: Process, seed: int, ambient: str = "globals") -> None:
        self.process, self.seed, self.ambient, self.run = process, seed, ambient, 0
        self._calls: list[tuple[Any, ...]] = []

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def renew(self) -> None:
        """Replace the student's agent with a new one."""
        self.tell("renew", hashed_seed(self.seed, self.run, f"new {self.ambient}"))

    def reset(self, problem: Problem, rng: Generator | None = None) -> None:
        """`rng` stays here: a generator carries the seed that it came from."""
        self.tell("reset", problem, *self.next_seeds())
        self._n_arms = problem.n_arms

    def next_seeds(self) -> list[int]:
        self.run += 1
        return [hashed_seed(self.seed, self.run - 1, use) for use in ("agent", self.ambient)]

    def act(self, observation: Floats) -> int:
        arm = self.ask("act", observation.tobytes())
        if type(arm) is not int or not 0 <= arm < self._n_arms:
            raise garbled()
        return arm

    def allocate(self, observation: Floats, pulls: int) -> Ints:
        split = _numbers(self.ask("allocate", observation.tobytes(), pulls), self._n_arms, pulls)
        if split.sum() != pulls:
            raise garbled()
        return split

    def update(self, arm: int, reward: float, pulls: int) -> None:
        self.tell("update", arm, reward, pulls)

    def describe(self) -> list[str]:
        """Return which agent has played, and then the built-in ones that it used."""
        if not isinstance(names := self.ask("describe"), list) or not names:
            raise garbled()
        return [printable(str(name))[:300] for name in names[:10]]

    def finish(self) -> None:
        """Deliver the last update, and collect what is still to be printed."""
        self.ask("flush")

    def tell(self, *call: Any) -> None:
        self._calls.append(call)

    def ask(self, *call: Any) -> Any:
        calls, self._calls = [*self._calls, call], []
        return self.process.ask(calls)


def _numbers(answer: Any, count: int, most: int) -> Ints:
    whole = isinstance(answer, list) and len(answer) == count and set(map(type, answer)) == {int}
    if not (whole and 0 <= min(answer) <= max(answer) <= most):
        raise garbled()
    return np.array(answer)
