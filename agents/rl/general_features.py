"""Defines `general-2`: features that mean the same on every problem, of any family, size and scale.

Each is a ratio, and levels off within the range that training covers. So a problem past that range
looks like one inside it. Saved weights depend on these exact values.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from agents.policies.reward_scales import (
    BINARY,
    Facts,
    deviation_at,
    estimates,
    facts_of,
    relative_variances,
    skew_at,
    stabilized_gap,
)
from bandit_gym import Problem
from bandit_gym.core.arrays import Floats, Ints
from bandit_gym.wrappers.features import Features, History

MOST_ARMS, MOST_STEPS = 100, 20_000  # more of either looks like this many
LEADS = 8  # the feature that is 1 for the arms with the best estimate
_HUGE = 1e100  # a gap, in deviations of one pull, whose square is still finite


class FlatArms:
    """The layout of flat arrays in which the arms of many runs lie end to end.

    Attributes:
        run, position: For each entry, its run and its arm's number in that run.
    """

    def __init__(self, n_arms: Any) -> None:
        counts = n_arms.astype(np.int64)
        self.starts = counts.cumsum() - counts
        self.run = np.repeat(np.arange(len(counts)), counts)

    @cached_property
    def position(self) -> Ints:
        position: Ints = np.arange(len(self.run)) - self.starts[self.run]
        return position

    def flat(self, rows: Any) -> Any:
        """Return a row for each run as a flat array, without the padding after its arms."""
        return rows.ravel() if rows.size == len(self.run) else rows[self.run, self.position]

    def highest(self, values: Any) -> Any:
        return np.maximum.reduceat(values, self.starts)

    def total(self, values: Any) -> Any:
        return np.add.reduceat(values, self.starts)

    def rows(self, by_arm: list[Any], by_run: list[Any]) -> Features:
        """Return a row for each arm: its own values, and then those of its run."""
        columns = np.empty((len(by_arm) + len(by_run), len(self.run)), np.float32)
        for at, values in enumerate(by_arm):
            columns[at] = values
        columns[len(by_arm) :] = np.array(by_run, np.float32)[:, self.run]
        return columns.T


class RunProblems(NamedTuple):
    """What is told of each run's problem, where the runs may be of different ones.

    Attributes:
        facts: Arrays by run.
        relative_variances: By run and arm: its variance over the largest.
    """

    facts: Facts
    relative_variances: Floats


def by_run(problem: Problem | RunProblems, runs: int) -> RunProblems:
    if isinstance(problem, RunProblems):
        return problem
    facts = Facts._make(np.full(runs, each) for each in facts_of(problem))
    return RunProblems(facts, np.tile(relative_variances(problem), (runs, 1)))


def general_2(problem: Problem | RunProblems, history: History) -> Features:
    """Return a row per arm, with the rows of all runs end to end.

    Gaps are in deviations of one pull of the noisiest arm, and precisions in its pulls. So a pull
    of an arm with half that variance counts twice.
    """
    facts, relative = by_run(problem, len(history.left))
    arms = FlatArms(facts.n_arms)
    run, relative, pulls = arms.run, arms.flat(relative), arms.flat(history.pulls)
    own = Facts._make(each[run] for each in facts)
    mean, worth = estimates(own, pulls / relative, arms.flat(history.totals) / relative)
    known, tried, told = worth > 0, pulls > 0, facts.weight > 0
    best = arms.highest(np.where(known, mean, -np.inf))
    best = np.where(np.isfinite(best), best, 0.5)  # nothing is known yet, and any mean will do
    spread = deviation_at(facts, best)

    def below(level: Floats) -> Any:
        """Return how far each run's `level` is under its best estimate."""
        return stabilized_gap(facts.kind, level, best, spread).clip(-_HUGE, _HUGE)

    # Each arm against the leader.
    mean = np.where(known, mean, best[run])
    gap = np.minimum(stabilized_gap(own.kind, mean, best[run], spread[run]), _HUGE)
    leads = known & (gap <= 0)
    left = np.maximum(history.left, history.batch)
    leader_relative = arms.highest(np.where(leads, relative, 0))[run]
    leader_relative[leader_relative == 0] = 1.0  # there is no leader yet
    # With no estimate, an arm's variance says nothing of its mean, so it looks like the leader's.
    relative = np.where(known, relative, leader_relative)
    own_left, own_batch = left[run] / relative, history.batch[run] / relative
    precision = np.where(known, worth, own_batch)
    root = np.sqrt(precision)
    errors = gap * root
    leader_precision = arms.highest(np.where(leads | ~known, precision, 0))[run]
    paired = errors / np.sqrt(1 + precision / leader_precision)
    rivals = arms.total(np.exp(-0.5 * np.minimum(paired, 8) ** 2))
    widest = arms.highest(1 / root)[run]
    cost = (best[run] - mean) / spread[run] * np.sqrt(own_left)
    next_precision = precision + own_batch

    # Each arm among those that have been tried, which tell how far apart the means are.
    seen = arms.total(tried.astype(float))
    counted = np.maximum(seen, 1)
    middle = arms.total(gap * tried) / counted
    offset = middle[run] - gap
    noise = arms.total(tried / precision) / counted + (seen == 0)
    scatter = np.sqrt((arms.total(offset**2 * tried) + noise) / counted)

    # The leader against the prior.
    bounded = ~np.isnan(facts.ceiling)
    room = -below(np.where(bounded, facts.ceiling, best))
    prior_root = np.sqrt(facts.weight)
    above_prior = below(np.where(told, facts.centre, best))
    room_in_prior = room * np.where(told, prior_root, 1)

    # One batch of an arm, against the most that a better arm could gain in the pulls left.
    headroom = np.maximum(np.where(bounded, facts.ceiling - best, np.inf), 0)[run]
    headroom += 0.25 * spread[run] / np.sqrt(leader_precision)
    outlay = (best[run] - mean) * (history.batch / left)[run] / headroom

    steps = np.clip(history.steps_left, 1, MOST_STEPS)
    by_arm = [
        np.minimum(errors, 6) / 2,
        np.minimum(np.log1p(errors), 4),
        np.minimum(paired, 6) / 2,
        np.minimum(np.log1p(cost), 7) / 2,
        np.log(own_left / next_precision).clip(-6, 10) / 4,
        np.sqrt(np.minimum(np.log1p((own_left - own_batch) / next_precision), 10)) - 1,
        np.log(leader_precision / precision).clip(-9, 9) / 3 * known,
        np.sqrt(own_batch / next_precision),
        leads,
        ~tried,
        ~known,
        own.weight / precision,
        ((above_prior[run] - gap) * prior_root[run]).clip(-4, 4) / 2,
        bounded[run] / (1 + ((room[run] + gap) * root).clip(0, 100) ** 2 / 2),
        (skew_at(facts, best, spread)[run] / root).clip(-3, 3) / 2,
        own.outliers * (1 - own.floored) / np.sqrt(1 + pulls),
        (offset / scatter[run]).clip(-4, 4) / 2 * known,
        1 / (root * widest),
        np.minimum(np.log1p(gap / widest), 3),
        np.log(relative / leader_relative).clip(-8, 8) / 4,
        np.minimum(np.log1p(30 * outlay), 6) / 2,
    ]
    of_run = [
        np.log(steps) / 4 - 1,
        np.log(np.minimum(facts.n_arms, MOST_ARMS)) / 2 - 1,
        left / facts.horizon,
        1 - seen / facts.n_arms,
        np.log(np.minimum(rivals, MOST_ARMS)) / 2,
        np.minimum(np.log(scatter**2 / noise), 7) / 4,
        told,
        (above_prior * prior_root).clip(-4, 4) / 2,
        bounded / (1 + room_in_prior.clip(0, 100)),
        (facts.kind == BINARY) / np.sqrt(history.batch.clip(1)),
        np.minimum(np.log1p(left / facts.n_arms / np.maximum(history.batch, facts.weight)), 9) / 4,
        np.minimum(middle / scatter, 4) / 2,
        np.log(steps / (1 + facts.n_arms - seen)).clip(-4, 4) / 2,
        np.log(left / history.steps_left.clip(1) / history.batch).clip(-4, 4) / 2,
        facts.floored,
    ]
    return arms.rows(by_arm, of_run)
