"""Plays a saved network: turns its scores into arms or splits, step by step or in strides.

Arrays have a row for each run. All of a run's randomness comes from its row of `uniforms`: a number
from 0 to 1 for each arm, which breaks ties. So a run is the same whatever is played beside it.
"""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from agents.policies.reward_scales import facts_of, leaders
from agents.rl.features import GENERAL, JOINABLE, features_of
from agents.rl.general_features import LEADS
from agents.rl.linked_features import add_rewards, memory_width, with_moments
from agents.rl.networks import NETWORKS, Checkpoint, Scored, values_per_run
from bandit_gym import Problem
from bandit_gym.core.arrays import Floats, Ints, in_pieces, pieces
from bandit_gym.core.splitting import largest_remainder
from bandit_gym.core.tally import Tally
from bandit_gym.wrappers.features import MOST, Features, History

_TIE = 1e-4  # scores this close, relative to their size, are a tie


def scores_of(checkpoint: Checkpoint, features: Features, memory: Any) -> Scored:
    """Return the scores by which a network plays, and its memory.

    Training samples from their softmax, where many challengers can outweigh a leader that has the
    highest score. So with `general-2`, the best challenger scores for all of them together.
    """
    scores, memory = NETWORKS[checkpoint.network].forward(checkpoint.weights, features, memory)
    if checkpoint.features != [GENERAL]:
        return scores, memory
    trails = features[..., LEADS] == 0
    challengers = np.where(trails, scores, -MOST)
    weights = np.exp((challengers - challengers.max(axis=1, keepdims=True)).clip(-30))
    return scores + trails * np.log(weights.sum(axis=1, keepdims=True)), memory


def untied(scores: Any, uniforms: Floats) -> Any:
    """Return the scores, nudged so that `uniforms` break their ties and rounding does not."""
    return scores + _TIE * (0.1 + abs(scores)) * uniforms


def best_arms(scores: Any, uniforms: Floats) -> Ints:
    """Return each run's highest-scoring arm."""
    arms: Ints = untied(scores, uniforms).argmax(axis=1)
    return arms


def shares_of(scores: Any) -> Floats:
    """Return the shares of each run's batch, by the softmax."""
    weights = np.exp(scores - scores.max(axis=1, keepdims=True), dtype=np.float64)
    shares: Floats = weights / weights.sum(axis=1, keepdims=True)
    return shares


def in_turn(arms: Ints, chosen: Ints, seen: Ints) -> Ints:
    """Return the arms to play under a delay, where those that have paid nothing yet take turns.

    A choice of such an arm goes to the least chosen of them: itself, or the next after it.
    `chosen` counts the pulls given to each arm, and `seen` those that have arrived.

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
    """Return the shares to play under a delay, where arms that have paid nothing yet take turns.

    Those arms keep their joint share, divided so as to level what they have been given.
    """
    unseen = seen == 0
    joint = (shares * unseen).sum(axis=1, keepdims=True)
    given = (chosen * unseen).sum(axis=1, keepdims=True) + joint * batch[:, None]
    level = given / np.maximum(unseen.sum(axis=1, keepdims=True), 1)
    short = np.maximum(level - chosen, 0) * unseen
    whole = np.maximum(short.sum(axis=1, keepdims=True), 1e-300)
    return np.where(unseen, joint * short / whole, shares)


class NetworkPolicy:
    """A network that plays many runs at once, and chooses at every step.

    It keeps its own history, so it needs no observation. An update ends a step. Under a delay
    updates come late, so there each choice ends one.

    Attributes:
        scores: Those of the first runs, at the last choice.
    """

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        per_arm = NETWORKS[checkpoint.network].per_arm
        self.extract = partial(features_of, checkpoint.features, per_arm=per_arm)

    def reset_many(self, problem: Problem, runs: int, rng: Generator) -> None:
        self.start(problem, rng.random((runs, problem.n_arms)))

    def start(self, problem: Problem, uniforms: Floats) -> None:
        """Begin a run for each row of `uniforms`."""
        self.problem = self.assumed = problem
        prior = self.checkpoint.trained_on.get("prior")
        if prior and problem.prior is None and self.checkpoint.features[0] in JOINABLE:
            self.assumed = dataclasses.replace(problem, prior=prior)  # its features may need one
        if self.checkpoint.moments is not None:
            self.assumed = with_moments(problem, self.checkpoint.moments)
        self.uniforms = uniforms
        self.uniform_step = uniforms * 2**20 % 1  # its later digits, which are added at each choice
        self.pulls_before = np.cumsum([0, *problem.batch_sizes])
        first, memory = problem.batch_sizes[0], memory_width(self.checkpoint.features)
        self.history = History.blank(len(uniforms), problem.n_arms, problem.horizon, first, memory)
        self.pieces = pieces(len(uniforms), values_per_run(self.checkpoint.weights, problem.n_arms))
        self.memory = self.next_memory = (None,) * len(self.pieces)
        self.scores: Any = np.full((1, problem.n_arms), np.nan)

    def act_many(self, observations: Any) -> Ints:
        history, before = self.history, self.pulls_before
        step = step_at(before, self.problem.horizon - history.left)
        history.batch[:] = before[step + 1] - before[step]
        history.steps_left[:] = len(before) - 1 - step
        arms = self._choose(best_arms)
        if self.problem.delay:
            arms = in_turn(arms, history.chosen, history.pulls)
            history.chosen[np.arange(len(arms)), arms] += history.batch
            self._end_step(history.batch)
        return arms

    def update_many(self, arms: Ints, rewards: Floats, pulls: Ints) -> None:
        add_rewards(self.assumed, self.history, arms, rewards, pulls)
        if not self.problem.delay:
            self._end_step(pulls)

    def _choose(self, choice: Callable[[Any, Floats], NDArray[Any]]) -> NDArray[Any]:
        """Return the `choice` that each run makes of its scores and its uniforms."""
        # Under a delay a tie can last many steps, and the same arm must not win them all.
        self.uniforms = self.uniforms + self.uniform_step
        self.uniforms -= self.uniforms >= 1
        found, memories = [], []
        for runs, before in zip(self.pieces, self.memory, strict=True):
            features = self.extract(self.assumed, self.history.take(runs))
            scores, memory = scores_of(self.checkpoint, features, before)
            if runs.start == 0:
                self.scores = scores
            found.append(choice(scores, self.uniforms[runs]))
            memories.append(memory)
        self.next_memory = tuple(memories)
        return np.concatenate(found)

    def _end_step(self, pulls: Ints) -> None:
        np.maximum(self.history.left - pulls, 0, out=self.history.left)
        self.memory = self.next_memory


class SplittingNetworkPolicy(NetworkPolicy):
    """A network whose scores are the logs of a batch's shares. Without a split, the best plays."""

    def allocate_many(self, observations: Any, pulls: int) -> Ints:
        history = self.history
        history.batch[:] = pulls
        shares = self._choose(lambda scores, uniforms: shares_of(untied(scores, uniforms)))
        if not self.problem.delay:
            return largest_remainder(shares, history.batch, self.uniforms)
        shares = shares_in_turn(shares, history.batch, history.chosen, history.pulls)
        split = largest_remainder(shares, history.batch, self.uniforms)
        history.chosen[:] += split
        self._end_step(history.batch)
        return split

    def recommend(self) -> Ints:
        return leaders(
            facts_of(self.problem), self.history.pulls, self.history.totals, self.uniforms
        )


def step_at(pulls_before: Ints, spent: Any) -> Any:
    """Return the step that follows `spent` pulls. Past the horizon, that is the last."""
    return np.minimum(pulls_before.searchsorted(spent, "right"), len(pulls_before) - 1) - 1


def stride_end(pulls_before: Ints, step: Any, reach: Any) -> Any:
    """Return the step after a stride from `step`: the batches within `reach` pulls, or one."""
    last = pulls_before.searchsorted(pulls_before[step] + np.int64(reach), "right") - 1
    return np.maximum(last, step + 1)


class Strider:
    """A network that keeps a chosen arm for a share of the pulls that the arm has had.

    A well-known arm changes little in one step, so a million steps need only a few hundred choices.
    """

    def __init__(self, checkpoint: Checkpoint, problem: Problem) -> None:
        self.problem = problem
        self.checkpoint = checkpoint
        self.stride = checkpoint.stride or 0.0
        self.extract = partial(features_of, checkpoint.features, per_arm=True)
        self.pulls_before = np.cumsum([0, *problem.batch_sizes])

    def scores(self, pulls: Any, totals: Floats, steps: Ints) -> Any:
        """Return each arm's score after `steps` steps."""
        spent = self.pulls_before[steps]
        left, batch = self.problem.horizon - spent, self.pulls_before[steps + 1] - spent
        means, steps_left = totals / np.maximum(pulls, 1), len(self.pulls_before) - 1 - steps
        history = History(pulls, totals, means, 0, left, batch, -1, 0.0, steps_left)
        return scores_of(self.checkpoint, self.extract(self.problem, history), None)[0]

    def choose(
        self, pulls: Ints, totals: Floats, steps: Ints, uniforms: Floats
    ) -> tuple[Ints, Ints]:
        """Return each run's arm, and the step at which it chooses again."""
        arms = in_pieces(
            lambda runs: best_arms(
                self.scores(pulls[runs], totals[runs], steps[runs]), uniforms[runs]
            ),
            len(pulls),
            values_per_run(self.checkpoint.weights, pulls.shape[1]),
        )
        had = pulls[np.arange(len(arms)), arms]
        return arms, stride_end(self.pulls_before, steps, self.stride * had)


class StridingPolicy:
    """One run of a `Strider`, played step by step through the methods of `NetworkPolicy`."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint

    def reset_many(self, problem: Problem, runs: int, rng: Generator) -> None:
        self.problem, self.strider = problem, Strider(self.checkpoint, problem)
        self.tally = Tally(problem.n_arms, problem.horizon)
        self.uniforms = rng.random((runs, problem.n_arms))
        self.arms = np.full(1, -1)  # the arm of this stride
        self.until = 0  # the pulls spent by the stride's end
        self.asked: Any = None  # the state at the last choice

    @property
    def scores(self) -> Any:
        """The scores at the last `act_many`, even if it was in the middle of a stride."""
        if self.asked is None:
            return np.full(self.uniforms.shape, np.nan)
        return self.strider.scores(*self._arrays(*self.asked))

    def act_many(self, observations: Any) -> Ints:
        spent = self.problem.horizon - self.tally.left
        self.asked = [*self.tally.pulls], [*self.tally.totals], spent
        if spent >= self.until:
            self.arms, ends = self.strider.choose(*self._arrays(*self.asked), self.uniforms)
            self.until = self.strider.pulls_before.item(ends[0])
        return self.arms

    def update_many(self, arms: Ints, rewards: Floats, pulls: Ints) -> None:
        self.tally.spend(pulls.item())
        self.tally.add(arms.item(), rewards.item(), pulls.item())
        if arms.item() != self.arms.item():  # someone else chose, so the stride is void
            self.until = 0

    def _arrays(self, pulls: list[int], totals: list[float], spent: int) -> tuple[Any, Any, Any]:
        step = step_at(self.strider.pulls_before, spent)
        return np.array([pulls]), np.array([totals]), np.array([step])
