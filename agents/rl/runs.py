"""Simultaneous runs of a brain that chooses at every step."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from agents.rl.brain import Brain, best_arms, shares_of, untied
from agents.rl.features import FEATURES
from agents.rl.networks import NETWORKS, values_per_run
from agents.rl.reward_scales import facts_of, leaders
from agents.rl.sight import Known, Sight
from agents.rl.turns import in_turn, shares_in_turn
from bandit_gym import Problem
from bandit_gym.core.pieces import pieces
from bandit_gym.core.splitting import largest_remainder
from bandit_gym.core.tally import Tally
from bandit_gym.core.types import Floats, Ints


class Runs:
    """It keeps its own tally, so it needs no observation.

    An update ends a step. Under a delay updates come late, so there each choice ends one.

    Attributes:
        scores: Those of the first runs, at the last choice.
        spare: Runs that it leaves unplayed. It skips their random numbers, so that the others get
            those that they would get in a whole block.
    """

    spare = 0

    def __init__(self, brain: Brain) -> None:
        self.brain = brain

    def reset_many(self, problem: Problem, runs: int, rng: Generator) -> None:
        brain, network = self.brain, NETWORKS[self.brain.network]
        needs_prior = brain.trained_on.get("prior") and brain.features[0] in FEATURES
        self.problem, self.rng = problem, rng
        if problem.prior is None and needs_prior:
            problem = dataclasses.replace(problem, prior=brain.trained_on["prior"])
        self.sight = Sight(brain.features, problem, flat=not network.per_arm)
        self.rows, self.pulls_before = np.arange(runs), np.cumsum([0, *problem.batch_sizes])
        self.tally = Tally(problem.n_arms, problem.horizon, runs)
        self.chosen = np.zeros((runs, problem.n_arms), np.int64) if problem.delay else None
        self.last: tuple[Ints, Floats] = (np.full(runs, -1), np.zeros(runs))
        self.pieces = pieces(runs, values_per_run(brain.weights, problem.n_arms))
        self.memory = self.next_memory = (None,) * len(self.pieces)
        self.scores: Any = np.full((1, problem.n_arms), np.nan)

    def act_many(self, observations: Any) -> Ints:
        batch = self._next_batch()
        arms = self._choose(batch, best_arms)
        if self.spare:
            stream: Any = self.rng.bit_generator
            stream.advance(self.spare * self.problem.n_arms)
        if self.chosen is not None:
            arms = in_turn(arms, self.chosen, self.tally.pulls)
            self.chosen[self.rows, arms] += batch
            self._end_step(batch)
        return arms

    def update_many(self, arms: Ints, rewards: Floats, pulls: Ints) -> None:
        self.tally.add(arms, rewards, pulls, self.rows)
        self.last = arms, rewards / np.maximum(pulls, 1)
        if self.chosen is None:
            self._end_step(pulls)

    def _next_batch(self) -> Ints:
        before, spent = self.pulls_before, self.problem.horizon - self.tally.left
        step = np.minimum(before.searchsorted(spent, "right"), len(before) - 1)
        batch: Ints = before[step] - before[step - 1]
        return batch

    def _choose(self, batch: Ints, choice: Callable[[Any, Floats], NDArray[Any]]) -> NDArray[Any]:
        """Return the `choice` that each run makes of its scores and its luck."""
        known, found, memories = Known(self.tally, self.chosen, self.last, batch), [], []
        forward = NETWORKS[self.brain.network].forward
        for runs, before in zip(self.pieces, self.memory, strict=True):
            scores, memory = forward(self.brain.weights, self.sight.features(known, runs), before)
            if runs.start == 0:
                self.scores = scores
            found.append(choice(scores, self.rng.random(scores.shape)))
            memories.append(memory)
        self.next_memory = tuple(memories)
        return np.concatenate(found)

    def _end_step(self, pulls: Ints) -> None:
        self.tally.spend(pulls)
        self.memory = self.next_memory


class SplitRuns(Runs):
    """The scores are the logs of a batch's shares. Where it can't be split, the highest plays."""

    def allocate_many(self, observations: Any, pulls: int) -> Ints:
        batch = np.full(len(self.rows), pulls)
        shares = self._choose(batch, lambda scores, luck: shares_of(untied(scores, luck)))
        if self.chosen is None:
            return largest_remainder(shares, pulls, self.rng)
        shares = shares_in_turn(shares, batch, self.chosen, self.tally.pulls)
        split = largest_remainder(shares, pulls, self.rng)
        self.chosen += split
        self._end_step(batch)
        return split

    def recommend(self) -> Ints:
        luck = self.rng.random(self.tally.pulls.shape)
        return leaders(facts_of(self.problem), self.tally.pulls, self.tally.totals, luck)
