"""The entry point `advise`, which checks its arguments and puts the advice together."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from agents.advice.allocation import (
    BatchRequest,
    default_min_shares,
    fallback_allocation,
    make_allocator,
    next_allocation,
    period_adjusted,
    with_min_shares,
)
from agents.advice.analysis import analyse, chances_and_losses
from agents.advice.model import confidence_intervals, fit_means, fit_noise
from agents.advice.notes import agent_notes, data_notes, data_warnings, next_batch_notes
from agents.advice.result import Advice
from agents.files.writing import PathLike
from agents.results import plots
from agents.results.table import plain
from bandit_gym.core import checks as check
from bandit_gym.core.arrays import Flags
from bandit_gym.core.problem import schedule
from bandit_gym.data import Reading, Rewards, arm_name, read
from bandit_gym.data.reading import option
from bandit_gym.data.rewards import similar_name_notes

FAMILIES = ("bernoulli", "gaussian")


def advise(
    data: Any,
    *,
    agent: Any = None,
    split: int | None = None,
    min_share: float | None = None,
    confidence: float = 0.95,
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
    arm_columns: str | Sequence[str] | None = None,
    reward_is: str | None = None,
    success: str | None = None,
    sheet: str | None = None,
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
        confidence: The confidence level of the verdict, which holds however often one looks.
        minimize: Whether lower rewards are better.
        arm, exclude: The names of arms not yet tried, and of arms that have been withdrawn.
        variance: The known variance of one pull.
        family: `"bernoulli"` or `"gaussian"`; the former by default if each row is one 0 or 1.
        horizon, batch_size: The pulls in all, and in each batch to come, for agents that plan.
        arm_column, reward_column, pulls_column: The headers, if they are not those words.
        period_column: The header of the periods within which the arms are compared.
        arm_columns: The arms' headers, where each has a column of its own.
        reward_is: `"single"`, or a batch's `"sum"` or `"mean"`.
        success: The outcome that counts as 1, where there are two.
        sheet, skip_incomplete, skip_rows, decimal, encoding: How to read the files.
        seed: The random seed. It is mixed with the number of pulls so far.
        plot: A file to draw the advice in.
    """
    given = locals()
    reading = Reading(**{name: given[name] for name in Reading.__dataclass_fields__})
    if split is not None:
        split = check.integer("--split", split, low=1, high=check.MAX_HORIZON)
    confidence = check.number("--confidence", confidence, low=0.5, high=0.999999)
    minimize = check.flag("minimize", minimize)
    variance = None if variance is None else check.positive("--variance", variance)
    seed = check.integer("--seed", seed, low=0, high=2**128)
    if plot is not None:
        plots.check_target(plot)
    allocator = make_allocator(agent, split)

    history = _with_untried(read(data, reading), arm)
    coming = _remaining_batches(history, horizon, batch_size, split)
    done = int(history.pulls.sum())
    active, kept = _without_excluded(history, exclude)
    active, family = _with_family(active, family, reading)
    min_share = _checked_min_share(min_share, split, len(active.names))
    oriented = active.reversed(family == "bernoulli") if minimize else active
    analysis = analyse(oriented, family, variance, confidence, len(history.names))
    chances, losses = chances_and_losses(analysis.fit, analysis.noise)
    warnings = data_warnings(active, reading, analysis, minimize)
    # The table shows the rewards with their original sign, and the variance that the agent uses.
    fit = fit_means(active) if minimize else analysis.fit
    noise = fit_noise(fit, family, allocator.variance(variance))

    # With the seed alone, every batch of a campaign would get the same random draws.
    rng = np.random.default_rng([seed, done])
    adjusted = period_adjusted(analysis)
    request = BatchRequest(adjusted, family, noise.variance, split or 1, coming, allocator.splits)
    chosen = next_allocation(allocator, request, chances, done, rng)
    allocation = chosen or fallback_allocation(analysis.fit.means, split, rng)
    by_default = min_share is None and allocator.agent is None
    min_shares = default_min_shares(analysis.gaps) if by_default else min_share or 0.0
    pulls = with_min_shares(allocation.pulls, min_shares, rng)

    gaps = analysis.gaps
    withheld = any(each.withholds for each in warnings)
    low, high = confidence_intervals(fit, noise).T
    columns = {"mean": fit.means, "low": low, "high": high, "index": allocation.indices}
    columns |= {"next_pulls": None if split is None else pulls, "chance_best": chances}
    columns |= {"expected_loss": losses, "behind_low": gaps.low, "behind_high": gaps.high}
    advice = Advice(
        next_arm=active.names[np.lexsort((-analysis.fit.means, -pulls))[0]],
        agent=allocator.name,
        chosen_by_agent=chosen is not None,
        winner=None if withheld or gaps.winner is None else active.names[gaps.winner],
        leader=None if gaps.leader is None else active.names[gaps.leader],
        withheld=withheld,
        confidence=confidence,
        minimize=minimize,
        split=split,
        min_share=min_share,
        seed=seed,
        family=family,
        variance=noise.variance,
        variance_source=noise.source,
        rows=len(history.arms),
        skipped_rows=history.skipped,
        periods=None if fit.inverse is None else len(fit.levels),
        arms=_arm_records(history, kept, columns),
        notes=[],
        warnings=[f"Warning: {warning.text}" for warning in warnings],
    )
    notes = data_notes(advice, history, active, analysis, reading)
    notes += agent_notes(advice, allocator, allocation, no_horizon=horizon is None)
    notes += next_batch_notes(advice, allocator, len(active.names))
    advice = replace(advice, notes=[*notes, *advice.warnings])
    if plot is not None:
        advice.plot(plot)
    return advice


def _with_untried(history: Rewards, untried: Any) -> Rewards:
    """Return the history with the names of the arms that have no rows yet."""
    names = tuple(dict.fromkeys([*history.names, *_names("arm", untried)]))
    if len(names) < 2:
        found = f"only the arm {names[0]!r}" if names else "no rows"
        raise ValueError(f"the data has {found}; name each arm not yet tried with --arm")
    check.integer("the number of arms", len(names), low=2, high=check.MAX_ARMS)
    told = similar_name_notes(history.names)
    notes = (*(note for note in history.notes if note not in told), *similar_name_notes(names))
    return replace(history, names=names, notes=notes)


def _without_excluded(history: Rewards, excluded: Any) -> tuple[Rewards, Flags]:
    """Return the history without the withdrawn arms, and a mask of the arms that are kept."""
    withdrawn = {
        check.choice("arm to exclude", name, history.names) for name in _names("exclude", excluded)
    }
    kept = np.array([name not in withdrawn for name in history.names])
    if kept.sum() < 2:
        raise ValueError(f"{option('exclude')} leaves fewer than two arms to choose from")
    rest = history.only(kept[history.arms])
    names = tuple(name for name in history.names if name not in withdrawn)
    return replace(rest, names=names, arms=kept.cumsum()[rest.arms] - 1), kept


def _with_family(history: Rewards, given: str | None, reading: Reading) -> tuple[Rewards, str]:
    """Return the history and its reward family. Bernoulli rates become whole successes."""
    if given is None:
        return history, "bernoulli" if history.binary else "gaussian"
    if check.choice("--family", given, FAMILIES) != "bernoulli":
        return history, given
    rates = history.rewards / history.pulls
    within = (rates >= 0) & (rates <= 1)
    if reading.reward_is == "mean":
        for at in np.flatnonzero(~within)[:1]:
            name = history.names[history.arms[at]]
            raise ValueError(
                f"--family bernoulli needs rates from 0 to 1, but {name!r} has {rates[at]:g}"
            )
        return replace(history, rewards=history.rewards.round()), given
    for at in np.flatnonzero(~history.counts)[:1]:
        name, reward = history.names[history.arms[at]], history.rewards[at]
        fix = f"; for rates, give {option('reward_is', 'mean')}" if 0 < reward < 1 else ""
        if not history.batched and reward > 1:
            fix = f"; if a row is a batch, name its pulls with {option('pulls_column')}"
        raise ValueError(
            f"--family bernoulli needs counts of successes, but {name!r} has a reward of "
            f"{reward:g} from {history.pulls[at]:,} pulls{fix}"
        )
    return history, given


def _names(flag: str, given: Any) -> list[str]:
    if given is None:
        return []
    several = check.is_list(given) or isinstance(given, set | frozenset)
    names = [*map(arm_name, given if several else [given])]
    if "" in names:
        raise ValueError(f"--{flag} needs a name")
    return sorted(names) if isinstance(given, set | frozenset) else names


def _checked_min_share(given: float | None, split: int | None, n_arms: int) -> float | None:
    if given is None:
        return None
    if split is None:
        raise ValueError("--min-share is a share of the next batch, so it needs --split")
    return check.number(f"--min-share, with {n_arms:,} arms,", given, low=0, high=1 / n_arms)


def _remaining_batches(
    history: Rewards, horizon: int | None, batch_size: int | None, split: int | None
) -> tuple[int, ...] | None:
    """Return the sizes of the batches that are left, or None if there is no horizon."""
    done = sum(history.pulls.tolist())
    check.integer("the pulls so far", done, low=0, high=check.MAX_HORIZON - 1)
    check.integer("--split", split or 1, low=1, high=check.MAX_HORIZON - done)
    if horizon is None:
        if batch_size is not None:
            raise ValueError("--batch-size divides the pulls left, so it needs --horizon")
        return None
    next_ones = "" if split is None else f" and the next {split:,}"
    name = f"--horizon, which counts the {done:,} pulls so far{next_ones},"
    left = check.integer(name, horizon, low=done + (split or 1), high=check.MAX_HORIZON) - done
    if batch_size is None:
        batch_size = split or (int(history.pulls[-1]) if done else 1)
    if split is None:
        return schedule(left, batch_size)
    return (split, *(schedule(left - split, batch_size) if left > split else ()))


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
