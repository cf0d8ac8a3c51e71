"""Summarises one agent's runs on one problem as a `Result`, and lays results out as data frames."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.results.preparation import Preparation, mean_preparation
from agents.results.records import (
    OPTIMAL,
    REGRET,
    REGRET_SQUARES,
    REGRET_SUM,
    REWARD,
    REWARD_SQUARES,
    Block,
    Records,
    any_used_prior,
)
from agents.results.statistics import (
    Curve,
    Estimate,
    divided,
    estimate_of,
    for_print,
    paired_estimate,
    seeds_curve,
    share_curve,
    t_curve,
    with_variance_of,
)
from agents.results.told import told_in_words
from bandit_gym import Problem
from bandit_gym.core import checks as check
from bandit_gym.core.arrays import Floats, Ints
from bandit_gym.core.user_code import name_of


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """One agent's runs on one problem, as `evaluate` returns them.

    Attributes:
        problem: The problem, as the agent was told it.
        true_problem: The same without the environment's `told`. Scaled regret uses its variance.
        regrets: Each run's final regret; for several training seeds, its mean over them.
        regret_curve: Mean regret so far, on a grid of at most 130 steps.
        optimal_curve: The mean share of the batch that goes to a best arm, at each of those steps.
        compiled: Whether the compiled loop played.
        seed_means: For several training seeds, each one's mean regret. They are then the unit of
            every interval, which also holds the noise of the runs that they share.
        seed_regrets: For several training seeds, each one's final regrets, a row to a seed.
        bound: For UCB1-LT, the Liu–Zhao bound on the mean regret, where its theorem applies.
        reward_curve: The expected reward per pull of what was played, at each step of the grid.
            It is `None` for runs that release 0.1.0 stored.
        records: What `record=` asked for, by name, with a row for each run. For several training
            seeds it is the mean over them, and leaves out `actions`.
        seed_records: For several training seeds, each one's records along a first axis.
        preparation: For a fitted or trained agent, what was chosen and what that cost.
        wrappers: The names of the wrappers that it was played under, from the outside in.
        notes: What a reader of these figures should know, such as the warnings that they came with.
        mean_pulls: Where a wrapper ended runs before the horizon, the mean pulls of a run. Each
            point of a curve then counts the runs that were still playing.
        used_prior: Whether the agent read the values of a `Problem`'s prior. It is `None` for runs
            that releases before 0.3.0 stored.
    """

    problem: Problem
    true_problem: Problem
    regrets: Floats
    regret_curve: Curve
    optimal_curve: Curve
    compiled: bool
    seed_means: Floats | None = None
    seed_regrets: Floats | None = None
    bound: float | None = None
    reward_curve: Curve | None = None
    records: Mapping[str, NDArray[Any]] = field(default_factory=Records)
    seed_records: Mapping[str, NDArray[Any]] | None = None
    preparation: Preparation | None = None
    wrappers: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    mean_pulls: float | None = None
    used_prior: bool | None = None

    @property
    def mean(self) -> float:
        """The mean of the runs' final regrets."""
        return self.estimate.mean

    @property
    def stderr(self) -> float:
        """The standard error of `mean`."""
        return self.estimate.stderr

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% Student t interval of the mean regret, (low, high), or two NaNs for none."""
        return self.estimate.interval

    @property
    def scaled_mean(self) -> float | None:
        """The mean regret over sqrt(variance * pulls played), or `None` with no known variance."""
        return None if self._scale is None else self.mean / self._scale

    @cached_property
    def estimate(self) -> Estimate:
        """The mean regret with its interval. It prints as mean ± half-width."""
        return _with_seeds(estimate_of(self.regrets), self.seed_means)

    def to_frame(self, *, curves: bool = False) -> Any:
        """Return a data frame with each run's regret and records or, with `curves`, the curves."""
        return _curves_frame(self, {}) if check.flag("curves", curves) else _runs_frame(self, {})

    @property
    def _scale(self) -> float | None:
        pulls = self.mean_pulls or self.problem.horizon
        variance = self.true_problem.variance
        return math.sqrt(variance * pulls) if variance else None

    def __repr__(self) -> str:
        seeds = "" if self.seed_means is None else f"{len(self.seed_means)} seeds of "
        parts = [f"regret {self.estimate}", f"{seeds}{len(self.regrets):,} runs"]
        if self.wrappers:
            parts.append(f"under {', '.join(self.wrappers)}")
        parts = [", ".join(parts), *filter(None, [self.preparation and str(self.preparation)])]
        if self.problem != self.true_problem:
            parts.append(f"told {told_in_words([self])}")
        if self.used_prior:
            parts.append("assumed a prior" if self.problem.prior is None else "used the prior")
        return for_print(f"Result({'; '.join([*parts, *self.notes])})")


def result_of(
    problem: Problem, true_problem: Problem, pulls: Ints, block: Block, **facts: Any
) -> Result:
    """Return the `Result` of all of an agent's runs.

    Args:
        pulls: The pulls that were made by each point of the curves.
        facts: The `Result` fields that are known before any run is played.
    """
    sums = block.sums
    runs = np.full(len(pulls), len(block.regrets))
    if block.pulls is not None and block.pulls.min() < problem.horizon:
        runs -= np.sort(block.pulls).searchsorted(pulls)
        pulls, sums, runs = pulls[runs > 0], sums[:, runs > 0], runs[runs > 0]
        facts["mean_pulls"] = float(block.pulls.mean())
    regret = t_curve(pulls, sums[REGRET_SUM], sums[REGRET_SQUARES], runs)
    if not estimate_of(block.regrets).degrees:  # too few runs differ, which sums can't show
        regret = regret._replace(low=regret.low * np.nan, high=regret.high * np.nan)
    optimal = share_curve(pulls, sums[OPTIMAL], runs)
    reward = None
    if not np.isnan(sums[REWARD]).any():
        reward = t_curve(pulls, sums[REWARD], sums[REWARD_SQUARES], runs)
    facts |= {"reward_curve": reward, "records": block.records, "used_prior": block.used_prior}
    return Result(problem, true_problem, block.regrets, regret, optimal, **facts)


def over_seeds(seeds: Sequence[Result]) -> Result:
    """Return one result for all of an algorithm's training seeds."""
    if len(seeds) == 1:
        return seeds[0]
    regrets = np.array([seed.regrets for seed in seeds])
    runs = regrets.shape[1]
    horizon = seeds[0].problem.horizon
    mean_pulls = float(np.mean([seed.mean_pulls or horizon for seed in seeds]))
    optimal = seeds_curve([seed.optimal_curve for seed in seeds], runs)
    rewards = [seed.reward_curve for seed in seeds if seed.reward_curve is not None]
    records = Records(
        {name: np.array([seed.records[name] for seed in seeds]) for name in seeds[0].records}
    )
    return Result(
        seeds[0].problem,
        seeds[0].true_problem,
        regrets.mean(axis=0),
        seeds_curve([seed.regret_curve for seed in seeds], runs),
        optimal._replace(low=np.fmax(optimal.low, 0), high=np.fmin(optimal.high, 1)),
        all(seed.compiled for seed in seeds),
        np.array([seed.mean for seed in seeds]),
        regrets,
        reward_curve=seeds_curve(rewards, runs) if len(rewards) == len(seeds) else None,
        records=Records(
            {name: each.mean(axis=0) for name, each in records.items() if name != "actions"}
        ),
        seed_records=records,
        preparation=mean_preparation([seed.preparation for seed in seeds]),
        wrappers=seeds[0].wrappers,
        notes=tuple(dict.fromkeys(note for seed in seeds for note in seed.notes)),
        mean_pulls=mean_pulls if mean_pulls < horizon else None,
        used_prior=any_used_prior(seed.used_prior for seed in seeds),
    )


def regret_of(result: Result, *, scaled: bool) -> Estimate:
    """Return the mean regret. Scaled, it is NaN where the problem has no variance."""
    return divided(result.estimate, (result._scale or math.nan) if scaled else 1)


def recorded_mean(result: Result, name: str) -> Estimate:
    """Return the mean of regret, or of a record that has one value for each run."""
    if name == REGRET:
        return result.estimate
    values, seed_means = _samples(result, name)
    return _with_seeds(estimate_of(values), seed_means)


def paired_difference(first: Result, second: Result, name: str) -> Estimate:
    """Return the mean difference of paired runs, with the spread of any training seeds added."""
    if first is second:
        return Estimate(0.0, 0.0, math.inf)  # the one difference that is known exactly
    ours, our_seeds = _samples(first, name)
    theirs, their_seeds = _samples(second, name)
    return _with_seeds(paired_estimate(ours, theirs), our_seeds, their_seeds)


def _samples(result: Result, name: str) -> tuple[Floats, Floats | None]:
    """Return each run's value and, for several training seeds, each seed's mean."""
    if name == REGRET:
        return result.regrets, result.seed_means
    seeds = None if result.seed_records is None else result.seed_records[name].mean(axis=1)
    return result.records[name], seeds


def _with_seeds(over_runs: Estimate, *seed_means: Floats | None) -> Estimate:
    """Return the estimate with the variance between training seeds added, by Welch's rule."""
    seeds = [estimate_of(each) for each in seed_means if each is not None]
    return with_variance_of(over_runs.mean, [over_runs, *seeds]) if seeds else over_runs


def runs_by_seed(result: Result) -> Floats:
    """Return a row of final regrets for each training seed. Their mean would thin the tail."""
    return result.regrets[None] if result.seed_regrets is None else result.seed_regrets


def ranked(results: Mapping[str, Result], by: str = REGRET) -> list[str]:
    """Return the names, from the least mean up."""
    return sorted(results, key=lambda name: recorded_mean(results[name], by).mean)


Labels = Mapping[str, Any]
LabelledResult = tuple[str, Result, Labels]  # an agent's name, its result, and where it played


def frame_of(
    rows: Callable[[], Any], entries: Iterable[LabelledResult], *, per_run: bool, curves: bool
) -> Any:
    """Return the data frame of every run, of the curves, or else of the summary `rows`."""
    import pandas as pd

    if check.flag("curves", curves) and per_run:
        raise ValueError("the curves are means over the runs, so give per_run or curves, not both")
    if not (per_run or curves):
        return pd.DataFrame(rows())
    frames = [
        _curves_frame(result, {"agent": name, **place})
        if curves
        else _runs_frame(result, {"agent": name, "replicate": 0, **place})
        for name, result, place in entries
    ]
    return pd.concat(frames, ignore_index=True)


def _runs_frame(result: Result, labels: Labels) -> Any:
    import pandas as pd

    regrets = runs_by_seed(result)
    seeds, runs = np.indices(regrets.shape).reshape(2, -1)
    records = result.records
    if result.seed_records is not None:
        records = {name: np.concatenate(each) for name, each in result.seed_records.items()}
        labels = {**labels, "replicate": seeds}
    parts = [pd.DataFrame({"run": runs, "regret": regrets.ravel(), **labels})]
    parts += [
        pd.DataFrame(rows.reshape(len(rows), -1), columns=_columns(name, rows.shape[1:]))
        for name, rows in records.items()
    ]
    return pd.concat(parts, axis=1)


def _columns(name: str, shape: tuple[int, ...]) -> list[str]:
    """Return a record's column names, one for each of a run's values.

    >>> _columns("reward", ()), _columns("pulls", (2,)), _columns("actions", (1, 2))
    (['reward'], ['pulls_0', 'pulls_1'], ['actions_0_0', 'actions_0_1'])
    """
    return ["_".join([name, *map(str, place)]) for place in np.ndindex(shape)]


def _curves_frame(result: Result, labels: Labels) -> Any:
    import pandas as pd

    columns: dict[str, Any] = {"pulls": result.regret_curve.pulls}
    for name in ("regret", "optimal", "reward"):
        _, *values = getattr(result, f"{name}_curve") or [np.nan] * 4
        columns |= zip((name, f"{name}_low", f"{name}_high"), values, strict=True)
    return pd.DataFrame(columns | dict(labels))


def as_cell(value: Any) -> Any:
    """Return an environment's argument in a form that fills one cell."""
    return str(value) if isinstance(value, list | tuple | dict) else name_of(value) or value
