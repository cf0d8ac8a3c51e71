"""An agent that stands in for one in another process."""

import hashlib
from typing import Any, Self

from numpy.random import Generator

from agents.classroom.process import Process, garbled
from bandit_gym import Problem
from bandit_gym.core.types import Floats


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
        """Replace the student's agent with a new one of its class."""
        self._calls.append(("renew", hashed_seed(self.seed, self.run, f"new {self.ambient}")))

    def reset(self, problem: Problem, rng: Generator | None = None) -> None:
        """`rng` stays here: a generator carries the seed that it came from."""
        seeds = [hashed_seed(self.seed, self.run, use) for use in ("agent", self.ambient)]
        self._calls.append(("reset", problem, *seeds))
        self._n_arms = problem.n_arms
        self.run += 1

    def act(self, observation: Floats) -> int:
        if not 0 <= (arm := self.ask("act", observation.tobytes())) < self._n_arms:
            raise garbled()
        return arm

    def update(self, arm: int, reward: float, pulls: int) -> None:
        self._calls.append(("update", arm, reward, pulls))

    def finish(self) -> None:
        """Deliver the last update, and collect what is still to be printed."""
        self.ask("flush")

    def ask(self, *call: Any) -> int:
        calls, self._calls = [*self._calls, call], []
        return self.process.ask(calls)
