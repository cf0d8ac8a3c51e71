"""Supplies the slots of a training environment with problems, instances and rewards.

Slots that share one problem are served by array operations. In a mixture each slot has a problem of
its own, and is served in plain Python, so that any samplers and batches will do.

A mixture also uses importance sampling. Giving up on the best arm is rare and costs a lot, so a
learner that meets it at its true rate sees few cases. Here the runs in which that arm starts badly
come more often and count for less, which leaves every policy's expected regret as it was.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from agents.engine.environment import core
from agents.policies.reward_scales import Facts, facts_of, relative_variances
from agents.rl.inference import stride_end
from agents.training.config import check_held, is_observed
from agents.training.mixture import Mixture, reference_regret
from bandit_gym.arms.base import Sampler
from bandit_gym.core.arrays import Floats, Ints
from bandit_gym.envs.batching import require_memory
from bandit_gym.envs.delay import delayed_steps
from bandit_gym.problems.setting import Setting
from bandit_gym.wrappers.features import regret_unit

_RUNS = 12  # of one problem in a mixture, since drawing it costs about as much as a run
_MOST_BATCHES = 48  # of an opening
_MOST_PULLS = 20  # of an opening's batch, where it is drawn pull by pull
_CANDIDATES = 100  # the openings of which one is kept
_TILT = np.arange(1, _CANDIDATES + 1) ** -1.5  # their chances by rank, from the worst
_TILT /= _TILT.sum()
_TILT_EDGES = _TILT.cumsum()[:-1]


class SharedSlots:
    """Slots that all play one problem. Arrays have a row for each slot.

    Attributes:
        problem: What the features may know.
        unit, weight: What a run's rewards are divided by, and its importance weight.
        is_new: Whether a run is the first of its problem in that slot.
    """

    def __init__(self, setting: Setting, copies: int, rng: Generator) -> None:
        self.setting, self.rng = setting, rng
        self.problem = problem = setting.problem
        parts = problem.n_arms if problem.split else 1
        require_memory(copies, setting.n_phases, problem.n_arms, delayed_steps(problem) * parts)
        self.paths = np.zeros((copies, setting.n_phases, problem.n_arms))
        self.sources = np.zeros((copies, problem.n_arms), np.int64)
        self.unit = np.full(copies, regret_unit(setting.true_problem))
        self.weight = np.ones(copies)
        self.is_new = np.zeros(copies, bool)

    def begin(self, slots: Ints) -> tuple[Any, Any]:
        """Draw new instances for these slots. Return their horizons and their first batches."""
        self.paths[slots], self.sources[slots] = self.setting.draw(self.rng, len(slots))
        return self.problem.horizon, self.setting.sizes[0]

    def means(self, steps: Ints) -> Floats:
        """Return each slot's true means at its step."""
        if (drift := self.setting.drift) is None:
            return self.paths[:, 0]
        means: Floats = self.paths[np.arange(len(steps)), drift.phases[steps]]
        return means

    def stride(self, steps: Ints, reach: Floats) -> tuple[Ints, Ints, Ints]:
        """Return each slot's step after a stride, the stride's pulls, and the batch after it."""
        before = self.setting.pulls_before
        ends = stride_end(before, steps, reach)
        return ends, before[ends] - before[steps], self.setting.sizes.take(ends, mode="clip")

    def rewards(self, arms: Ints, means: Floats, pulls: Ints) -> Floats:
        """Draw the rewards of one step, which has a column for each arm that it may play."""
        live, rewards = pulls > 0, np.zeros(pulls.shape)
        sources = np.take_along_axis(self.sources, arms, axis=1)
        rewards[live] = self.setting.rewards(self.rng, sources[live], means[live], pulls[live])
        return rewards


class MixedSlots:
    """Slots that each play a problem of their own. It has the interface of `SharedSlots`.

    `problem` holds the problems' facts. Rows by arm are padded to the most arms so far.
    """

    def __init__(self, mixture: Mixture, settings: dict[str, Any], rng: Generator) -> None:
        self.mixture, self.settings, self.rng = mixture, settings, rng
        copies = settings["copies"]
        self.slots: list[Any] = [None] * copies
        self.facts = np.zeros((len(Facts._fields), copies))
        self.problem = Facts._make(self.facts)  # views of its rows
        self.padded_means = np.zeros((copies, 2))
        self.relative_variances = np.ones((copies, 2))
        self.n_steps = np.zeros(copies, np.int64)
        self.unit, self.weight = np.ones((2, copies))
        self.is_new = np.zeros(copies, bool)

    def begin(self, slots: Ints) -> tuple[Any, Any]:
        for at in slots.tolist():
            self.is_new[at] = self.slots[at] is None or not self.slots[at].waiting
            if self.is_new[at]:
                self._draw_problem(at)
            (slot := self.slots[at]).begin()
            self.padded_means[at] = -np.inf
            self.padded_means[at, : len(slot.means)] = slot.means
            self.weight[at] = slot.opening.weight
        return self.problem.horizon[slots], [self.slots[at].first_batch for at in slots]

    def means(self, steps: Ints) -> Floats:
        return self.padded_means

    def stride(self, steps: Ints, reach: Floats) -> tuple[Ints, Ints, Ints]:
        strides = map(Slot.stride, self.slots, steps.tolist(), reach.astype(np.int64).tolist())
        ends, pulls, batch = np.array(list(strides)).T
        return ends, pulls, batch

    def rewards(self, arms: Ints, means: Floats, pulls: Ints) -> Floats:
        lists = (each[:, 0].tolist() for each in (arms, means, pulls))
        return np.array(list(map(Slot.reward, self.slots, *lists)))[:, None]

    def _draw_problem(self, at: int) -> None:
        setting = core(self.mixture.draw(self.rng)).setting
        if (more := setting.problem.n_arms - self.padded_means.shape[1]) > 0:
            check_held(self.settings, setting.problem.n_arms)
            padding = (0, 0), (0, more)
            self.padded_means = np.pad(self.padded_means, padding, constant_values=-np.inf)
            self.relative_variances = np.pad(self.relative_variances, padding)
        self.slots[at] = slot = Slot(setting, self.rng, observed=is_observed(self.settings))
        self.facts[:, at] = facts_of(setting.problem)
        self.relative_variances[at, : setting.problem.n_arms] = relative_variances(setting.problem)
        self.n_steps[at] = len(setting.sizes)
        self.unit[at] = slot.unit


Slots = SharedSlots | MixedSlots


class Opening(NamedTuple):
    """The first rewards of one arm in a run, which importance sampling draws beforehand.

    Attributes:
        totals: The sums of its first 0, 1, 2, ... batches.
        weight: The importance weight of the run.
    """

    arm: int
    totals: list[float]
    weight: float


_NO_OPENING = Opening(-1, [0.0], 1.0)


def draw_opening(
    rng: Generator, sampler: Sampler, mean: float, batch: int, batches: int, share: float
) -> tuple[list[float], float]:
    """Return an opening's totals and weight. With a chance of `share`, a bad one is favoured."""
    count = _CANDIDATES * batches
    rewards = sampler.draw_many(rng, np.full(count, mean), np.full(count, batch))
    totals, seen = rewards.reshape(-1, batches).cumsum(axis=1), np.arange(1, batches + 1)
    worst_dips = ((totals - mean * batch * seen) / np.sqrt(seen)).min(axis=1)
    tilted = rng.random() < share
    rank = _TILT_EDGES.searchsorted(rng.random()) if tilted else rng.integers(_CANDIDATES)
    weight = 1 / (1 - share + share * _CANDIDATES * _TILT[rank])
    return [0.0, *totals[worst_dips.argsort(kind="stable")[rank]].tolist()], float(weight)


class Slot:
    """One slot of a mixture: a drawn problem, and the runs that it plays of it."""

    def __init__(self, setting: Setting, rng: Generator, *, observed: bool) -> None:
        instances = setting.draw(rng, _RUNS)
        self.waiting = list(zip(instances.means[:, 0], instances.sources.tolist(), strict=True))
        self.rng, self.samplers = rng, setting.samplers
        self.pulls_before = setting.pulls_before
        self.first_batch = first = self.pulls_before.item(1)
        self.unit = (
            regret_unit(setting.true_problem) if observed else reference_regret(setting, instances)
        )
        quick = all(each.compiles and (each.sum or first <= _MOST_PULLS) for each in self.samplers)
        self.has_openings = quick and not observed and (setting.sizes == first).all()

    def begin(self) -> None:
        self.means, self.sources = self.waiting.pop()
        self.opening = self._draw_opening() if self.has_openings else _NO_OPENING
        self.used = 0  # batches of the opening

    def stride(self, step: int, reach: int) -> tuple[int, int, int]:
        """Return what `SharedSlots.stride` does. NumPy's calls would be slow on single numbers."""
        before = self.pulls_before
        start, end = before.item(step), step + 1
        if reach >= 2:
            end = max(end, int(before.searchsorted(start + reach, "right")) - 1)
        stop = before.item(end)
        return end, stop - start, before.item(end + 1) - stop if end + 1 < len(before) else 0

    def reward(self, arm: int, mean: float, pulls: int) -> float:
        """Return the sum of an arm's next `pulls`: from the opening while it lasts, then drawn."""
        reward = 0.0
        if arm == self.opening.arm:
            totals, used = self.opening.totals, self.used
            self.used = min(used + pulls // self.first_batch, len(totals) - 1)
            reward = totals[self.used] - totals[used]
            pulls -= (self.used - used) * self.first_batch
        if pulls:
            reward += self.samplers[self.sources[arm]].draw(self.rng, mean, pulls)
        return reward

    def _draw_opening(self) -> Opening:
        """Return the best arm's opening. The more that losing it costs, the likelier a bad one."""
        second, best = self.means.argsort()[-2:].tolist()
        gap = self.means[best] - self.means[second]
        share = min((gap * self.pulls_before[-1] / self.unit - 2) / 12, 0.5)
        if share <= 0:
            return _NO_OPENING
        n_arms, batch = len(self.means), self.first_batch
        decisive = 1 + 1.5 * self.unit / (gap * batch * math.sqrt(n_arms - 1))  # batches, roughly
        batches = max(1, int(min(_MOST_BATCHES, (len(self.pulls_before) - 1) / n_arms, decisive)))
        sampler = self.samplers[self.sources[best]]
        totals, weight = draw_opening(self.rng, sampler, self.means[best], batch, batches, share)
        return Opening(best, totals, weight)
