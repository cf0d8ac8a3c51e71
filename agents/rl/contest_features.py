"""The `contest` features, for split batches and late rewards: how each arm stands to its rival.

An arm's rival is the leader, and the leader's is the runner-up. Saved weights depend on these exact
values.
"""

import numpy as np

from agents.rl.reward_scales import Facts, deviation_at, estimates, steady_gap
from bandit_gym.core.arrays import Floats, Ints
from bandit_gym.wrappers.features import Features, columns, squash

CONTEST = "contest"
_FAR = 1e6


def contest(
    facts: Facts, pulls: Ints, totals: Floats, pending: Ints, left: Ints, batch: Ints
) -> Features:
    """Return a row for each arm of each run.

    `pulls` and `totals` are what has arrived, and `pending` the pulls that are on their way. The
    pulls `left` and the next `batch` are by run.
    """
    mean, worth = estimates(facts, pulls, totals)
    known = worth > 0
    best = np.where(known, mean, -np.inf).max(axis=1, keepdims=True)
    best = np.where(np.isfinite(best), best, 0.5)  # nothing is known yet, and any mean will do
    gap = _below(facts, np.where(known, mean, best), best)
    size = np.where(known, np.maximum(worth, 0.25), 0.25)

    # Ties go to the better known arm, so that no position is favoured.
    top = np.lexsort((-pending, -size, gap))[:, :2]
    gaps, sizes = (np.take_along_axis(each, top, axis=1) for each in (gap, size))
    first = np.arange(gap.shape[1]) == top[:, :1]
    rival = np.where(first, sizes[:, 1:], sizes[:, :1])
    lead = (np.where(first, gaps[:, 1:], -gap) / np.sqrt(1 / size + 1 / rival)).clip(-4, 4)

    batch = batch[:, None]
    left = np.maximum(left[:, None], batch)
    above_prior = _below(facts, np.full_like(best, facts.centre), best) if facts.weight else 0.0
    return columns(
        squash(gap * np.sqrt(facts.horizon)) / 2,
        squash(gap * np.sqrt(size)),
        lead,
        np.exp(-0.5 * lead**2),
        np.log(size / rival).clip(-4, 4),
        np.log(size / size.mean(axis=1, keepdims=True)).clip(-4, 4),
        np.log(size * facts.n_arms / facts.horizon).clip(-8, 8) / 2,
        np.sqrt(batch / (size + batch)),
        known & (gap <= 0),
        pulls == 0,
        pending / (size + pending),
        np.log1p(pending / batch) / 2,
        np.clip(above_prior * np.sqrt(facts.weight), -4, 4) / 4,
        left / facts.horizon,
        np.log(left / batch) / 4,
    )


def _below(facts: Facts, mean: Floats, best: Floats) -> Floats:
    """Return how far each `mean` is under its run's `best`, in deviations of one pull."""
    spread, best = (
        np.broadcast_to(each, mean.shape).ravel() for each in (deviation_at(facts, best), best)
    )
    gap = steady_gap(np.full(mean.size, facts.kind), mean.ravel(), best, spread)
    return gap.clip(-_FAR, _FAR).reshape(mean.shape)
