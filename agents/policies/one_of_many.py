"""A `ManyAgent` in the places that play one run: watching, advice, checking and grading."""

from typing import Any

import numpy as np
from numpy.random import Generator

from agents.policies.base import Agent, ManyAgent
from bandit_gym import Problem
from bandit_gym.core.types import Floats


class OneOfMany:
    """Its methods are the instance's own, so it does not pass for one of our agents."""

    def __init__(self, agent: ManyAgent) -> None:
        self.agent, self.reset, self.act, self.update = agent, self._reset, self._act, self._update

    def _reset(self, problem: Problem, rng: Generator) -> None:
        self.agent.reset_many(problem, 1, rng)

    def _act(self, observation: Floats) -> Any:
        return np.asarray(self.agent.act_many(observation[None])).squeeze()

    def _update(self, arm: int, reward: float, pulls: int) -> None:
        self.agent.update_many(np.array([arm]), np.array([reward]), np.array([pulls]))


def for_one_run(agent: Any) -> Any:
    return (
        OneOfMany(agent) if isinstance(agent, ManyAgent) and not isinstance(agent, Agent) else agent
    )
