"""Simulated experiments that follow the advice, with a look after every batch.

`python tests/campaigns.py [RUNS]` prints the tables of docs/advice.md.
"""

import math
import sys
from dataclasses import dataclass, replace

import numpy as np

from agents.advice.allocation import default_min_shares, split_by_chances, with_min_shares
from agents.advice.analysis import analyse
from bandit_gym.data import Rewards

KINDS = ("bernoulli", "known", "estimated")
HARD_KINDS = ("unequal", "skewed", "overdispersed")
RATE = 0.1
DEVIATION = math.sqrt(RATE * (1 - RATE))  # of one pull, for every kind


@dataclass(frozen=True)
class Campaign:
    """Means are `RATE`, and the first arm leads by `gap`. All rise by `trend` over the batches.

    A batch gives a row for each arm. "unequal" arms have a deviation three times the first's,
    "skewed" ones pay nothing in 19 pulls of 20, and "overdispersed" ones have a rate in each batch
    that scatter by a third of itself.
    """

    kind: str
    n_arms: int = 2
    gap: float = 0.0
    trend: float = 0.0
    periods: bool = False
    min_share: float | None = None
    batches: int = 50
    size: int = 200

    def sums(self, means, pulls, rng):
        if self.kind == "overdispersed":
            return rng.binomial(pulls, rng.beta(8, 8 * (1 - means) / means))
        if self.kind == "bernoulli":
            return rng.binomial(pulls, means)
        if self.kind == "skewed":
            return rng.gamma(rng.binomial(pulls, 0.05), means / 0.05)
        scales = np.where(np.arange(self.n_arms) * (self.kind == "unequal"), 3, 1)
        return rng.normal(pulls * means, scales * DEVIATION * np.sqrt(pulls))

    def play(self, rng):
        """Return the first verdict and its batch, or None and inf."""
        family = "bernoulli" if self.kind in ("bernoulli", "overdispersed") else "gaussian"
        variance = DEVIATION**2 if self.kind == "known" else None
        names, arms = tuple(map(str, range(self.n_arms))), np.arange(self.n_arms)
        chances, min_shares, rows = np.full(self.n_arms, math.nan), 0.0, np.zeros((0, 4))
        for batch in range(self.batches):
            pulls = with_min_shares(split_by_chances(chances, self.size, rng), min_shares, rng)
            means = RATE + self.gap * (arms == 0) + self.trend * batch / self.batches
            new = np.column_stack([arms, pulls, 0 * arms + batch, self.sums(means, pulls, rng)])
            rows = np.vstack([rows, new[pulls > 0]])
            played, counts, periods = rows[:, :3].T.astype(np.int64)
            history = Rewards(names, played, rows[:, 3], counts)
            history = replace(history, periods=periods) if self.periods else history
            analysis = analyse(history, family, variance, 0.95, self.n_arms)
            if analysis.gaps.winner is not None:
                return analysis.gaps.winner, batch + 1
            chances = drawn_chances(analysis, rng)
            min_shares = (
                default_min_shares(analysis.gaps) if self.min_share is None else self.min_share
            )
        return None, math.inf

    def outcomes(self, runs, seed=0):
        """Return the share of runs with a wrong verdict, and each run's batches until any."""
        rng = np.random.default_rng(seed)
        winners, batches = zip(*(self.play(rng) for _ in range(runs)), strict=True)
        right = (None, 0) if self.gap else (None,)
        return np.mean([winner not in right for winner in winners]), np.array(batches)


def drawn_chances(analysis, rng):
    """Estimate the chances of being best from normal draws, far quicker than the advice does."""
    fit, noise = analysis.fit, analysis.noise
    if noise.variances is None:
        return np.full_like(fit.means, math.nan)
    normals = rng.standard_normal((len(fit.means), 500))
    if fit.inverse is None:
        errors = np.sqrt(np.maximum(noise.variances, noise.variance) / fit.pulls).T * normals
    else:
        errors = np.linalg.cholesky(fit.covariance(noise.variances)) @ normals
    return np.bincount((fit.means[:, None] + errors).argmax(0), minlength=len(errors)) / 500


def print_tables(runs):
    wrong = {
        "no trend": {},
        "no trend, 5 arms": {"n_arms": 5},
        "no trend, periods": {"periods": True},
        "trend, periods": {"trend": 0.2, "periods": True},
        "trend, no periods": {"trend": 0.2},
    }
    print("Wrong verdicts:", *KINDS, *HARD_KINDS)
    for name, given in wrong.items():
        shares = (Campaign(kind, **given).outcomes(runs)[0] for kind in KINDS + HARD_KINDS)
        print(name, *(f"{share:.1%}" for share in shares), sep=" | ", flush=True)
    print("Median batches to a verdict, and the share of runs that reach one:", *KINDS)
    for periods in (False, True):
        for share in (0.5, None, 0):
            plans = (Campaign(kind, gap=0.1, periods=periods, min_share=share) for kind in KINDS)
            lengths = [plan.outcomes(runs // 5)[1] for plan in plans]
            cells = (f"{np.median(each):g} ({np.isfinite(each).mean():.0%})" for each in lengths)
            print(f"periods={periods}, min_share={share}", *cells, sep=" | ", flush=True)


if __name__ == "__main__":
    print_tables(int(sys.argv[1]) if sys.argv[1:] else 500)
