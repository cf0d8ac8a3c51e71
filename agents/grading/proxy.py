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


class ManyProxy:
    """A step of many runs costs one round trip. A lone run is played as `proxy` would play it."""

    def __init__(self, proxy: Proxy) -> None:
        self.proxy, self._runs = proxy, 0

    def reset_many(self, problem: Problem, runs: int, rng: Generator) -> None:
        self.close()
        self._runs, self._n_arms, self._updates = runs, problem.n_arms, list[Any]()
        if runs == 1:
            self.proxy.reset(problem)
        else:
            self.proxy.tell("open_lanes", problem, [self.proxy.next_seeds() for _ in range(runs)])

    def act_many(self, observations: Floats) -> Ints:
        if self._runs == 1:
            return np.array([self.proxy.act(observations[0])])
        updates, self._updates = self._updates, []
        arms = self.proxy.ask("step_lanes", updates, observations.tobytes())
        return _numbers(arms, self._runs, self._n_arms - 1)

    def update_many(self, arms: Ints, rewards: Floats, pulls: Ints) -> None:
        if self._runs == 1:
            self.proxy.update(arms.item(), rewards.item(), pulls.item())
        else:
            self._updates.append((arms.tolist(), rewards.tolist(), pulls.tolist()))

    def close(self) -> None:
        """End the runs in play."""
        if self._runs > 1:
            self.proxy.tell("close_lanes", self._updates)
        elif self._runs:
            self.proxy.finish()
        self._runs = 0


def _numbers(answer: Any, count: int, most: int) -> Ints:
    whole = isinstance(answer, list) and len(answer) == count and set(map(type, answer)) == {int}
    if not (whole and 0 <= min(answer) <= max(answer) <= most):
        raise garbled()
    return np.array(answer)
