"""A `ManyAgent` in the places that play one run: watching, advice, checking and grading."""

from typing import Any

import numpy as np
from numpy.random import Generator

from agents.policies.base import STEPPING, STEPPING_MANY, lacks, needs_a_split
from bandit_gym import Problem
from bandit_gym.core.types import Floats


class OneOfMany:
    """Its methods are the instance's own, so it does not pass for one of our agents."""

    def __init__(self, agent: Any) -> None:
        self.agent, self.reset, self.act, self.update = agent, self._reset, self._act, self._update
        if callable(getattr(agent, "allocate_many", None)):
            self.allocate = self._allocate

    def _reset(self, problem: Problem, rng: Generator) -> None:
        self.agent.reset_many(problem, 1, rng)

    def _act(self, observation: Floats) -> Any:
        if not hasattr(self.agent, "act_many"):
            raise needs_a_split(self.agent)
        return np.asarray(self.agent.act_many(np.asarray(observation)[None])).squeeze()

    def _allocate(self, observation: Floats, pulls: int) -> Any:
        return np.asarray(self.agent.allocate_many(np.asarray(observation)[None], pulls)).squeeze()

    def _update(self, arm: int, reward: float, pulls: int) -> None:
        self.agent.update_many(np.array([arm]), np.array([reward]), np.array([pulls]))


def for_one_run(agent: Any) -> Any:
    in_step = not lacks(agent, STEPPING_MANY) and lacks(agent, STEPPING)
    return OneOfMany(agent) if in_step else agent
