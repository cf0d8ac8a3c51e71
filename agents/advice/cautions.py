"""Signs that the figures mislead. One that could change the winner withholds the verdict."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from agents.advice.evidence import Evidence
from agents.advice.fitting import IncomparableError, fit_of
from agents.advice.noise import noise_of
from bandit_gym.core.arrays import Ints
from bandit_gym.data import Reading, Rewards
from bandit_gym.data.column_warnings import doubts_about, names_a_period
from bandit_gym.data.reading import option

_FIRST_ROWS = 1000  # most columns are ruled out by these


class Caution(NamedTuple):
    text: str
    withholds: bool = False


def cautions_about(
    seen: Rewards, reading: Reading, evidence: Evidence, minimize: bool
) -> list[Caution]:
    """`seen` is as it was read, while `evidence` already counts larger as better."""
    return [
        *_misreadings(seen, reading, evidence, minimize),
        *_unused_periods(evidence, reading),
        *_excess(evidence),
    ]


def _misreadings(
    seen: Rewards, reading: Reading, evidence: Evidence, minimize: bool
) -> Iterator[Caution]:
    for doubt in doubts_about(seen, reading):
        other = replace(seen, rewards=doubt.rewards, pulls=doubt.pulls.astype(np.int64))
        leader = int(np.nanargmax(fit_of(other.reversed(False) if minimize else other).means))
        differs = leader != evidence.verdict.leader
        yield Caution(
            doubt.text + f" Read that way, {seen.names[leader]} leads." * differs, differs
        )


def _unused_periods(evidence: Evidence, reading: Reading) -> Iterator[Caution]:
    """Find a spare column of periods, within which the arms compare otherwise."""
    plain, seen, leader = evidence.fit, evidence.fit.seen, evidence.verdict.leader
    if reading.period_column or leader is None:
        return
    for header in sorted(seen.spare, key=lambda each: not names_a_period(each)):
        named = names_a_period(header)
        if (periods := _periods(seen, seen.spare[header], named)) is None:
            continue
        try:
            fit = fit_of(replace(seen, periods=periods))
        except IncomparableError:
            continue
        if fit.inverse is None or not fit.tried[leader]:
            continue
        variances = noise_of(fit, evidence.family, None).variances
        covariance = 0 * fit.inverse if variances is None else fit.covariance(variances)
        errors = np.diag(covariance) + covariance[leader, leader] - 2 * covariance[leader]
        shifts = (fit.means - fit.means[leader]) - (plain.means - plain.means[leader])
        rounding = 1e-9 * np.nanmax(abs(plain.means))
        moved = (abs(shifts) > np.sqrt(errors.clip(0)) / 2 + rounding).any()
        first = int(np.nanargmax(fit.means))
        if moved and (named or first != leader):
            result = f"{seen.names[first]} leads" if first != leader else "their gaps are different"
            yield Caution(
                f"The arms' shares changed with {header!r}, so a trend can pass for a difference "
                f"between them. Compared within each {header!r}, {result}. Give "
                f"{option('period_column', header)}.",
                withholds=True,
            )
            return


def _periods(seen: Rewards, cells: Any, named: bool) -> Ints | None:
    """Number a column's values, if it is named like periods or each arm meets them in order."""
    import pandas as pd

    for rows in (slice(_FIRST_ROWS), slice(None)):
        texts = [str(cell).strip() for cell in cells[rows]]
        periods: Ints = pd.factorize(np.array(texts, dtype=object))[0].astype(np.int64)
        order = seen.arms[rows].argsort(kind="stable")
        returns = (np.diff(periods[order]) < 0) & (np.diff(seen.arms[rows][order]) == 0)
        if (returns.any() and not named) or (periods.max() == _FIRST_ROWS - 1 == len(texts) - 1):
            return None
    return periods


def _excess(evidence: Evidence) -> Iterator[Caution]:
    if evidence.refuted:
        yield Caution(
            f"The rows vary {_times(evidence.refuted)} more than {option('variance')} allows, so "
            "the 95% intervals are too narrow. The chances and the verdict do not use it."
        )
    if evidence.noise.excess:
        drift = f" If the rates drift together, give {option('period_column')}."
        yield Caution(
            f"The counts vary {_times(evidence.noise.excess)} more than binomial counts would. The "
            "intervals, the chances and the verdict rest on their own scatter instead."
            + drift
            * (evidence.fit.inverse is None)
        )


def _times(ratio: float) -> str:
    return f"{ratio:,.{int(ratio < 10)}f} times"
