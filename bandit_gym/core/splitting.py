"""Turns the weights of a split into whole pulls."""

from typing import Any

import numpy as np
from numpy.random import Generator

from bandit_gym.core import checks as check
from bandit_gym.core.arrays import Floats, Ints

_DIGITS = 9  # remainders that agree this far are tied


def checked_weights(name: str, action: Any, shape: tuple[int, ...]) -> Floats:
    allowed = f"{' by '.join(map(str, shape))} weights from 0 to 1, one for each arm, as split=True"
    try:
        weights = np.asarray(action)
    except ValueError:
        raise TypeError(check.wrong(name, action, allowed)) from None
    if weights.shape != shape or weights.dtype.kind not in "biuf":
        raise TypeError(check.wrong(name, action, allowed))
    if not 0 <= weights.min() <= weights.max() <= 1:
        raise ValueError(check.wrong(name, action, allowed))
    return weights.astype(np.float64)


def largest_remainder(weights: Floats, pulls: Any, tie_breakers: Generator | Floats) -> Ints:
    """Divide `pulls` by the weights along the last axis. All zeros mean an equal split.

    Each arm gets its exact share, floored, and the largest remainders get one more. A tie for the
    last of those goes to the highest of `tie_breakers`: a number for each weight, or a generator,
    which draws only if there is such a tie.

    >>> largest_remainder(np.array([0.5, 0.3, 0.1]), 10, np.random.default_rng(0)).tolist()
    [6, 3, 1]
    >>> largest_remainder(np.array([0.25, 0.25, 0.5]), 2, np.array([0.1, 0.9, 0.5])).tolist()
    [0, 1, 1]
    """
    weights, wanted = np.asarray(weights, np.float64), np.asarray(pulls)[..., None]
    weights = weights + ~weights.any(axis=-1, keepdims=True)
    exact = weights / weights.sum(axis=-1, keepdims=True) * wanted
    given = exact.astype(np.int64)
    remainders = np.where(weights > 0, (exact - given).round(_DIGITS), -1)
    spare = wanted - given.sum(axis=-1, keepdims=True)
    first_without = np.minimum(spare, weights.shape[-1] - 1)
    cut = np.take_along_axis(-np.sort(-remainders), first_without, axis=-1)
    more = (remainders > cut) | (spare == weights.shape[-1])
    if (more.sum(axis=-1, keepdims=True) < spare).any():
        turns = (
            -tie_breakers
            if isinstance(tie_breakers, np.ndarray)
            else tie_breakers.random(weights.shape)
        )
        more = np.lexsort((turns, -remainders)).argsort(axis=-1) < spare
    split: Ints = given + more
    return split
