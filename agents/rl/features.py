"""The feature sets that a saved agent may name.

Saved weights depend on these exact values. To change a set, add one under a new name.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from bandit_gym import Problem
from bandit_gym.core.arrays import Floats
from bandit_gym.wrappers import features
from bandit_gym.wrappers.features import Extractor, Features, columns, deviation, squash


def with_prior(
    problem: Problem, observation: Floats, arm: Any, reward: Any, *, log: bool
) -> Features:
    """Return a row per arm, from means shrunk towards the prior's.

    With `log`, means are compared by their ratio, as suits arms whose spread follows their mean.
    """
    prior, n_arms = problem.prior, problem.n_arms
    if prior is None:
        raise ValueError("the prior and log-prior features need a problem with a prior")
    if "std" in prior:
        centre, weight = prior["mean"], (deviation(problem) / prior["std"]) ** 2
    elif "alpha" in prior:
        weight = prior["alpha"] + prior["beta"]
        centre = prior["alpha"] / weight
    else:
        centre, weight = (prior["low"] + prior["high"]) / 2, 2.0
    pulls, left = observation[..., :n_arms] * problem.horizon, observation[..., -1:]
    shrunk = centre + (observation[..., n_arms:-1] - centre) * (pulls / (pulls + weight))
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


PER_ARM: dict[str, Extractor] = {
    "invariant": features.invariant,
    "prior": partial(with_prior, log=False),
    "log-prior": partial(with_prior, log=True),
}
FEATURES: dict[str, Extractor] = {**PER_ARM, "last-step": features.last_step}


def extractor(names: Sequence[str], *, flat: bool) -> Extractor:
    return partial(_flattened, names) if flat else FEATURES[names[0]]


def _flattened(names: Sequence[str], problem: Problem, observation: Floats, *last: Any) -> Features:
    shape = (*observation.shape[:-1], -1)
    parts = [FEATURES[name](problem, observation, *last).reshape(shape) for name in names]
    return np.concatenate(parts, axis=-1)
