"""What evaluation asks of an RL model: to play many runs at once."""

from typing import Any, Protocol

from numpy.random import Generator

from bandit_gym import Problem
from bandit_gym.core.types import Floats, Ints


class Player(Protocol):
    """One set of simultaneous runs. Every array has one row per run."""

    def act(self, observations: Any) -> Ints: ...

    def update(self, arms: Ints, rewards: Floats, pulls: Ints) -> None: ...


class Model:
    def _player(self, problem: Problem, runs: int, rng: Generator) -> Player:
        raise NotImplementedError
