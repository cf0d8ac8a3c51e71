"""Whether the leader is the best arm, by a rule that holds however often one looks."""

import math
from dataclasses import dataclass

import numpy as np

from agents.advice.fitting import Fit
from agents.advice.noise import Noise
from agents.advice.sequences import binomial_range, normal_margin
from bandit_gym.core.arrays import Floats


@dataclass(frozen=True)
class Verdict:
    """`low` and `high` bound how far each arm trails the leader. The leader's own are NaN."""

    leader: int | None
    low: Floats
    high: Floats

    @property
    def winner(self) -> int | None:
        return None if (self.low <= 0).any() else self.leader


def verdict_of(fit: Fit, noise: Noise, alpha: float, entrants: int) -> Verdict:
    """Judge arms whose larger mean is better.

    `entrants` counts the withdrawn arms too, since the data may have decided which those are.
    """
    low, high = np.full((2, len(fit.means)), [[-math.inf], [math.inf]])
    if not fit.tried.any():
        return Verdict(None, low, high)
    leader = int(np.nanargmax(fit.means))
    if noise.variances is not None and fit.inverse is not None:
        # Each pair gets its part of alpha; half of that under a variance that is only estimated.
        pairs = math.comb(entrants, 2) * (1 if noise.source == "given" else 2)
        low, high = _within_periods(fit, noise, leader, alpha / pairs)
    elif noise.variances is not None:
        if noise.binomial:
            least, most = binomial_range(fit.totals[0], fit.pulls[0], alpha / entrants)
        else:
            variances, pulls = noise.variances[0], fit.pulls[0]
            margins = normal_margin(variances, pulls, alpha / entrants, degrees=noise.degrees)
            least, most = np.nan_to_num(fit.means) + np.array([-margins, margins])
        low, high = least[leader] - most, most[leader] - least
    low[leader] = high[leader] = math.nan
    return Verdict(leader, low, high)


def _within_periods(fit: Fit, noise: Noise, leader: int, alpha: float) -> tuple[Floats, Floats]:
    """Weigh the difference in each period by n1 n2 / (n1 + n2), and take those weights as pulls."""
    assert noise.variances is not None
    pulls, first = fit.pulls, np.s_[:, [leader]]
    divisors = pulls.clip(1)
    weights = pulls * pulls[first] / (pulls + pulls[first]).clip(1)
    means, errors, total = fit.totals / divisors, noise.variances / divisors, weights.sum(0)
    shares = weights / np.where(total, total, 1)
    gaps = (shares * (means[first] - means)).sum(0)
    variance = (shares * weights * (errors[first] + errors)).sum(0)
    if noise.binomial or noise.excess:
        # Rates may stray from period to period by less than the test for an excess can find.
        strays = shares * weights * (means[first] - means - gaps) ** 2
        variance = np.maximum(variance, (strays / (1 - shares).clip(1e-9)).sum(0))
    if noise.degrees < math.inf and not fit.seen.rewards.min() < 0 < fit.seen.rewards.max():
        # Amounts such as sales scatter less when they happen to be low, and a gap's scatter is
        # mostly that of its smaller arm. So scale it up to the level that equal arms would have.
        equal = shares * (fit.totals[first] + fit.totals) / (pulls[first] + pulls).clip(1)
        met = shares * weights * (means[first] / divisors[first] + means / divisors)
        ratios = np.divide(equal.sum(0), met.sum(0), out=np.ones_like(gaps), where=met.any(0))
        variance *= ratios.clip(1) * ratios.clip(1, 3)  # with the level's square, up to a point
    margins = normal_margin(variance, total, alpha, degrees=noise.degrees)
    return gaps - margins, gaps + margins
