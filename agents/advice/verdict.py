"""Whether an experiment can stop, the split that stops it soonest, and the pulls still needed."""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from agents.advice.cells import ratio
from agents.advice.gaps import Pairs, mixture_boundary
from agents.advice.model import KNOWN
from bandit_gym.core.arrays import Flags, Floats

DEFAULT_MIN_SHARE = 0.1  # of an equal share
AIMS = ("reward", "verdict")
_AHEAD = np.geomspace(0.01, 10**4, 146)  # the pulls that a forecast tries, over those so far


@dataclass(frozen=True)
class Rule:
    """What the user asks of a verdict.

    `n_arms` counts the withdrawn arms too, since the data may have decided which those are.
    """

    n_arms: int
    alpha: float
    tolerance: float = 0.0
    sign: int = 1  # -1 if lower rewards are better

    def boundary(self, information: Any, degrees: Any) -> Floats:
        """Return the squared t statistic that rules an arm out.

        A wrong leader must pass the best arm, or that must pass one that is as good. Those are
        `n_arms` ways, and each crosses one side of a boundary, which has half its chance.
        """
        return mixture_boundary(information, degrees, 2 * self.alpha / self.n_arms)


@dataclass(frozen=True)
class Verdict:
    """How far each arm trails the leader, in ranges that hold however often one looks."""

    rule: Rule
    leader: Any  # an arm's number, in each experiment
    pairs: Pairs

    @cached_property
    def low(self) -> Floats:
        """The lower ends of the ranges. The leader's own is NaN."""
        return self._end(self.rule.sign)

    @property
    def high(self) -> Floats:
        return -self._end(-self.rule.sign)

    @property
    def rivals(self) -> Flags:
        """The arms that may yet be better than the leader by the tolerance."""
        return self.low <= -self.rule.tolerance

    @property
    def stops(self) -> Any:
        return ~self.rivals.any(-1)

    @property
    def has_winner(self) -> bool:
        """Whether the leader is best, and not merely good enough."""
        return not (self.low <= 0).any()

    @property
    def _leads(self) -> Flags:
        leads: Flags = np.arange(self.pairs.gaps.shape[-1]) == np.asarray(self.leader)[..., None]
        return leads

    def _end(self, sign: int) -> Floats:
        margins = self.pairs.margins(sign, partial(self.rule.boundary, self.pairs.information))
        return np.where(self._leads, math.nan, sign * self.pairs.gaps - np.hypot(*margins))

    def min_shares(self) -> Floats:
        """Return a tenth of an equal share for each arm that has not been ruled out.

        Otherwise a poor arm would get too few pulls ever to be ruled out.
        """
        return np.where(self.low > 0, 0, DEFAULT_MIN_SHARE / self.low.shape[-1])

    def quickest_shares(self) -> Floats:
        """Return the shares that aim at a verdict, in proportion.

        A rival's is the root of its chance of passing the leader. The chance itself would swing the
        shares from batch to batch, which wastes pulls within periods. The leader's is the root of
        the sum of those chances, which balances what a pull of it tells about all the gaps.
        """
        from scipy.special import log_ndtr

        leads = (self.rule.sign * self.pairs.gaps + self.rule.tolerance).clip(0)
        scores = ratio(leads, np.sqrt(self.pairs.errors()[0].sum(0)))
        scores = np.where(np.isfinite(self.low), scores, 0)
        wanted = np.where(self.stops[..., None], ~self._leads, self.rivals)
        logs = np.where(wanted, log_ndtr(-scores) / 2, -math.inf)
        roots = np.exp(logs - logs.max(-1, keepdims=True))
        shares: Floats = roots + self._leads * np.linalg.norm(roots, axis=-1, keepdims=True)
        return shares

    def forecast(self, split: Any, done: int) -> int | None:
        """Return the further pulls to a verdict, if the split and the gaps stay as they are.

        It is None if a rival's variance is unknown, or if there is no end in sight.
        """
        if self.stops:
            return 0
        pairs, rivals, shares = self.pairs, self.rivals, split / split.sum()
        first = shares[self.leader]
        variances, degrees = (each[:, None, rivals] for each in pairs.errors())
        leads = (self.rule.sign * pairs.gaps + self.rule.tolerance)[rivals].clip(0)
        added = done * _AHEAD[:, None] * ratio(first * shares, first + shares)[rivals]
        growth = 1 + ratio(added, pairs.information[rivals])
        degrees = np.minimum((degrees + 1) * growth - 1, KNOWN)
        squared = self.rule.boundary(pairs.information[rivals] * growth, degrees)
        margins = (squared * variances.clip(1e-300)).sum(0) / growth
        enough = (margins < leads**2).all(-1)
        return rounded_up(done * _AHEAD[enough.argmax()]) if enough.any() else None


def rounded_up(pulls: float) -> int:
    """Return the pulls rounded up to two figures.

    >>> rounded_up(12_345.6), rounded_up(0.2)
    (13000, 1)
    """
    step: int = 10 ** max(len(str(math.ceil(pulls))) - 2, 0)
    return math.ceil(pulls / step) * step
