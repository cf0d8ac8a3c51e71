"""Simultaneous runs of a brain that chooses at every step."""

import dataclasses
from typing import Any

import numpy as np
from numpy.random import Generator

from agents.rl.brain import Brain, best_arms
from agents.rl.features import extractor
from agents.rl.networks import NETWORKS, values_per_run
from bandit_gym import Problem
from bandit_gym.core.pieces import pieces
from bandit_gym.core.tally import Tally
from bandit_gym.core.types import Floats, Ints


class Runs:
    """It keeps its own tally, so it needs no observation.

    Attributes:
        scores: Those of the first runs, at the last choice.
        spare: Runs that it leaves unplayed. It skips their random numbers, so that the others get
            those that they would get in a whole block.
    """

    spare = 0

    def __init__(self, brain: Brain) -> None:
        self.brain = brain

    def reset_many(self, problem: Problem, runs: int, rng: Generator) -> None:
        brain = self.brain
        if problem.prior is None and brain.trained_on.get("prior"):
            problem = dataclasses.replace(problem, prior=brain.trained_on["prior"])
        self.problem, self.rng = problem, rng
        self.extract = extractor(brain.features, flat=not NETWORKS[brain.network].per_arm)
        self.rows = np.arange(runs)
        self.tally = Tally(problem.n_arms, problem.horizon, runs)
        self.last: tuple[Ints, Floats] = (np.zeros(runs, dtype=np.int64), np.zeros(runs))
        self.pieces = pieces(runs, values_per_run(brain.weights, problem.n_arms))
        self.memory = self.next_memory = (None,) * len(self.pieces)
        self.scores: Any = np.full((1, problem.n_arms), np.nan)

    def act_many(self, observations: Any) -> Ints:
        arms, self.next_memory = zip(*map(self._choose, self.pieces, self.memory), strict=True)
        if self.spare:
            stream: Any = self.rng.bit_generator
            stream.advance(self.spare * self.problem.n_arms)
        return np.concatenate(arms)

    def _choose(self, runs: slice, memory: Any) -> tuple[Ints, Any]:
        (arms, rewards), forward = self.last, NETWORKS[self.brain.network].forward
        seen = self.tally.observation_of(runs), arms[runs], rewards[runs]
        scores, memory = forward(self.brain.weights, self.extract(self.problem, *seen), memory)
        if runs.start == 0:
            self.scores = scores
        return best_arms(scores, self.rng.random(scores.shape)), memory

    def update_many(self, arms: Ints, rewards: Floats, pulls: Ints) -> None:
        self.tally.spend(pulls)
        self.tally.add(arms, rewards, pulls, self.rows)
        self.last, self.memory = (arms, rewards / np.maximum(pulls, 1)), self.next_memory
