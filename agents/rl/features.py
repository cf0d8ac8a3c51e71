"""Defines the feature sets that a saved agent may name. Training and play both read them here.

Saved weights depend on these exact values. To change a set, add one under a new name.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from agents.policies.reward_scales import (
    BINARY,
    Facts,
    deviation_at,
    estimates,
    facts_of,
    has_scale,
    skew_at,
    stabilized_gap,
)
from agents.rl.general_features import (
    MOST_ARMS,
    MOST_STEPS,
    FlatArms,
    RunProblems,
    by_run,
    general_2,
)
from agents.rl.linked_features import FORGETTING, TALLY, forgetting, tally
from bandit_gym import Problem
from bandit_gym.core.arrays import Floats
from bandit_gym.wrappers.features import (
    FAR,
    FeatureExtractor,
    Features,
    History,
    columns,
    deviation,
    invariant,
    last_step,
    share_left,
    squash,
)

CONTEST = "contest"
GENERAL = "general-2"


def with_prior(problem: Problem, history: History, *, log: bool) -> Features:
    """Return a row per arm, from means shrunk towards the prior's.

    With `log`, means are compared by their ratio, as suits arms whose spread follows their mean.
    """
    prior = problem.prior
    if prior is None:
        raise ValueError("the prior and log-prior features need a problem with a prior")
    if "std" in prior:
        centre, weight = prior["mean"], (deviation(problem) / prior["std"]) ** 2
    elif "alpha" in prior:
        weight = prior["alpha"] + prior["beta"]
        centre = prior["alpha"] / weight
    else:
        centre, weight = (prior["low"] + prior["high"]) / 2, 2.0
    left = share_left(problem, history)
    # Rounding decides which arms tie for the lead, and saved weights were trained on shares.
    pulls = history.pulls / problem.horizon * problem.horizon
    shrunk = centre + (history.means - centre) * (pulls / (pulls + weight))
    if log:
        level = np.log(np.maximum(shrunk / centre, 1e-6))
    else:
        level = (shrunk - centre) / deviation(problem)
    best = level.max(axis=-1, keepdims=True)
    gap, root = best - level, np.sqrt(pulls + weight)
    return columns(
        squash(gap),
        squash(gap * root),
        math.sqrt(weight) / root,
        np.log1p(pulls.astype(np.float32)) / 4,
        level.clip(-8, 8) / 2,
        best.clip(-8, 8) / 2,
        gap == 0,
        pulls == 0,
        left,
        np.log1p(left * len(problem.batch_sizes)) / 4,
    )


def contest(problem: Problem, history: History) -> Features:
    """Return a row per arm that tells how it stands to its rival, for splits and delays.

    An arm's rival is the leader, and the leader's is the runner-up.
    """
    facts, pulls = _with_least_weight(facts_of(problem)), history.pulls
    pending = np.maximum(history.chosen - pulls, 0)
    mean, worth = estimates(facts, pulls, history.totals)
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

    batch = history.batch[:, None]
    left = np.maximum(history.left[:, None], batch)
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
    gap = stabilized_gap(np.full(mean.size, facts.kind), mean.ravel(), best, spread)
    return gap.clip(-FAR, FAR).reshape(mean.shape)


def general(problem: Problem | RunProblems, history: History) -> Features:
    """Return a row per arm on any problem, with the rows of all runs end to end.

    `general_2` improves on it: this set blurs arms that lie very far apart, and takes the largest
    variance for every arm.
    """
    facts = _with_least_weight(by_run(problem, len(history.left)).facts)
    arms = FlatArms(facts.n_arms)
    pulls, totals = arms.flat(history.pulls), arms.flat(history.totals)
    left, batch = np.maximum(history.left, history.batch), history.batch
    run, single = arms.run, np.float32
    own = Facts._make(each[run] for each in facts)
    mean, worth = estimates(own, pulls, totals)
    known, told = worth > 0, facts.weight > 0
    best = arms.highest(np.where(known, mean, -np.inf))
    best = np.where(np.isfinite(best), best, 0.5)  # nothing is known yet, and any mean will do
    spread = deviation_at(facts, best)
    mean = np.where(known, mean, best[run])
    gap = np.minimum(stabilized_gap(own.kind, mean, best[run], spread[run]), FAR).astype(single)
    cost = np.minimum((best[run] - mean) / spread[run], FAR).astype(single)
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
        """Return how far each run's `level` is under its best estimate."""
        return stabilized_gap(facts.kind, level, best, spread).clip(-FAR, FAR).astype(single)

    bounded = ~np.isnan(facts.ceiling)
    room = -below(np.where(bounded, facts.ceiling, best))
    prior_root = np.sqrt(facts.weight).astype(single)
    above_prior = below(np.where(told, facts.centre, best))
    skew = skew_at(facts, best, spread).clip(-FAR, FAR).astype(single)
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
    of_run = [
        np.log(np.minimum(left / batch, MOST_STEPS)) / 4 - 1,
        np.log(np.minimum(facts.n_arms, MOST_ARMS)) / 2 - 1,
        left / facts.horizon,
        1 - seen / facts.n_arms,
        np.log(np.minimum(rivals, MOST_ARMS)) / 2,
        np.minimum(np.log(scatter**2 / noise), 8) / 4,
        told,
        (above_prior * prior_root).clip(-4, 4) / 2,
        bounded / (1 + (room * prior_root.clip(1)).clip(0, 100)),
        (facts.kind == BINARY) / np.sqrt(batch),
        np.minimum(np.log1p(left / facts.n_arms / np.maximum(batch, facts.weight)), 10) / 4,
    ]
    return arms.rows(by_arm, of_run)


def _with_least_weight(facts: Facts) -> Facts:
    """Return the facts with a prior that is worth no less than float32 features can tell."""
    return facts._replace(weight=np.maximum(facts.weight, 1e-12) * (facts.weight > 0))


class MixtureSet(NamedTuple):
    """A feature set that takes runs of different problems, and its count for each arm."""

    extract: Callable[[Problem | RunProblems, History], Features]
    width: int


MIXTURE_SETS = {"general": MixtureSet(general, 28), GENERAL: MixtureSet(general_2, 36)}
FEATURE_SETS: dict[str, FeatureExtractor] = {
    "invariant": invariant,
    "prior": partial(with_prior, log=False),
    "log-prior": partial(with_prior, log=True),
    "last-step": last_step,
    CONTEST: contest,
    TALLY: tally,
    FORGETTING: forgetting,
    **{name: each.extract for name, each in MIXTURE_SETS.items()},
}
BASIC = ("invariant", "prior", "log-prior")  # any network takes these; they need a variance
LINKED = (TALLY, FORGETTING)  # a linked network takes one of these; they need a variance too
JOINABLE = (*BASIC, "last-step")  # a recurrent network takes several of these, end to end


def features_of(
    names: Sequence[str], problem: Problem, history: History, *, per_arm: bool
) -> Features:
    """Return one set with a row for each arm if `per_arm`, or else a flat row of sets per run."""
    runs, n_arms = history.pulls.shape
    parts = [FEATURE_SETS[name](problem, history) for name in names]
    if per_arm:
        return np.ascontiguousarray(parts[0]).reshape(runs, n_arms, -1)
    return np.concatenate([part.reshape(runs, -1) for part in parts], axis=1)


def has_scale_for(names: Sequence[str], problem: Problem) -> bool:
    """Return whether the problem tells the scale of its rewards, as far as these sets need it."""
    if any(name in (*BASIC, *LINKED) for name in names):
        return bool(problem.variance)
    return has_scale(problem) or set(names) == {"last-step"}
