"""The entry point `advise`, which puts the advice together."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from agents.advice import arguments, notes
from agents.advice.allocation import (
    Allocation,
    BatchRequest,
    fallback_allocation,
    make_allocator,
    next_allocation,
    rows_for_agent,
    split_by_chances,
    with_min_shares,
)
from agents.advice.analysis import LIFTS, analyse, lifts
from agents.advice.doubts import OtherReadings
from agents.advice.model import confidence_intervals, fit_noise
from agents.advice.posterior import chances_and_losses
from agents.advice.result import Advice
from agents.advice.verdict import DEFAULT_MIN_SHARE
from agents.files.writing import PathLike
from agents.results import plots
from agents.results.table import plain
from bandit_gym.core import checks as check
from bandit_gym.core.arrays import Flags
from bandit_gym.data import Reading, Rewards, read


def advise(
    data: Any,
    *,
    agent: Any = None,
    split: int | None = None,
    min_share: float | None = None,
    aim: str = "reward",
    confidence: float = 0.95,
    tolerance: float | None = None,
    control: str | None = None,
    minimize: bool = False,
    arm: str | Sequence[str] | None = None,
    exclude: str | Sequence[str] | None = None,
    variance: float | None = None,
    family: str | None = None,
    horizon: int | None = None,
    batch_size: int | None = None,
    arm_column: str | None = None,
    reward_column: str | None = None,
    pulls_column: str | None = None,
    period_column: str | None = None,
    period: str | None = None,
    unit_column: str | None = None,
    deviation_column: str | None = None,
    cumulative: bool = False,
    dismiss: str | Sequence[str] | None = None,
    arm_columns: str | Sequence[str] | None = None,
    reward_is: str | None = None,
    success: str | None = None,
    sheet: str | Sequence[str] | None = None,
    skip_incomplete: bool = False,
    skip_rows: int = 0,
    decimal: str | None = None,
    encoding: str = "utf-8",
    seed: int = 0,
    plot: PathLike | None = None,
) -> Advice:
    """Return advice on an experiment's rewards so far: the next batch, and whether to stop.

    Args:
        data: The path of a CSV file or a workbook, a list of them, or a data frame.
        agent: An agent, or one as text. By default batch UCB, or split Thompson with `split`.
        split: The pulls of the next batch, to be divided among the arms.
        min_share: The least share of them for each arm. Without it, split Thompson keeps a tenth
            of an equal share for each arm that is not yet ruled out.
        aim: What the split is for: `"reward"` on the way, or the soonest `"verdict"`.
        confidence: The confidence level of the verdict, which holds however often one looks.
        tolerance: A gap, in the rewards' units, that is too small to matter.
        control: The arm to measure the others' lifts against.
        minimize: Whether lower rewards are better.
        arm, exclude: The names of arms not yet tried, and of arms that have been withdrawn.
        variance: The known variance of one pull.
        family: `"bernoulli"` or `"gaussian"`; the former by default if each row is one 0 or 1.
        horizon, batch_size: The pulls in all, and in each batch to come, for agents that plan.
        arm_column, reward_column, pulls_column: The headers, if they are not those words.
        period_column: The header of the periods within which the arms are compared.
        period: `"hour"`, `"day"`, `"week"` or `"month"` groups that column's times, and `"round"`
            takes the periods from the rows' order.
        unit_column: The header of the users or other units, whose rows are not independent.
        deviation_column: The header of each batch's standard deviation per pull.
        cumulative: Whether each row holds its arm's totals to date.
        dismiss: The doubts to set aside: `"trend"`, `"units"`, `"cumulative"` or `"total"`.
        arm_columns: The arms' headers, where each has a column of its own.
        reward_is: `"single"`, or a batch's `"sum"` or `"mean"`.
        success: The outcome that counts as 1, where there are two.
        sheet, skip_incomplete, skip_rows, decimal, encoding: How to read the files.
        seed: The random seed. It is mixed with the number of pulls so far.
        plot: A file to draw the advice in.
    """
    reading = Reading.among(locals())
    if split is not None:
        split = check.integer("--split", split, low=1, high=check.MAX_HORIZON)
    rule = arguments.checked_rule(confidence, tolerance, minimize)
    variance = None if variance is None else check.positive("--variance", variance)
    seed = check.integer("--seed", seed, low=0, high=2**128)
    if plot is not None:
        plots.check_target(plot)
    allocator = make_allocator(agent, split, aim)

    history = arguments.with_untried(read(data, reading), arm)
    coming = arguments.remaining_batches(history, horizon, batch_size, split)
    done = int(history.pulls.sum())
    active, kept = arguments.without_excluded(history, exclude)
    active, family = arguments.with_family(active, family, reading)
    names, binomial = active.names, family == "bernoulli"
    control = arguments.checked_control(control, history.names, names)
    min_share = arguments.checked_min_share(min_share, split, len(names))

    analysis = analyse(active, binomial, variance, replace(rule, n_arms=len(history.names)))
    others = OtherReadings(active, reading, analysis)
    doubts = others.doubts()
    withheld = any(doubt.withholds for doubt in doubts)
    fit, verdict = analysis.fit, analysis.verdict
    chances, losses = chances_and_losses(fit, binomial, variance, rule.sign)
    # The table shows the variance that the agent uses.
    known = allocator.variance(variance)
    shown = fit_noise(fit, binomial, known)
    shown_variance, source = notes.variance_and_source(shown, binomial, known)

    # With the seed alone, every batch of a campaign would get the same random draws.
    rng = np.random.default_rng([seed, done])
    # While a doubt stands, the next batch serves the reading that has yet to be satisfied.
    waiting = [doubt.other.verdict for doubt in doubts if doubt.withholds]
    guide = next((each for each in waiting if not each.stops), verdict)
    chosen: Allocation | None
    if split is not None and aim == "verdict":
        shares = guide.quickest_shares() if analysis.leaders else chances
        chosen = Allocation(split_by_chances(shares, split, rng))
    else:
        rows = rows_for_agent(analysis)
        request = BatchRequest(rows, family, shown_variance, split or 1, coming, allocator.splits)
        chosen = next_allocation(allocator, request, chances, done, rng)
    allocation = chosen or fallback_allocation(rule.sign * fit.means, split, rng)
    floors = DEFAULT_MIN_SHARE / len(names) if withheld else verdict.min_shares()
    by_default = min_share is None and allocator.agent is None
    pulls = with_min_shares(allocation.pulls, floors if by_default else min_share or 0.0, rng)

    low, high = confidence_intervals(fit, shown, binomial and known is None)
    columns = {"mean": fit.means, "low": low, "high": high, "index": allocation.indices}
    columns |= {"next_pulls": None if split is None else pulls, "chance_best": chances}
    columns |= {"expected_loss": losses, "behind_low": verdict.low, "behind_high": verdict.high}
    columns |= dict.fromkeys(LIFTS)
    if control is not None:
        columns |= lifts(others.for_lifts[1], names.index(control), confidence)
    choice = None if withheld or analysis.choice is None else names[analysis.choice]
    leader = names[analysis.leaders[0]] if len(analysis.leaders) == 1 else None
    forecast = verdict.forecast(np.ones(len(names)) if split is None else pulls, done)
    advice = Advice(
        next_arm=names[np.lexsort((-rule.sign * fit.means, -pulls))[0]],
        agent=allocator.name,
        chosen_by_agent=chosen is not None,
        winner=choice if verdict.has_winner else None,
        good_enough=None if tolerance is None else choice,
        leader=leader,
        tied=sorted(names[at] for at in analysis.leaders if leader is None),
        withheld=withheld,
        pulls_to_verdict=None if withheld else forecast,
        confidence=float(confidence),
        tolerance=None if tolerance is None else rule.tolerance,
        control=control,
        minimize=rule.sign < 0,
        aim=aim,
        split=split,
        min_share=min_share,
        seed=seed,
        family=family,
        variance=shown_variance,
        variance_source=source,
        rows=len(history.arms),
        skipped_rows=history.skipped,
        periods=None if analysis.history.periods is None else len(fit.levels),
        arms=_arm_records(history, kept, columns),
        notes=[],
        warnings=notes.warnings(doubts, analysis, variance),
    )
    lines = notes.data_notes(advice, history, active, analysis, reading)
    lines += notes.verdict_notes(advice, analysis, others)
    lines += notes.agent_notes(advice, allocator, allocation, no_horizon=horizon is None)
    lines += notes.next_batch_notes(advice, allocator, verdict, done)
    advice = replace(advice, notes=[*lines, *advice.warnings])
    if plot is not None:
        advice.plot(plot)
    return advice


def _arm_records(history: Rewards, kept: Flags, columns: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the rows of `Advice.arms`, from `columns` that have a value for each kept arm.

    A withdrawn arm has only its pulls and its mean.
    """
    pulls = history.by_arm(history.pulls).astype(np.int64)
    whole: dict[str, Any] = {key: np.full(len(kept), math.nan) for key in columns}
    whole["mean"] = history.by_arm(history.rewards) / np.where(pulls, pulls, math.nan)
    if columns["next_pulls"] is not None:
        whole["next_pulls"] = np.zeros_like(pulls)
    for key, values in columns.items():
        whole[key][kept] = math.nan if values is None else values
    table = plain({"arm": history.names, "pulls": pulls, **whole, "excluded": ~kept})
    return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
