"""Turns a training step into the reward that the learner gets. Arrays have a row for each slot."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from agents.policies.reward_scales import estimates, facts_of, leaders
from agents.training.slots import SharedSlots, Slots
from bandit_gym.core.arrays import Floats, Ints
from bandit_gym.envs.delay import Parts
from bandit_gym.problems.priors import Close
from bandit_gym.problems.setting import Setting
from bandit_gym.wrappers.features import History

_BAD_RUN = 2.0  # times the reference regret
_SIMULATED = 8  # outcomes of each batch


class Transition(NamedTuple):
    """One step of every slot.

    Attributes:
        history: What the player knows after the step.
        played, arrived: The step's own pulls, and those whose rewards have come in.
        means: The true means.
        lost, regret: The step's regret, and the run's so far.
    """

    history: History
    played: Parts
    arrived: list[Parts]
    means: Floats
    lost: Floats
    regret: Floats


class RewardShaping:
    """A rule for the learner's reward, in the problem's own units."""

    def begin(self, slots: Ints) -> None:
        """Take note that these slots start new runs."""

    def reward(self, step: Transition) -> Floats:
        raise NotImplementedError


def cautious(lost: Floats, caution: float) -> Floats:
    """Return regrets over the reference regret, with a bad run's excess counted `caution` more."""
    return lost + caution * np.maximum(lost - _BAD_RUN, 0)


class RegretShaping(RewardShaping):
    """Minus the regret. A bad run's excess counts `1 + caution` times."""

    def __init__(self, slots: Slots, caution: float) -> None:
        self.slots, self.caution = slots, caution

    def reward(self, step: Transition) -> Floats:
        unit = self.slots.unit
        before = cautious((step.regret - step.lost) / unit, self.caution)
        shaped: Floats = (before - cautious(step.regret / unit, self.caution)) * unit
        return shaped


class ObservedShaping(RewardShaping):
    """The real reward, less a level per pull that no choice in the run can change.

    The level is the mean reward of the problem's earlier steps, as it stood when the run began. If
    there are none, or if each run draws a level of its own, it is that of the run's first step.
    """

    def __init__(self, slots: Slots) -> None:
        self.slots = slots
        law = slots.setting.law if isinstance(slots, SharedSlots) else None
        self.own_levels = isinstance(law, Close) and law.level is None
        self.pooled = law is not None and not self.own_levels
        self.totals, self.pulls, self.levels = np.zeros((3, len(slots.unit)))

    def begin(self, slots: Ints) -> None:
        unrelated = self.slots.is_new[slots] | self.own_levels
        self.totals[slots[unrelated]] = self.pulls[slots[unrelated]] = 0
        self.levels[slots] = self._mean_rewards()[slots]

    def reward(self, step: Transition) -> Floats:
        rewards = np.sum([each.rewards.sum(axis=1) for each in step.arrived], axis=0)
        pulls = np.sum([each.pulls.sum(axis=1) for each in step.arrived], axis=0)
        self.totals += rewards
        self.pulls += pulls
        self.levels = np.where(np.isnan(self.levels), self._mean_rewards(), self.levels)
        shaped: Floats = rewards - pulls * np.nan_to_num(self.levels)
        return shaped

    def _mean_rewards(self) -> Floats:
        """Return the reward per pull of each slot's problem so far, or NaN before the first."""
        totals, pulls = self.totals, self.pulls
        if self.pooled:
            totals, pulls = totals.sum(), pulls.sum()
        means = np.full(len(self.pulls), np.nan)
        np.divide(totals, pulls, out=means, where=pulls > 0)
        return means


class LeaderShaping(RewardShaping):
    """A reward for a better leader at once, which shows the worth of exploring in the same step.

    For regret, a step earns its pulls' means less the leader's, and the leader's rise on each pull
    that is left. For simple regret it earns the rise alone. Over a run these sum to minus the
    objective, and a part that no choice changes.

    Under a conjugate prior, posterior means stand for the true ones, and the rise is a mean over
    simulated outcomes of the batch. The expectation is the same, with far less noise.
    """

    def __init__(self, slots: SharedSlots, rng: Generator, *, simple: bool) -> None:
        self.problem, self.rng, self.simple = slots.problem, rng, simple
        self.facts = facts_of(slots.problem)
        self.conjugate = _is_conjugate(slots.setting)
        # The leader and the history before the step.
        self.leader = np.zeros(len(slots.unit), np.int64)
        self.pulls = np.zeros(slots.sources.shape, np.int64)
        self.totals = np.zeros(slots.sources.shape)

    def begin(self, slots: Ints) -> None:
        self.leader[slots] = self.rng.integers(self.problem.n_arms, size=len(slots))
        self.pulls[slots] = self.totals[slots] = 0

    def reward(self, step: Transition) -> Floats:
        history, before, rows = step.history, self.leader, np.arange(len(self.leader))
        uniforms = self.rng.random(history.pulls.shape)
        self.leader = leaders(self.facts, history.pulls, history.totals, uniforms)
        if self.conjugate:
            means, worth = estimates(self.facts, self.pulls, self.totals)
            after = self._draw_posterior_means(means, worth, history.pulls - self.pulls)
            rise: Floats = (after.max(axis=2) - after[:, rows, before]).mean(axis=0)
        else:
            means = step.means
            rise = means[rows, self.leader] - means[rows, before]
        self.pulls[:], self.totals[:] = history.pulls, history.totals
        if self.simple:
            return rise * self.problem.horizon
        leads = np.take_along_axis(means, step.played.arms, axis=1) - means[rows, before, None]
        shaped: Floats = rise * history.left + (step.played.pulls * leads).sum(axis=1)
        return shaped

    def _draw_posterior_means(self, means: Floats, worth: Floats, pulls: Ints) -> Floats:
        """Return draws of the posterior means after these pulls."""
        rng, shape = self.rng, (_SIMULATED, *means.shape)
        if self.problem.family == "bernoulli":
            alpha, beta = (np.maximum(worth * each, 1e-9) for each in (means, 1 - means))
            chances = rng.beta(alpha, beta, shape)
            return (worth * means + rng.binomial(pulls, chances)) / (worth + pulls)
        noise = rng.standard_normal((_SIMULATED // 2, *means.shape))
        spread = self.facts.deviation * np.sqrt(pulls / (worth * (worth + pulls)))
        after: Floats = means + spread * np.concatenate([noise, -noise])
        return after


def _is_conjugate(setting: Setting) -> bool:
    family, prior = setting.problem.family, setting.problem.prior or {}
    if setting.problem != setting.true_problem:  # a posterior from what is told would be wrong
        return False
    if family == "bernoulli":
        return "alpha" in prior or prior == {"low": 0, "high": 1}
    return family == "gaussian" and "std" in prior and setting.alike
