"""Bounds on tail probabilities and on regret, for rewards with light tails.

Source: Liu and Zhao, "Extended UCB Policy for Multi-Armed Bandit with Light-Tailed Reward
Distributions".
"""

import math
from collections.abc import Sequence

from bandit_gym.core import checks as check

__all__ = ["tail_bound", "ucb1_lt_regret"]

ROUNDING = 1 - 1e-5  # constants copied to six figures still count as meeting the theorem


def tail_bound(epsilon: float, pulls: int, zeta: float, u0: float) -> float:
    """Return a bound on the chance that the mean of `pulls` rewards is `epsilon` too high.

    The same bound holds for a mean that is `epsilon` too low. It is Liu and Zhao's Lemma 1.

    >>> round(tail_bound(0.25, 64, zeta=2, u0=0.25), 4)
    0.3679
    """
    epsilon, zeta = check.positive("epsilon", epsilon), check.positive("zeta", zeta)
    pulls = check.integer("pulls", pulls, low=1, high=check.MAX_HORIZON)
    u0 = check.number("u0", u0, above=0, infinite=True)
    return math.exp(-pulls * epsilon * min(epsilon / zeta, u0) / 2)


def ucb1_lt_regret(
    means: Sequence[float],
    horizon: int,
    zeta: float,
    u0: float,
    *,
    a1: float | None = None,
    a2: float | None = None,
) -> float:
    """Return the Liu–Zhao bound on the expected regret of UCB1-LT.

    It is (10) in their Theorem 1, and holds for batches of one pull.

    `a1` and `a2` default to the least that the theorem allows, 8 zeta and a1 / (zeta u0).
    Smaller ones are refused, because the result would be no bound.

    >>> round(ucb1_lt_regret([0.9, 0.6], 10_000, zeta=0.25, u0=math.inf), 1)
    246.9
    """
    values = [check.number("each of means", mean) for mean in check.items("means", means)]
    horizon = check.integer("horizon", horizon, low=1, high=check.MAX_HORIZON)
    zeta, u0 = check.positive("zeta", zeta), check.number("u0", u0, above=0, infinite=True)
    a1 = 8 * zeta if a1 is None else check.number("a1", a1, low=8 * zeta * ROUNDING)
    least = a1 / (zeta * u0)
    a2 = least if a2 is None else check.number("a2", a2, low=least * ROUNDING)
    best = max(values)
    return math.fsum(
        max(4 * a1 / gap, 2 * a2) * math.log(horizon) + gap * (1 + math.pi**2 / 3)
        for mean in values
        if (gap := best - mean) > 0
    )
