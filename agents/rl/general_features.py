"""The `general` features: the same on every problem, whatever its family, size and scale.

Runs of different problems share a call, so their arms lie end to end in flat arrays. Saved weights
depend on these exact values.
"""

from typing import Any

import numpy as np

from agents.rl.reward_scales import BINARY, Facts, deviation_at, estimates, skew_at, steady_gap
from bandit_gym.core.arrays import Floats, Ints
from bandit_gym.wrappers.features import Features

GENERAL, COUNT = "general", 28  # the set's name, and its number of features
_FAR = 1e6
_MOST_ARMS, _MOST_STEPS = 100, 20_000  # more of either looks like this many


class Arms:
    """Says which run each entry of a flat array belongs to."""

    def __init__(self, counts: Ints) -> None:
        self.counts, self.starts = counts, counts.cumsum() - counts
        self.run = np.repeat(np.arange(len(counts)), counts)

    def highest(self, values: Any) -> Any:
        return np.maximum.reduceat(values, self.starts)

    def total(self, values: Any) -> Any:
        return np.add.reduceat(values, self.starts)


def general(
    facts: Facts, arms: Arms, pulls: Any, totals: Floats, left: Any, batch: Any
) -> Features:
    """Return a row for each arm.

    `pulls` and `totals` are by arm. `facts`, the pulls `left` and the next `batch` are by run.
    """
    run, single = arms.run, np.float32
    own = Facts._make(each[run] for each in facts)
    mean, worth = estimates(own, pulls, totals)
    known, told = worth > 0, facts.weight > 0
    best = arms.highest(np.where(known, mean, -np.inf))
    best = np.where(np.isfinite(best), best, 0.5)  # nothing is known yet, and any mean will do
    spread = deviation_at(facts, best)
    mean = np.where(known, mean, best[run])
    gap = np.minimum(steady_gap(own.kind, mean, best[run], spread[run]), _FAR).astype(single)
    cost = np.minimum((best[run] - mean) / spread[run], _FAR).astype(single)
    leads = known & (gap <= 0)

    size = np.where(known, np.maximum(worth, 1e-6 * batch[run]), batch[run]).astype(single)
    leader_size = np.maximum(arms.highest(size * leads), 1e-6 * batch).astype(single)
    left, batch = left.astype(single), batch.astype(single)
    root, ahead = np.sqrt(size), left[run] / size
    errors = gap * root
    paired = errors / np.sqrt(1 + size / leader_size[run])
    rivals = arms.total(np.exp(-0.5 * np.minimum(paired, 8) ** 2))

    tried = pulls > 0
    seen = np.maximum(arms.total(tried.astype(single)), 1)
    middle = arms.total(gap * tried) / seen
    offset = middle[run] - gap
    noise = arms.total(tried / size) / seen + single(1e-6) / left
    scatter = np.sqrt(arms.total(offset**2 * tried) / seen + noise / seen)

    def below(level: Floats) -> Any:
        """How far each run's `level` is under its best estimate."""
        return steady_gap(facts.kind, level, best, spread).clip(-_FAR, _FAR).astype(single)

    bounded = ~np.isnan(facts.ceiling)
    room = -below(np.where(bounded, facts.ceiling, best))
    prior_root = np.sqrt(facts.weight).astype(single)
    above_prior = below(np.where(told, facts.centre, best))
    skew = skew_at(facts, best, spread).clip(-_FAR, _FAR).astype(single)
    by_arm = [
        np.minimum(errors, 6) / 2,
        np.log1p(errors),
        np.minimum(paired, 6) / 2,
        np.minimum(np.log1p(cost * np.sqrt(left)[run]), 8) / 2,
        np.log(ahead).clip(-6, 12) / 4,
        np.sqrt(np.minimum(np.log1p(ahead), 12)) - 1,
        np.log(leader_size[run] / size).clip(-10, 10) / 3 * known,
        np.sqrt(batch[run] / (size + batch[run])),
        leads,
        ~tried,
        ~known,
        own.weight / np.where(known, worth, 1),
        ((above_prior[run] - gap) * prior_root[run]).clip(-4, 4) / 2,
        bounded[run] / (1 + ((room[run] + gap) * root).clip(0, 100) ** 2 / 2),
        (skew[run] / root).clip(-3, 3) / 2,
        own.outliers / np.sqrt(1 + pulls),
        (offset / scatter[run]).clip(-4, 4) / 2 * known,
    ]
    by_run = [
        np.log(np.minimum(left / batch, _MOST_STEPS)) / 4 - 1,
        np.log(np.minimum(facts.n_arms, _MOST_ARMS)) / 2 - 1,
        left / facts.horizon,
        1 - seen / facts.n_arms,
        np.log(np.minimum(rivals, _MOST_ARMS)) / 2,
        np.minimum(np.log(scatter**2 / noise), 8) / 4,
        told,
        (above_prior * prior_root).clip(-4, 4) / 2,
        bounded / (1 + (room * prior_root.clip(1)).clip(0, 100)),
        (facts.kind == BINARY) / np.sqrt(batch),
        np.minimum(np.log1p(left / facts.n_arms / np.maximum(batch, facts.weight)), 10) / 4,
    ]
    rows = np.empty((COUNT, len(run)), single)
    for at, values in enumerate(by_arm):
        rows[at] = values
    rows[len(by_arm) :] = np.array(by_run, single)[:, run]
    return rows.T


def general_by_run(facts: Facts, pulls: Any, totals: Floats, left: Any, batch: Any) -> Features:
    """Return the same for runs of one problem, whose `pulls` and `totals` have a row each."""
    runs, n_arms = pulls.shape
    features = general(
        Facts._make(np.full(runs, each) for each in facts),
        Arms(np.full(runs, n_arms)),
        pulls.ravel(),
        totals.ravel(),
        left,
        batch,
    )
    return np.ascontiguousarray(features).reshape(runs, n_arms, -1)
