"""Many experiments at once, each of which follows the advice and looks after every batch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from agents.advice.allocation import with_min_shares
from agents.advice.cells import Cells, ratio
from agents.advice.gaps import Pairs
from agents.advice.model import MeansFit, fit_means, fit_noise
from agents.advice.posterior import drawn_chances_and_losses
from agents.advice.verdict import Rule, Verdict
from bandit_gym.core.arrays import Flags, Floats, Ints
from bandit_gym.core.splitting import largest_remainder

_DRAWS = 256  # for the chances of being best, which only guide the split
_BINS = 100
_MOST_FIGURES = 10**6  # runs times arms times the larger of batches and draws, in one go


@dataclass(frozen=True)
class TrueArms:
    """Arms with known means. They are Bernoulli if `binomial`, and else normal with `variance`.

    With `values`, a row for each arm, a pull pays one of those by its `chances`, and the advice has
    to estimate the variance.
    """

    means: Floats
    binomial: bool = False
    variance: float | None = None
    values: Floats | None = None
    chances: Floats | None = None

    @classmethod
    def resampling(cls, rewards: Sequence[Floats]) -> "TrueArms":
        """Return arms that draw from each one's rewards, so finely binned as to keep the tails."""
        values, chances = np.zeros((2, len(rewards), 2 * _BINS))
        for arm, paid in enumerate(rewards):
            steps = np.linspace(0, 1, _BINS, endpoint=False)
            edges = np.union1d(np.quantile(paid, steps), paid.min() + steps * np.ptp(paid))
            bins = np.searchsorted(edges, paid, side="right") - 1
            counts = np.bincount(bins, minlength=2 * _BINS)
            values[arm] = ratio(np.bincount(bins, paid, 2 * _BINS), counts, paid.mean())
            chances[arm] = counts / len(paid)
        return cls(np.array([paid.mean() for paid in rewards]), values=values, chances=chances)

    @property
    def variances(self) -> Floats:
        if self.values is not None and self.chances is not None:
            variances: Floats = (self.chances * (self.values - self.means[:, None]) ** 2).sum(1)
            return variances
        if self.binomial:
            return self.means * (1 - self.means)
        return np.full_like(self.means, self.variance)

    def batch(self, pulls: Ints, rng: Generator) -> Cells:
        """Return the cells of one period in each experiment."""
        squares = cubes = degrees = lowest = highest = none = np.zeros(pulls.shape)
        if self.values is not None and self.chances is not None:
            counts = rng.multinomial(pulls, self.chances)
            totals = (counts * self.values).sum(-1)
            errors = self.values - ratio(totals, pulls)[..., None]
            weighted = counts * errors * errors
            squares, cubes = weighted.sum(-1), (weighted * errors).sum(-1)
            squares *= np.count_nonzero(counts, axis=-1) > 1
            degrees = (pulls - 1.0).clip(0)
            lowest = np.where(counts, self.values, self.values.max()).min(-1)
            highest = np.where(counts, self.values, self.values.min()).max(-1)
        elif self.binomial:
            totals = rng.binomial(pulls, self.means).astype(np.float64)
        else:
            totals = rng.normal(pulls * self.means, np.sqrt(pulls * self.variances))
        grids = pulls[:, None].astype(np.float64), totals[:, None]
        return Cells(*grids, squares, cubes, degrees, lowest, highest, none, none, none)


class Outcomes(NamedTuple):
    """For each experiment: the arm that it named or -1, the pulls until then, and its regret."""

    choices: Ints
    pulls: Floats
    regrets: Floats


def simulate(
    arms: TrueArms,
    sizes: Sequence[int],
    rule: Rule,
    aim: str,
    min_share: float | None,
    runs: int,
    rng: Generator,
) -> Outcomes:
    """Return how experiments end whose batches are their periods.

    The pulls that are left after a verdict go to the arm that it names.
    """
    at_once = max(_MOST_FIGURES // (rule.n_arms * max(len(sizes), _DRAWS)), 1)
    counts = np.diff([*range(0, runs, at_once), runs])
    parts = [_simulate(arms, sizes, rule, aim, min_share, count, rng) for count in counts]
    return Outcomes(*map(np.concatenate, zip(*parts, strict=True)))


def _simulate(
    arms: TrueArms,
    sizes: Sequence[int],
    rule: Rule,
    aim: str,
    min_share: float | None,
    runs: int,
    rng: Generator,
) -> Outcomes:
    losses = (rule.sign * arms.means).max() - rule.sign * arms.means
    outcomes = Outcomes(np.full(runs, -1), np.full(runs, math.inf), np.zeros(runs))
    going, shares, floors = np.arange(runs), np.ones((runs, rule.n_arms)), np.zeros((runs, 1))
    earlier: Cells | None = None
    for size, done in zip(sizes, np.cumsum(sizes), strict=True):
        pulls = largest_remainder(shares, size, rng)
        pulls = with_min_shares(pulls, floors if min_share is None else min_share, rng)
        outcomes.regrets[going] += pulls @ losses
        cells = _joined(earlier, arms.batch(pulls, rng))
        fit = fit_means(cells)
        leaders = (rule.sign * fit.means).argmax(-1)
        verdict = Verdict(rule, leaders, Pairs(cells, leaders, arms.binomial, arms.variance))
        stops = verdict.stops
        outcomes.choices[going[stops]], outcomes.pulls[going[stops]] = leaders[stops], done
        outcomes.regrets[going[stops]] += (sum(sizes) - done) * losses[leaders[stops]]
        if stops.all():
            break
        shares = verdict.quickest_shares() if aim == "verdict" else _chances(fit, arms, rule.sign)
        going, shares, floors = going[~stops], shares[~stops], verdict.min_shares()[~stops]
        earlier = _only(cells, ~stops)
    return outcomes


def _chances(fit: MeansFit, arms: TrueArms, sign: int) -> Floats:
    noise = fit_noise(fit, arms.binomial, arms.variance)
    covariance = fit.covariance(noise.variances)
    return drawn_chances_and_losses(sign * fit.means, covariance, noise.degrees, _DRAWS)[0]


def _only(cells: Cells, runs: Flags) -> Cells:
    arrays: dict[str, Any] = {name: each for name, each in vars(cells).items() if np.ndim(each)}
    return replace(cells, **{name: each[runs] for name, each in arrays.items()})


def _joined(earlier: Cells | None, new: Cells) -> Cells:
    """Return the cells with one more period."""
    if earlier is None:
        return new
    return replace(
        earlier,
        pulls=np.concatenate([earlier.pulls, new.pulls], axis=-2),
        totals=np.concatenate([earlier.totals, new.totals], axis=-2),
        squares=earlier.squares + new.squares,
        cubes=earlier.cubes + new.cubes,
        degrees=earlier.degrees + new.degrees,
        lowest=np.minimum(earlier.lowest, new.lowest),
        highest=np.maximum(earlier.highest, new.highest),
    )
