"""The next batch as whole pulls for each arm."""

import numpy as np
from numpy.random import Generator

from agents.advice.verdict import Verdict
from bandit_gym.core import checks as check
from bandit_gym.core.arrays import Floats, Ints
from bandit_gym.core.splitting import largest_remainder

USUAL_FLOOR = 0.1  # of an equal share


def by_chances(chances: Floats, pulls: int, rng: Generator) -> Ints:
    """Split Thompson. An arm whose chance is unknown gets the share of an equal split."""
    unknown = np.isnan(chances)
    shares = np.where(unknown, 1 / len(chances), chances * (1 - unknown.mean()))
    return largest_remainder(shares, pulls, rng)


def usual_floors(verdict: Verdict) -> Floats:
    """Keep a tenth of an equal share for each arm that has not been ruled out.

    Chances alone would starve an arm long before it can be, so that no verdict would ever come.
    """
    return np.where(verdict.low > 0, 0, USUAL_FLOOR / len(verdict.low))


def with_floors(split: Ints, shares: Floats | float, rng: Generator) -> Ints:
    """Raise each arm to its share of the pulls. The others give them up in proportion.

    >>> with_floors(np.array([80, 20, 0]), 0.1, np.random.default_rng(0)).tolist()
    [72, 18, 10]
    """
    pulls = int(split.sum())
    least = np.ceil(np.broadcast_to(shares, len(split)) * pulls * (1 - 1e-14)).astype(np.int64)
    least = least.clip(0, pulls // len(split))
    raised = np.zeros(len(split), dtype=bool)
    while (short := split < least).any():
        raised |= short
        rest = largest_remainder(
            np.where(raised, 0.0, split), pulls - int(least[raised].sum()), rng
        )
        split = np.where(raised, least, rest)
    return split


def checked_share(given: float | None, split: int | None, n_arms: int) -> float | None:
    if given is None:
        return None
    if split is None:
        raise ValueError("--min-share is a share of the next batch, so it needs --split")
    return check.number(f"--min-share, with {n_arms:,} arms,", given, low=0, high=1 / n_arms)
