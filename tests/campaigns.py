"""Simulated experiments that follow the advice, with a look after every batch.

`python tests/campaigns.py [RUNS]` prints the tables of docs/advice-results.md.
"""

import math
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import astuple, dataclass

import numpy as np
import pandas as pd

from agents import advise
from agents.advice.allocation import with_min_shares
from agents.advice.cells import Cells, cells_of
from agents.advice.gaps import Pairs
from agents.advice.model import fit_means, fit_noise
from agents.advice.posterior import drawn_chances_and_losses
from agents.advice.verdict import Rule, Verdict
from bandit_gym.core.splitting import largest_remainder
from bandit_gym.data import Rewards

KINDS = ("bernoulli", "known", "estimated", "unequal", "skewed", "overdispersed")
DEVIATION = 0.3  # of one pull


@dataclass(frozen=True)
class Campaign:
    """Means are `rate`, and the first arm leads by `gap`. All rise by `trend` over the batches.

    A batch gives a row for each arm. "unequal" arms have a deviation three times the first's,
    "skewed" ones pay nothing in 19 pulls of 20, and "overdispersed" ones have a rate in each batch
    that scatters by a third of itself.
    """

    kind: str
    n_arms: int = 2
    rate: float = 0.1
    gap: float = 0.0
    trend: float = 0.0
    periods: bool = False
    aim: str = "reward"
    batches: int = 50
    size: int = 200

    @property
    def binomial(self):
        return self.kind in ("bernoulli", "overdispersed")

    @property
    def variance(self):
        return DEVIATION**2 if self.kind == "known" else None

    def sums(self, batch, pulls, rng):
        arms = np.arange(self.n_arms)
        means = self.rate + self.gap * (arms == 0) + self.trend * batch / self.batches
        if self.kind == "overdispersed":
            return rng.binomial(pulls, rng.beta(8, 8 * (1 - means) / means, pulls.shape))
        if self.kind == "bernoulli":
            return rng.binomial(pulls, means)
        if self.kind == "skewed":
            return rng.gamma(rng.binomial(pulls, 0.05), means / 0.05)
        scales = np.where(arms * (self.kind == "unequal"), 3, 1)
        return rng.normal(pulls * means, scales * DEVIATION * np.sqrt(pulls))

    def outcomes(self, runs, confirm=True):
        """Return the share of runs with a wrong verdict, and each run's batches until any.

        The runs are judged all at once. To `confirm`, each that would stop is put to `advise`
        itself, which may have doubts.
        """
        rng = np.random.default_rng(0)
        winners, batches, going = np.full(runs, -1), np.full(runs, math.inf), np.arange(runs)
        split = largest_remainder(np.ones((runs, self.n_arms)), self.size, rng)
        pulls, sums = np.zeros((2, runs, self.batches, self.n_arms))
        for batch in range(self.batches):
            pulls[going, batch], sums[going, batch] = split, self.sums(batch, split, rng)
            so_far = pulls[going, : batch + 1], sums[going, : batch + 1]
            named, split = self.judged(cells_of_runs(*so_far, self.periods), rng)
            for at in np.flatnonzero((named >= 0) & confirm):
                advice = self.advice(so_far[0][at], so_far[1][at])
                named[at] = int(advice.winner or -1)
                split[at] = [arm["next_pulls"] for arm in advice.arms]
            winners[going], batches[going[named >= 0]] = named, batch + 1
            going, split = going[named < 0], split[named < 0]
            if not going.size:
                break
        return np.mean(winners >= bool(self.gap)), batches

    def judged(self, cells, rng):
        """Return the arm that each run would name or -1, and its next split."""
        fit = fit_means(cells)
        leaders = fit.means.argmax(-1)
        pairs = Pairs(cells, leaders, self.binomial, self.variance)
        verdict = Verdict(Rule(self.n_arms, 0.05), leaders, pairs)
        if self.aim == "verdict":
            shares = verdict.quickest_shares()
        else:
            noise = fit_noise(fit, self.binomial, self.variance)
            covariance = fit.covariance(noise.variances)
            shares = drawn_chances_and_losses(fit.means, covariance, noise.degrees, 256)[0]
            shares[~noise.variances.all(-1)] = 1
        split = largest_remainder(shares, self.size, rng)
        return np.where(verdict.stops, leaders, -1), with_min_shares(
            split, verdict.min_shares(), rng
        )

    def advice(self, pulls, sums):
        batch, arm = np.nonzero(pulls)
        rows = {"arm": arm, "pulls": pulls[batch, arm].astype(int), "reward": sums[batch, arm]}
        return advise(
            pd.DataFrame(rows | ({"batch": batch} if self.periods else {})),
            period_column="batch" if self.periods else None,
            family="bernoulli" if self.binomial else "gaussian",
            variance=self.variance,
            split=self.size,
            aim=self.aim,
        )


def cells_of_runs(pulls, sums, periods):
    """Return the cells of arrays by run, batch and arm. Each run's arms pass for further arms."""
    runs, _, n_arms = pulls.shape
    run, batch, arm = rows = np.nonzero(pulls)
    names, counts = ("",) * (runs * n_arms), pulls[rows].astype(int)
    history = Rewards(names, run * n_arms + arm, sums[rows], counts, periods=batch * periods)
    grids = [
        each.reshape(-1, runs, n_arms).swapaxes(0, 1) for each in astuple(cells_of(history))[:-1]
    ]
    return Cells(*grids[:2], *(each[:, 0] for each in grids[2:]))


def print_tables(runs, pool):
    def outcomes(count, **given):
        return pool.map(Campaign.outcomes, [Campaign(kind, **given) for kind in KINDS], [count] * 6)

    wrong = {
        "no trend": {},
        "no trend, five arms": {"n_arms": 5},
        "no trend, aim verdict": {"aim": "verdict"},
        "no trend, periods": {"periods": True},
        "no trend, periods, aim verdict": {"periods": True, "aim": "verdict"},
        "trend, periods": {"trend": 0.2, "periods": True},
        "trend, no periods": {"trend": 0.2},
    }
    print("Wrong verdicts:", *KINDS)
    for name, given in wrong.items():
        print(
            name, *(f"{share:.1%}" for share, _ in outcomes(runs, **given)), sep=" | ", flush=True
        )
    print("Median batches to a verdict, and the share of runs that reach one:", *KINDS)
    for aim in ("verdict", "reward"):
        for periods in (False, True):
            lengths = [each for _, each in outcomes(runs // 5, gap=0.1, periods=periods, aim=aim)]
            cells = (f"{np.median(each):g} ({np.isfinite(each).mean():.0%})" for each in lengths)
            print(f"aim {aim}, periods={periods}", *cells, sep=" | ", flush=True)


if __name__ == "__main__":
    with ProcessPoolExecutor() as workers:
        print_tables(int(sys.argv[1]) if sys.argv[1:] else 1000, workers)
