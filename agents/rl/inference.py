"""Under a delay, arms that have paid nothing yet take turns, so none is repeated during the wait.

Arrays have a row for each run. `chosen` counts the pulls given to each arm, and `seen` those that
have arrived.

Simultaneous runs of a checkpoint that chooses at every step.

Play in strides: a chosen arm is kept for a share of the pulls that it has had.

A well-known arm changes little in one step, so a million steps need only a few hundred choices.
"""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from agents.rl.checkpoint import Checkpoint, best_arms, shares_of, untied
from agents.rl.features import FEATURES
from agents.rl.general_features import general_by_run
from agents.rl.networks import NETWORKS, symmetric, values_per_run
from agents.rl.reward_scales import facts_of, leaders
from agents.rl.sight import Known, Sight
from bandit_gym import Problem
from bandit_gym.core.arrays import Floats, Ints, in_pieces, pieces
from bandit_gym.core.tally import Tally


def in_turn(arms: Ints, chosen: Ints, seen: Ints) -> Ints:
    """Replace each arm that is unseen by the least chosen unseen one: itself, or the next after it.

    >>> in_turn(np.array([1, 0]), np.array([[1, 1, 0]] * 2), np.array([[1, 0, 0]] * 2)).tolist()
    [2, 0]
    """
    n_arms, unseen = chosen.shape[1], seen == 0
    waits = unseen[np.arange(len(arms)), arms]
    if not waits.any():
        return arms
    places = chosen * n_arms + (np.arange(n_arms) - arms[:, None]) % n_arms
    return np.where(waits, np.where(unseen, places, np.iinfo(np.int64).max).argmin(axis=1), arms)


def shares_in_turn(shares: Floats, batch: Ints, chosen: Ints, seen: Ints) -> Floats:
    """Keep the unseen arms' joint share, and divide it so as to level what they have been given."""
    unseen = seen == 0
    joint = (shares * unseen).sum(axis=1, keepdims=True)
    given = (chosen * unseen).sum(axis=1, keepdims=True) + joint * batch[:, None]
    level = given / np.maximum(unseen.sum(axis=1, keepdims=True), 1)
    short = np.maximum(level - chosen, 0) * unseen
    whole = np.maximum(short.sum(axis=1, keepdims=True), 1e-300)
    return np.where(unseen, joint * short / whole, shares)


def whole_pulls(shares: Floats, pulls: int, luck: Floats) -> Ints:
    """Return `pulls` divided by each run's shares, by largest remainder. `luck` breaks ties.

    >>> whole_pulls(np.array([[0.25, 0.25, 0.5]]), 2, np.array([[0.1, 0.9, 0.5]])).tolist()
    [[0, 1, 1]]
    """
    exact = shares / shares.sum(axis=1, keepdims=True) * pulls
    floored = exact.astype(np.int64)
    remainders = np.where(shares > 0, (exact - floored).round(9), -1)
    ranks = np.lexsort((-luck, -remainders)).argsort(axis=1)
    split: Ints = floored + (ranks < pulls - floored.sum(axis=1, keepdims=True))
    return split


class NetworkPolicy:
    """A network that plays many runs at once, and chooses at every step.

    It keeps its own tally, so it needs no observation. An update ends a step. Under a delay
    updates come late, so there each choice ends one.

    Attributes:
        scores: Those of the first runs, at the last choice.
    """

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint

    def reset_many(self, problem: Problem, runs: int, rng: Generator) -> None:
        self.start(problem, rng.random((runs, problem.n_arms)))

    def start(self, problem: Problem, luck: Floats) -> None:
        """Begin a run for each row of `luck`, whose values from 0 to 1 break all of its ties."""
        runs = len(luck)
        checkpoint, network = self.checkpoint, NETWORKS[self.checkpoint.network]
        needs_prior = checkpoint.trained_on.get("prior") and checkpoint.features[0] in FEATURES
        self.problem, self.luck = problem, luck
        if problem.prior is None and needs_prior:
            problem = dataclasses.replace(problem, prior=checkpoint.trained_on["prior"])
        self.sight = Sight(checkpoint.features, problem, flat=not network.per_arm)
        self.rows, self.pulls_before = np.arange(runs), np.cumsum([0, *problem.batch_sizes])
        self.tally = Tally(problem.n_arms, problem.horizon, runs)
        self.chosen = np.zeros((runs, problem.n_arms), np.int64) if problem.delay else None
        self.last: tuple[Ints, Floats] = (np.full(runs, -1), np.zeros(runs))
        self.pieces = pieces(runs, values_per_run(checkpoint.weights, problem.n_arms))
        self.memory = self.next_memory = (None,) * len(self.pieces)
        self.scores: Any = np.full((1, problem.n_arms), np.nan)

    def act_many(self, observations: Any) -> Ints:
        batch = self._next_batch()
        arms = self._choose(batch, best_arms)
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
        forward = NETWORKS[self.checkpoint.network].forward
        for runs, before in zip(self.pieces, self.memory, strict=True):
            scores, memory = forward(
                self.checkpoint.weights, self.sight.features(known, runs), before
            )
            if runs.start == 0:
                self.scores = scores
            found.append(choice(scores, self.luck[runs]))
            memories.append(memory)
        self.next_memory = tuple(memories)
        return np.concatenate(found)

    def _end_step(self, pulls: Ints) -> None:
        self.tally.spend(pulls)
        self.memory = self.next_memory


Runs = NetworkPolicy


class SplittingNetworkPolicy(NetworkPolicy):
    """The scores are the logs of a batch's shares. Where it can't be split, the highest plays."""

    def allocate_many(self, observations: Any, pulls: int) -> Ints:
        batch = np.full(len(self.rows), pulls)
        shares = self._choose(batch, lambda scores, luck: shares_of(untied(scores, luck)))
        if self.chosen is None:
            return whole_pulls(shares, pulls, self.luck)
        shares = shares_in_turn(shares, batch, self.chosen, self.tally.pulls)
        split = whole_pulls(shares, pulls, self.luck)
        self.chosen += split
        self._end_step(batch)
        return split

    def recommend(self) -> Ints:
        return leaders(facts_of(self.problem), self.tally.pulls, self.tally.totals, self.luck)


def stride_end(pulls_before: Ints, step: Any, reach: Any) -> Any:
    """Return the step after a stride from `step`: the batches within `reach` pulls, or one."""
    last = pulls_before.searchsorted(pulls_before[step] + np.int64(reach), "right") - 1
    return np.maximum(last, step + 1)


class Strider:
    """A checkpoint with the `general` features, on one problem. Arrays have a row for each run."""

    def __init__(self, checkpoint: Checkpoint, problem: Problem) -> None:
        self.weights, self.stride, self.facts = (
            checkpoint.weights,
            checkpoint.stride or 0.0,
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
    """One run of a `Strider`, step by step. It answers as `NetworkPolicy` does."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint

    def reset_many(self, problem: Problem, runs: int, rng: Generator) -> None:
        self.problem, self.strider = problem, Strider(self.checkpoint, problem)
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
