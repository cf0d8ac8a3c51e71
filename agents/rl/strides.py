"""Play in strides: a chosen arm is kept for a share of the pulls that it has had.

A well-known arm changes little in one step, so a million steps need only a few hundred choices.
"""

from typing import Any

import numpy as np
from numpy.random import Generator

from agents.rl.brain import Brain, best_arms
from agents.rl.general_features import general_by_run
from agents.rl.networks import symmetric, values_per_run
from agents.rl.reward_scales import facts_of
from bandit_gym import Problem
from bandit_gym.core.pieces import in_pieces
from bandit_gym.core.tally import Tally
from bandit_gym.core.types import Floats, Ints


def stride_end(pulls_before: Ints, step: Any, reach: Any) -> Any:
    """Return the step after a stride from `step`: the batches within `reach` pulls, or one."""
    last = pulls_before.searchsorted(pulls_before[step] + np.int64(reach), "right") - 1
    return np.maximum(last, step + 1)


class Strider:
    """A brain with the `general` features, on one problem. Arrays have a row for each run."""

    def __init__(self, brain: Brain, problem: Problem) -> None:
        self.weights, self.stride, self.facts = (
            brain.weights,
            brain.stride or 0.0,
            facts_of(problem),
        )
        self.pulls_before = np.concatenate([[0], np.cumsum(problem.batch_sizes)])

    def scores(self, pulls: Any, totals: Floats, steps: Ints) -> Any:
        """Return each arm's score after `steps` steps."""
        spent = self.pulls_before[steps]
        left, batch = self.facts.horizon - spent, self.pulls_before[steps + 1] - spent
        rows = general_by_run(self.facts, pulls, totals, left, batch)
        return symmetric(self.weights, rows, None)[0]

    def choose(self, pulls: Ints, totals: Floats, steps: Ints, luck: Floats) -> tuple[Ints, Ints]:
        """Return each run's arm, and the step at which it chooses again."""
        arms = in_pieces(
            lambda runs: best_arms(self.scores(pulls[runs], totals[runs], steps[runs]), luck[runs]),
            len(pulls),
            values_per_run(self.weights, pulls.shape[1]),
        )
        had = pulls[np.arange(len(arms)), arms]
        return arms, stride_end(self.pulls_before, steps, self.stride * had)


class StridingRun:
    """One run of a `Strider`, step by step. It answers as `Runs` does."""

    def __init__(self, brain: Brain) -> None:
        self.brain = brain

    def reset_many(self, problem: Problem, runs: int, rng: Generator) -> None:
        self.problem, self.strider = problem, Strider(self.brain, problem)
        self.tally = Tally(problem.n_arms, problem.horizon)
        self.luck = rng.random((runs, problem.n_arms))
        self.arms, self.until = np.full(1, -1), 0  # the held arm, and the pulls spent by its end
        self.asked: Any = None  # the state at the last choice

    @property
    def scores(self) -> Any:
        """Those of the state at the last `act_many`, though a stride may pass over them."""
        if self.asked is None:
            return np.full(self.luck.shape, np.nan)
        return self.strider.scores(*self._arrays(*self.asked))

    def act_many(self, observations: Any) -> Ints:
        spent = self.problem.horizon - self.tally.left
        self.asked = [*self.tally.pulls], [*self.tally.totals], spent
        if spent >= self.until:
            self.arms, ends = self.strider.choose(*self._arrays(*self.asked), self.luck)
            self.until = self.strider.pulls_before.item(ends[0])
        return self.arms

    def update_many(self, arms: Ints, rewards: Floats, pulls: Ints) -> None:
        self.tally.spend(pulls.item())
        self.tally.add(arms.item(), rewards.item(), pulls.item())
        if arms.item() != self.arms.item():  # someone else chose, so the stride is void
            self.until = 0

    def _arrays(self, pulls: list[int], totals: list[float], spent: int) -> tuple[Any, Any, Any]:
        before = self.strider.pulls_before
        step = min(int(before.searchsorted(spent, "right")), len(before) - 1) - 1
        return np.array([pulls]), np.array([totals]), np.array([step])
