"""Other ordinary readings of the rows, and whether they would change the verdict.

One rule serves them all. If another reading would change it, the verdict is withheld, and the
warning names the option that settles the doubt.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np

from agents.advice.analysis import Analysis, analyse
from agents.advice.cells import ROUNDING, DisconnectedError, IncomparableError, ratio
from bandit_gym.data import Reading, Rewards
from bandit_gym.data.other_amounts import other_amounts
from bandit_gym.data.other_groups import Grouping, possible_periods, possible_units
from bandit_gym.data.reading import option

_MOVED, _EVIDENT = 0.25, 3.0  # standard errors by which periods move a gap
_SIGNIFICANCE = 0.01  # of a change of shares, and of the likeness of a unit's rows


class Doubt(NamedTuple):
    """A warning, whether it withholds the verdict, and the other reading's analysis."""

    text: str
    withholds: bool
    other: Analysis


class OtherReadings:
    """The readings that the rows allow beside the one that the options give."""

    def __init__(self, history: Rewards, reading: Reading, analysis: Analysis) -> None:
        self._history, self._reading, self._analysis = history, reading, analysis

    def doubts(self) -> list[Doubt]:
        """Return at most one doubt of each kind."""
        if not self._analysis.leaders:
            return []
        kinds = [list(self._amounts()), list(self._trends()), list(self._units())]
        return [max(doubts, key=lambda doubt: doubt.withholds) for doubts in kinds if doubts]

    @cached_property
    def within_periods(self) -> list[tuple[Grouping, Analysis | None]]:
        """The periods that the rows may have, each with the analysis within them.

        There is none if the periods are times, and the arms were played one after the other.
        """
        found: list[tuple[Grouping, Analysis | None]] = []
        if self._history.periods is not None or "trend" in self._reading.dismissed:
            return found
        for grouping in possible_periods(self._history):
            if any(_are_alike(grouping, earlier) for earlier, _ in found):
                continue
            try:
                found.append((grouping, self._analyse(grouping.history)))
            except IncomparableError as error:
                if isinstance(error, DisconnectedError) and grouping.is_timed:
                    found.append((grouping, None))
        return found

    @cached_property
    def for_lifts(self) -> tuple[Grouping | None, Analysis]:
        """The first of those periods between which the shares changed, or else the own reading."""
        from scipy.special import chdtrc

        for grouping, other in self.within_periods:
            if other is None:
                continue
            pulls = other.fit.cells.pulls[:, other.fit.tried]
            expected = np.outer(pulls.sum(1), pulls.sum(0)) / pulls.sum()
            statistic = ((pulls - expected) ** 2 / expected).sum()
            if chdtrc((len(pulls) - 1) * (len(pulls.T) - 1), statistic) < _SIGNIFICANCE:
                return grouping, other
        return None, self._analysis

    def _analyse(self, history: Rewards) -> Analysis:
        own = self._analysis
        return analyse(history, own.binomial, own.variance, own.verdict.rule)

    def _doubt(self, sign: str, fix: str, other: Analysis, evident: bool) -> Iterator[Doubt]:
        """Yield a doubt if the other reading changes the verdict, or if the signs are `evident`."""
        own = self._analysis
        withholds = other.contradicts(own) or own.contradicts(other)
        withholds = withholds or (bool(evident) and own.leaders != other.leaders)
        if withholds or evident:
            yield Doubt(f"{sign}{_outcome(own, other) * withholds} {fix}", withholds, other)

    def _amounts(self) -> Iterator[Doubt]:
        own = self._analysis
        for sign, fix, history, evident in other_amounts(self._history, self._reading):
            # Whole rewards that fit their pulls are most likely successes.
            binomial = bool(history.counts.all()) and (own.binomial or not self._history.batched)
            with suppress(IncomparableError):
                other = analyse(history, binomial, own.variance, own.verdict.rule)
                yield from self._doubt(sign, fix, other, evident)

    def _trends(self) -> Iterator[Doubt]:
        own = self._analysis
        plain, dismissal = own.verdict.pairs, option("dismiss", "trend")
        for grouping, other in self.within_periods:
            if other is None:
                text = (
                    f"By {grouping.header!r}, the arms were played one after the other, so a trend "
                    f"can pass for a gap. Play them together, or give {dismissal} if the means "
                    "cannot drift."
                )
                yield from [Doubt(text, True, own)] * (own.choice is not None)
                continue
            within = other.beside(own.leaders[0])
            shared = within.information > 0
            moves = abs(within.gaps - plain.gaps) * shared
            moves[moves <= ROUNDING * abs(plain.means).max()] = 0
            before, after = (np.sqrt(each.errors()[0].sum(0)) for each in (plain, within))
            moved = moves > _MOVED * np.nan_to_num(np.minimum(before, after), posinf=0)
            if not (moved | (~shared & (plain.information > 0))).any():
                continue
            sign = f"The arms' shares changed {where(grouping)}, so a trend can pass for a gap."
            fix = f"{remedy(grouping)}, or {dismissal} if the means cannot drift."
            # With too few rows for a variance, it is a change of leader that is evident.
            unknown = np.isinf(after).all() and own.leaders != other.leaders
            evident = unknown or (moves > _EVIDENT * after).any()
            yield from self._doubt(sign, fix, other, evident)

    def _units(self) -> Iterator[Doubt]:
        from scipy.special import chdtrc

        if self._history.units is not None or "units" in self._reading.dismissed:
            return
        for grouping in possible_units(self._history):
            other = self._analyse(grouping.history)
            cells = other.fit.cells
            degrees = cells.cluster_degrees * (cells.variances > 0)
            statistic = ratio(cells.cluster_variances, cells.variances) @ degrees
            if chdtrc(degrees.sum(), statistic) < _SIGNIFICANCE:
                header = grouping.header
                sign = f"Rows with the same {header!r} are alike, but were read as independent."
                fix = (
                    f"Give {option('unit_column', header)}, or {option('dismiss', 'units')} if "
                    "they are independent."
                )
                yield from self._doubt(sign, fix, other, statistic > 2 * degrees.sum())


def _are_alike(one: Grouping, other: Grouping) -> bool:
    first, second = one.history.periods, other.history.periods
    return first is not None and second is not None and np.array_equal(first, second)


def _outcome(own: Analysis, other: Analysis) -> str:
    """Return a sentence on what the other reading gives."""
    name = other.history.names[other.leaders[0]]
    if other.choice is not None:
        return f" Read that way, {name} is {'best' if other.verdict.has_winner else 'good enough'}."
    if other.leaders != own.leaders and len(other.leaders) == 1:
        return f" Read that way, {name} leads."
    return " Read that way, there is no verdict yet."


def where(grouping: Grouping) -> str:
    return "along the rows" if grouping.header is None else f"with {grouping.header!r}"


def remedy(grouping: Grouping) -> str:
    """Return the start of a sentence that says how to compare the arms within these periods."""
    named = (("period_column", grouping.header), ("period", grouping.period))
    options = " ".join(option(name, value) for name, value in named if value is not None)
    return f"Give {options or option('period_column') + ' for a column of periods'}"
