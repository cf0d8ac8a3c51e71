"""Ranges for the gap between one arm and each of the others.

A gap is a weighted mean of the periods' differences. Each arm brings its own variance, skew and
degrees of freedom, and the two arms' margins add in squares, as in Newcombe's interval. The verdict
and the lifts differ only in their weights and their critical values.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from agents.advice.cells import ROUNDING, Cells, ratio
from agents.advice.model import KNOWN, dispersions, is_excess, least_variance
from bandit_gym.core.arrays import Floats

# The strengths of the mixture's priors, in pulls, and their weights. No data or option moves them.
RHOS = {1: 0.05, 10: 0.05, 100: 0.2, 1000: 0.4, 10000: 0.3}
_NEWTON_STEPS = 5
_UNSEEN_SKEW = 1.5  # times a sample's, which mostly falls short where the tail is long
_CLEAR_LEAD = 3.0  # standard errors of one period
# Counts often vary a little more than binomial ones, and few rows can't prove it. So their scatter
# is used from this p-value down, with this many degrees of freedom added to its own.
_SUSPECT, _ADDED_DEGREES = 0.2, 20
Critical = Callable[[Floats], Floats]  # a squared critical value, from degrees of freedom


def mixture_boundary(information: Any, degrees: Any, alpha: float) -> Floats:
    """Return the squared t statistic at which the mixture reaches 1 / `alpha`.

    The mixture is Robbins' normal one, averaged by `RHOS`. An estimated variance is integrated
    out, as in Lai's, and the boundary is infinite until the degrees of freedom suffice.

    >>> np.sqrt(mixture_boundary(np.array([50, 5000]), KNOWN, 0.05)).round(3).tolist()
    [3.811, 3.245]
    """
    information, degrees = np.broadcast_arrays(np.maximum(information, 1e-9), degrees)
    rhos, parts = np.reshape([[*RHOS], [*RHOS.values()]], (2, -1) + (1,) * information.ndim)
    priors, power = rhos / (information + rhos), (degrees + 1) / 2
    # With x = t^2 / (t^2 + degrees), the logarithm of the mixture is convex. Newton's steps start
    # where one of its terms alone suffices, and so come down to the root from above.
    starts = np.log(priors) / 2 + np.log(alpha * parts)
    x = (-np.expm1(starts / power) / (1 - priors)).min(0).clip(max=1)
    for _ in range(_NEWTON_STEPS):
        learnt = (1 - priors) * x
        terms = np.exp(starts - power * np.log1p(-learnt))
        slope = (terms * power * (1 - priors) / (1 - learnt)).sum(0)
        x = (x - np.log(terms.sum(0)) * terms.sum(0) / slope).clip(max=1)
    return ratio(degrees * x, (1 - x) * (degrees > 0), math.inf)


class Pairs:
    """A reference arm beside each arm. An array with a first axis of two holds both their figures.

    A period in which they have m and n pulls carries the information m n / (m + n), and is weighed
    by that to the given `power`.

    Attributes:
        information: Its sum over the periods.
        means: The two arms' weighted means.
        is_estimated: Whether the variances come from the rows' scatter.
    """

    def __init__(
        self, cells: Cells, reference: Any, binomial: bool, given: float | None, power: float = 1
    ) -> None:
        def both(values: Any) -> Any:
            at = np.expand_dims(reference, [*range(np.ndim(reference), values.ndim)])
            return np.stack(np.broadcast_arrays(np.take_along_axis(values, at, -1), values))

        pulls = both(cells.pulls)
        rates, informations = ratio(both(cells.totals), pulls), ratio(pulls.prod(0), pulls.sum(0))
        weights = informations**power
        self._weights = weights = ratio(weights, weights.sum(-2, keepdims=True))
        self._gaps, self._size = rates[0] - rates[1], abs(rates).max((0, -2))
        self.information, self.means = informations.sum(-2), (weights * rates).sum(-2)
        parts = ratio(weights**2, pulls)
        self._fractions = parts.sum(-2)  # of one pull's variance, that a weighted mean has
        self._periods = ratio(1, (weights**2).sum(-2), 1)  # as many as equal ones would be
        self._counts = counts = binomial and given is None
        self.is_estimated = not binomial and given is None
        self._least = (parts * least_variance(pulls)).sum((0, -2)) * counts

        if counts:
            level = ratio((parts * rates).sum(-2), self._fractions)
            self._variances, self._skews = level * (1 - level), 1 - 2 * level
            own = cells.means * (1 - cells.means)
        else:
            own = cells.variances if given is None else np.full_like(cells.squares, given)
            self._variances = both(own)
            self._skews = both(ratio(_UNSEEN_SKEW * cells.cubes, cells.squares) * self.is_estimated)
        self._degrees = both(cells.degrees if self.is_estimated else np.full_like(own, KNOWN))
        self._varied = both(cells.varied | (not self.is_estimated))
        self._signs = both((cells.lowest >= 0) * 1 - (cells.highest <= 0)) * self.is_estimated
        self._levels = both(cells.means)

        cluster_degrees = both(cells.cluster_degrees)
        if cells.has_units:
            self._fractions *= both(ratio(cells.cluster_variances, own).clip(1))
            self._degrees, cluster_degrees = cluster_degrees, 0 * cluster_degrees
        statistic = (both(dispersions(cells, own, counts=counts)) * cluster_degrees).sum(0)
        self._within = ratio(statistic, cluster_degrees.sum(0)), cluster_degrees.sum(0)
        # With about one row in each cell, only the gaps' scatter between periods gives a variance.
        few = (self._degrees * (self._variances > 0) < self._periods - 1) & self._varied
        self._by_scatter = few.any(0) & self.is_estimated & (not cells.has_units)

    @property
    def gaps(self) -> Floats:
        """The reference arm's mean less each arm's."""
        gaps: Floats = self.means[0] - self.means[1]
        return gaps

    def errors(self) -> tuple[Floats, Floats]:
        """Return the variances of the two means, infinite if unknown, and their degrees."""
        variances, fractions, own, shared = self._noise(self._gaps)
        degrees = np.minimum(own, shared)
        known = (self.information > 0) & (degrees > 0) & ((variances > 0) | self._counts)
        return np.where(known, variances * fractions, math.inf), degrees

    def margins(self, sign: int, critical: Critical) -> Floats:
        """Return how far each of the two means may be off, in the way that lowers `sign` * gap.

        A lead that is clear in every period may vary in size, and its scatter is then no reason for
        doubt. So the gaps are also bounded with every lead cut down to a clear one.
        """
        gaps = sign * self._gaps
        margins = self._margins(sign, critical, gaps)
        if gaps.shape[-2] == 1:
            return margins
        clear = _CLEAR_LEAD * np.sqrt((self._variances * self._fractions).sum(0) * self._periods)
        cut = np.minimum(gaps, clear[..., None, :])
        _, behind = with_cut = self._margins(sign, critical, cut)[::sign]
        reach = (self._weights * (gaps - cut)).sum(-2) + np.hypot(*with_cut)
        better = (reach < np.hypot(*margins)) & ~self._by_scatter
        ahead = np.sqrt((reach**2 - np.where(better, behind, 0) ** 2).clip(0))
        return np.where(better, np.array([ahead, behind])[::sign], margins)

    def _margins(self, sign: int, critical: Critical, gaps: Floats) -> Floats:
        """Return the two margins, where the periods' differences scatter as `gaps` do."""
        variances, fractions, own, shared = self._noise(gaps)
        ways = np.array([-sign, sign]).reshape((2,) + (1,) * (variances.ndim - 1))
        normal = critical(np.full_like(shared, KNOWN))
        if (own < KNOWN).any():
            # Much as in Welch's test, an arm's degrees count for more where it has less of the
            # margin. Its part is taken at its own critical value, as its variance may be far off.
            parts = critical(own).clip(max=KNOWN) * variances * fractions
            own = np.minimum(own * ratio(parts.sum(0), parts, 1), own.sum(0))
        degrees = np.minimum(own, shared)
        squared = critical(degrees) if (degrees < KNOWN).any() else normal
        known = np.isfinite(squared) & (self.information > 0) & ((variances > 0) | self._counts)
        scales = np.where(known, squared, 0) * fractions
        # A skewed arm scatters less when its mean happens to be short. So a margin d solves
        # d^2 = z^2 times the variance that the arm would have at that end, as in Wilson's interval.
        least_skews = ratio(variances, abs(self._levels))
        skews = self._signs * np.maximum(self._signs * self._skews, least_skews)
        skews = np.where(self._signs, skews, self._skews)
        half = (scales if self._counts else normal * fractions) * ways * skews / 2
        bend = 1 + scales * self._counts
        margins = (half + np.sqrt(half**2 + bend * scales * variances)) / bend
        if not self._counts:  # an estimated skew may widen a range, but not narrow it
            margins *= ratio(np.sqrt((scales * variances).sum(0)), np.hypot(*margins)).clip(1)
        # An arm that has always paid one amount may yet pay a rare large one, of any size. Where no
        # reward has had the other sign, it is taken that it cannot fall past 0.
        falls = ~self._varied & (self._signs * ways < 0) & (self._signs[0] == self._signs[1])
        to_zero = abs(self._levels) / (1 + (self._degrees + 1) / normal)
        return np.where(known, margins, np.where(falls, to_zero, math.inf))

    def _noise(self, gaps: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Return the variances per pull, the fractions of them that the means have, and degrees.

        The fractions grow if the rows or the periods' `gaps` scatter more than the variances allow.
        The degrees of freedom are each arm's own, and those of a scatter that the two share.
        """
        from scipy.special import chdtrc

        weights, between = self._weights, self._periods - 1
        errors = gaps - (weights * gaps).sum(-2, keepdims=True)
        errors[abs(errors) <= ROUNDING * self._size[..., None, :]] = 0
        scatter = ratio((weights * errors) ** 2, 1 - weights).sum(-2)
        common = ratio(scatter, (self._fractions * self._varied).sum(0)) * self._varied
        variances = np.where(self._by_scatter, common, self._variances)
        own = np.where(self._by_scatter, KNOWN, self._degrees)
        shared = np.where(self._by_scatter, between, KNOWN)
        expected = np.maximum((variances * self._fractions).sum(0), self._least)
        widening = np.ones_like(scatter)
        for dispersion, count in (self._within, (ratio(scatter, expected), between)):
            excess = is_excess(dispersion, count)
            suspect = self._counts & (chdtrc(count, dispersion * count) < _SUSPECT)
            widening = np.maximum(widening, dispersion * (excess | suspect))
            shared = np.where(suspect, np.minimum(shared, count + _ADDED_DEGREES), shared)
            shared = np.where(excess, np.minimum(shared, count), shared)
        return variances, self._fractions * widening, own, shared
