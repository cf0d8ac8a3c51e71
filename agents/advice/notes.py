"""The notes and warnings that go with the advice: how the rows were read, and what may mislead."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from agents.advice.allocation import DEFAULT_MIN_SHARE, Allocation, Allocator
from agents.advice.analysis import Analysis
from agents.advice.model import IncomparableError, fit_means, fit_noise
from agents.advice.result import Advice, listed, rivals
from bandit_gym.core.arrays import Ints
from bandit_gym.data import Reading, Rewards
from bandit_gym.data.column_warnings import column_warnings_about, names_a_period
from bandit_gym.data.reading import option

_SOURCES = {
    "given": "as given",
    "pooled": "pooled over the arms; --variance gives a known one",
    "bound": "the most that 0s and 1s can have, as it cannot be estimated yet",
}
_FIRST_ROWS = 1000  # most columns are ruled out by these


class DataWarning(NamedTuple):
    """A sign that the figures mislead. It withholds the verdict if it could change the winner."""

    text: str
    withholds: bool = False


def data_notes(
    advice: Advice, history: Rewards, active: Rewards, analysis: Analysis, reading: Reading
) -> list[str]:
    """Return notes on how the rows were read, and on where the variance came from."""
    kind = "mean" if reading.reward_is == "mean" else "sum"
    unit = f"a batch's {kind}" if history.batched else "one pull"
    notes = [f"Rows: {advice.rows:,}, each {unit}. Model: {advice.family}.", *history.notes]
    if history.named_by_file:
        notes.append("There is no arm column, so each file is an arm; --arm-column names one.")
    if advice.periods is not None:
        lone = len(active.arms) - len(analysis.fit.history.arms)
        notes.append(
            f"Periods: {advice.periods:,}. The means are compared within them, and given at their "
            "average level."
        )
        notes += [f"Rows left out, as their period has one arm: {lone:,}."] * bool(lone)
    if advice.variance_source is not None:
        notes.append(f"Variance: {advice.variance:.4g}, {_SOURCES[advice.variance_source]}.")
        if advice.family == "gaussian" and advice.variance_source == "pooled" and _counts(active):
            notes.append("If the rewards count successes, --family bernoulli tells more from them.")
        return notes
    until = "the arms' gaps vary" if advice.periods else "an arm has two rows that differ"
    need = "" if advice.chosen_by_agent else f", and {advice.agent} needs it"
    fix = ", or --family bernoulli if the rewards count successes" * _counts(active)
    return [*notes, f"The variance cannot be estimated until {until}{need}. Give --variance{fix}."]


def agent_notes(
    advice: Advice, allocator: Allocator, allocation: Allocation, no_horizon: bool
) -> list[str]:
    """Return notes on what the agent was shown, and on how to read its answer."""
    notes = []
    if advice.split is not None and not allocator.splits and advice.chosen_by_agent:
        notes.append(
            f"{advice.agent} plays one arm a batch, so that arm gets all that --min-share leaves."
        )
    if allocation.indices is not None and advice.split is None:
        if math.inf in allocation.indices:
            notes.append("An arm is due to be tried first, so there are no indices.")
        elif advice.minimize:
            turned = "failures" if advice.family == "bernoulli" else "negated rewards"
            notes.append(f"The agent was given the {turned}, so a larger index is still better.")
    if no_horizon and not allocator.is_ours:
        left = "one pull" if advice.split is None else "only the next batch"
        notes.append(f"With no --horizon, the agent's observation showed {left} left.")
    return notes


def next_batch_notes(advice: Advice, allocator: Allocator, n_arms: int) -> list[str]:
    """Return a note if the next batch keeps pulls for the verdict, or would not bring it nearer."""
    if advice.winner is not None:
        return []
    if advice.split is None:
        hint = "A period with one arm compares nothing; --split divides the next batch."
        return [hint] * (advice.periods is not None)
    usual_pulls = advice.split * DEFAULT_MIN_SHARE / n_arms
    if allocator.agent is None and advice.min_share is None:
        kept = [
            arm["arm"]
            for arm in rivals(advice)
            if arm["chance_best"] is not None
            and arm["chance_best"] * advice.split + 1 < arm["next_pulls"] < usual_pulls + 1
        ]
        reason = "so that a verdict can come; --min-share 0 follows the chances alone."
        return [f"The split keeps some pulls for {listed(kept)}, {reason}"] if kept else []
    short = [arm["arm"] for arm in rivals(advice) if arm["next_pulls"] < int(usual_pulls)]
    if not short:
        return []
    return [
        f"The verdict waits on {listed(short)}, and this split gives next to nothing there. "
        "To stop sooner, give a larger --min-share."
    ]


def _counts(history: Rewards) -> bool:
    return history.batched and bool(history.counts.all())


def data_warnings(
    history: Rewards, reading: Reading, analysis: Analysis, minimize: bool
) -> list[DataWarning]:
    """Return all the warnings. `history` is as it was read, not negated for `minimize`."""
    return [
        *_misreadings(history, reading, analysis, minimize),
        *_unused_periods(analysis, reading),
        *_overdispersion(analysis),
    ]


def _misreadings(
    history: Rewards, reading: Reading, analysis: Analysis, minimize: bool
) -> Iterator[DataWarning]:
    """Yield the reader's column warnings, and say where the other reading has another leader."""
    for warning in column_warnings_about(history, reading):
        other = replace(history, rewards=warning.rewards, pulls=warning.pulls.astype(np.int64))
        leader = int(np.nanargmax(fit_means(other.reversed(False) if minimize else other).means))
        differs = leader != analysis.gaps.leader
        effect = f" Read that way, {history.names[leader]} leads." if differs else ""
        yield DataWarning(warning.text + effect, withholds=differs)


def _unused_periods(analysis: Analysis, reading: Reading) -> Iterator[DataWarning]:
    """Yield a warning if a spare column holds periods within which the arms compare otherwise."""
    plain, history = analysis.fit, analysis.fit.history
    leader = analysis.gaps.leader
    if reading.period_column or leader is None:
        return
    for header in sorted(history.spare, key=lambda each: not names_a_period(each)):
        named = names_a_period(header)
        if (periods := _periods(history, history.spare[header], named)) is None:
            continue
        try:
            fit = fit_means(replace(history, periods=periods))
        except IncomparableError:
            continue
        if fit.inverse is None or not fit.tried[leader]:
            continue
        variances = fit_noise(fit, analysis.family, None).variances
        covariance = 0 * fit.inverse if variances is None else fit.covariance(variances)
        errors = np.diag(covariance) + covariance[leader, leader] - 2 * covariance[leader]
        shifts = (fit.means - fit.means[leader]) - (plain.means - plain.means[leader])
        rounding = 1e-9 * np.nanmax(abs(plain.means))
        moved = (abs(shifts) > np.sqrt(errors.clip(0)) / 2 + rounding).any()
        first = int(np.nanargmax(fit.means))
        if moved and (named or first != leader):
            result = (
                f"{history.names[first]} leads" if first != leader else "their gaps are different"
            )
            yield DataWarning(
                f"The arms' shares changed with {header!r}, so a trend can pass for a difference "
                f"between them. Compared within each {header!r}, {result}. Give "
                f"{option('period_column', header)}.",
                withholds=True,
            )
            return


def _periods(history: Rewards, cells: Any, named: bool) -> Ints | None:
    """Return a column's values as period numbers, if it is named like periods or is in order."""
    import pandas as pd

    for rows in (slice(_FIRST_ROWS), slice(None)):
        texts = [str(cell).strip() for cell in cells[rows]]
        periods: Ints = pd.factorize(np.array(texts, dtype=object))[0].astype(np.int64)
        order = history.arms[rows].argsort(kind="stable")
        returns = (np.diff(periods[order]) < 0) & (np.diff(history.arms[rows][order]) == 0)
        if (returns.any() and not named) or (periods.max() == _FIRST_ROWS - 1 == len(texts) - 1):
            return None
    return periods


def _overdispersion(analysis: Analysis) -> Iterator[DataWarning]:
    """Yield a warning if the rows vary more than a given or a binomial variance allows."""
    if excess := analysis.excess_over_given:
        yield DataWarning(
            f"The rows vary {_times(excess)} more than {option('variance')} allows, so the 95% "
            "intervals are too narrow. The chances and the verdict do not use it."
        )
    if analysis.noise.excess:
        text = (
            f"The counts vary {_times(analysis.noise.excess)} more than binomial counts would. The "
            "intervals, the chances and the verdict rest on their own scatter instead."
        )
        if analysis.fit.inverse is None:
            text += f" If the rates drift together, give {option('period_column')}."
        yield DataWarning(text)


def _times(ratio: float) -> str:
    return f"{ratio:,.{int(ratio < 10)}f} times"
