"""The entry point `plan`: how an experiment that follows the advice is likely to go."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from agents.advice import arguments
from agents.advice.analysis import analyse
from agents.advice.doubts import OtherReadings
from agents.advice.model import KNOWN, fit_noise
from agents.advice.plan_result import Plan, summary
from agents.advice.simulation import TrueArms, simulate
from agents.advice.verdict import AIMS, Rule, rounded_up
from agents.files.writing import PathLike
from agents.results import plots
from bandit_gym.core import checks as check
from bandit_gym.core.problem import schedule
from bandit_gym.data import Reading, read
from bandit_gym.data.reading import option

MAX_ARMS, MAX_BATCHES, MAX_RUNS = 50, 200, 100_000


def plan(
    data: Any = None,
    *,
    rates: Sequence[float] | None = None,
    means: Sequence[float] | None = None,
    variance: float | None = None,
    horizon: int | None = None,
    batches: int | Sequence[int] = (5, 10, 20),
    aim: str | Sequence[str] = AIMS,
    runs: int = 1000,
    confidence: float = 0.95,
    tolerance: float | None = None,
    min_share: float | None = None,
    minimize: bool = False,
    family: str | None = None,
    seed: int = 0,
    plot: PathLike | None = None,
    **reading: Any,
) -> Plan:
    """Simulate experiments that follow the advice, and return how soon they end and at what cost.

    Args:
        data: A pilot's rewards, as `advise` takes them. Give these, `rates` or `means`.
        rates: Each arm's chance of a success.
        means, variance: Each arm's mean, and the known variance of one pull.
        horizon: The most pulls to spend. By default, twice what an equal split would about need.
        batches: The number of batches that the horizon is divided into, or several to compare.
        aim: `"reward"`, `"verdict"` or both.
        runs: The experiments to simulate for each number of batches and each aim.
        confidence, tolerance, min_share, minimize, family: As in `advise`.
        seed: The random seed.
        plot: A file to draw the plan in.
        **reading: The options of `advise` that say how to read the pilot.
    """
    check.keywords("plan", Reading, reading)
    rule = arguments.checked_rule(confidence, tolerance, minimize)
    counts = [check.integer("--batches", n, low=1, high=MAX_BATCHES) for n in _several(batches)]
    aims = [check.choice("--aim", each, AIMS) for each in _several(aim)]
    runs = check.integer("--runs", runs, low=1, high=MAX_RUNS)
    seed = check.integer("--seed", seed, low=0, high=2**128)
    variance = None if variance is None else check.positive("--variance", variance)
    if plot is not None:
        plots.check_target(plot)
    if sum(each is not None for each in (data, rates, means)) != 1:
        raise ValueError("give one of a pilot's file, --rates and --means")
    if data is None:
        unused = {key: value for key, value in reading.items() if value != getattr(Reading, key)}
        check.absent("without a pilot's file", family=family, **unused)
        arms = _given_arms(rates, means, variance)
        names, notes = tuple(map(str, range(len(arms.means)))), list[str]()
    else:
        arms, names, notes = _pilot(data, Reading(**reading), family, variance, rule)
    rule = replace(rule, n_arms=len(names))
    min_share = arguments.checked_min_share(min_share, 1, len(names))
    least = 2 * len(names) * max(counts)
    horizon = check.integer(
        "--horizon, with two pulls for each arm in each batch,",
        max(_ample_pulls(arms, rule), least) if horizon is None else horizon,
        low=least,
        high=check.MAX_HORIZON,
    )

    rows = []
    for each, count in product(dict.fromkeys(aims), sorted({*counts})):
        sizes = schedule(horizon, None, count)
        rng = np.random.default_rng([seed, count])
        outcomes = simulate(arms, sizes, rule, each, min_share, runs, rng)
        rows.append({"aim": each, "batches": count} | summary(outcomes, sizes, arms.means, rule))
    result = Plan(
        arms=dict(zip(names, arms.means.tolist(), strict=True)),
        family="bernoulli" if arms.binomial else "gaussian",
        horizon=horizon,
        runs=runs,
        confidence=float(confidence),
        tolerance=None if tolerance is None else rule.tolerance,
        minimize=rule.sign < 0,
        min_share=min_share,
        seed=seed,
        rows=rows,
        notes=notes,
    )
    if plot is not None:
        result.plot(plot)
    return result


def _several(given: Any) -> list[Any]:
    return (
        check.items("--batches or --aim", given, low=1, high=20)
        if check.is_list(given)
        else [given]
    )


def _given_arms(rates: Any, means: Any, variance: float | None) -> TrueArms:
    if rates is not None:
        check.absent("to rates, which fix their own", variance=variance)
        given = check.items("--rates", rates, high=MAX_ARMS)
        return TrueArms(np.array([check.number("a rate", r, low=0, high=1) for r in given]), True)
    if variance is None:
        raise ValueError(f"--means needs the variance of one pull; give {option('variance')}")
    given = check.items("--means", means, high=MAX_ARMS)
    return TrueArms(np.array([check.number("a mean", each) for each in given]), False, variance)


def _pilot(
    data: Any, reading: Reading, family: str | None, variance: float | None, rule: Rule
) -> tuple[TrueArms, tuple[str, ...], list[str]]:
    """Return arms that are like a pilot's, their names, and notes on how they were made."""
    history, family = arguments.with_family(read(data, reading), family, reading)
    names = tuple(check.items("the pilot's arms", history.names, high=MAX_ARMS))
    analysis = analyse(history, family == "bernoulli", variance, rule)
    fit = analysis.fit
    for at in np.flatnonzero(~fit.tried)[:1]:
        raise ValueError(f"the arm {names[at]!r} has no rewards to plan from")
    doubts = OtherReadings(history, reading, analysis).doubts()
    notes = [*history.notes, *(f"Warning: {doubt.text}" for doubt in doubts)]
    notes.append("The pilot's means are taken as true. A small pilot's gaps tend to be too large.")
    noise = fit_noise(fit, analysis.binomial, variance)
    if variance is None and history.units is None:
        if analysis.binomial and noise.excess == 1:
            return TrueArms(fit.means.clip(0, 1), binomial=True), names, notes
        if not (history.batched or analysis.binomial) and noise.variance:
            rows = analysis.history
            rewards = rows.rewards - (0 if rows.periods is None else fit.levels[rows.periods])
            each_arms = [rewards[rows.arms == arm] for arm in range(len(names))]
            return TrueArms.resampling(each_arms), names, notes
    if not noise.variance:
        raise ValueError(
            f"the pilot is too short to give a variance; give {option('variance')}, or "
            f"{option('family', 'bernoulli')} if its rewards count successes"
        )
    notes.append(f"The rewards are drawn as normal, with the known variance {noise.variance:.4g}.")
    return TrueArms(fit.means, variance=float(noise.variance)), names, notes


def _ample_pulls(arms: TrueArms, rule: Rule) -> int:
    """Return twice the pulls at which an equal split would give a verdict, if it had no luck."""
    best = (rule.sign * arms.means).argmax()
    leads = np.delete(abs(arms.means[best] - arms.means), best) + rule.tolerance
    variances = np.delete(arms.variances[best] + arms.variances, best)
    pulls = 1.0  # of each arm
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        per_squared_score = (variances / leads**2).max()
    if per_squared_score < check.MAX_HORIZON:
        for _ in range(4):
            pulls = max(per_squared_score * float(rule.boundary(pulls / 2, KNOWN)), 50)
    else:
        pulls = math.inf
    if 2 * rule.n_arms * pulls > check.MAX_HORIZON / 2:
        raise ValueError(
            "the best arms are too alike for a verdict, so there is no natural end; give "
            f"{option('horizon')} or {option('tolerance')}"
        )
    return rounded_up(2 * rule.n_arms * pulls)
