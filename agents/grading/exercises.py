"""Builds the environments of an assignment's problems, and plays the baselines on them."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from agents.engine.api import Entry, run_entries
from agents.engine.environment import Env, core, make, resolve
from agents.grading.assignment import Assignment, ProblemEntry, Threshold
from agents.grading.loading import signature_error
from agents.policies.base import STEPPING, lacks
from agents.results.result import Result
from agents.specs.agents import build_agent, find_class, split_spec
from agents.specs.arguments import located
from bandit_gym.core.arrays import Floats
from bandit_gym.core.user_code import is_blamed

MAX_STEPS = 10**8  # of one submission on one problem: about an hour
_DRAWS = 100
_NEARLY_ALWAYS = 0.9


class Exercise(NamedTuple):
    """One problem of an assignment, with its environment and its baselines' results."""

    entry: ProblemEntry
    env: Env
    runs: int
    seed: int
    baselines: dict[str, Result]

    def target(self, threshold: Threshold) -> tuple[float, Floats | float]:
        """Return the most mean regret that meets the threshold, and its value in each run."""
        if threshold.baseline is None:
            return threshold.regret or 0.0, threshold.regret or 0.0
        baseline = self.baselines[threshold.baseline]
        return threshold.ratio * baseline.mean, threshold.ratio * baseline.regrets


class ExerciseSheet:
    """An assignment's exercises. Making it checks them all, but plays nothing."""

    def __init__(self, assignment: Assignment, seed: int) -> None:
        self._problems = []
        for entry in assignment.problems:
            path, number = entry.place
            try:
                self._problems.append(_prepare(entry, seed, path.parent))
            except (ValueError, TypeError) as error:
                if is_blamed(error):
                    raise
                raise ValueError(f"{path}: in problems #{number}: {error}") from None

    def giveaways(self) -> Iterator[str]:
        """Yield a warning for each problem where always playing one arm could get full marks."""
        for exercise, _ in self._problems:
            setting = core(exercise.env).setting
            means = setting.law.draw(np.random.default_rng(0), _DRAWS, setting.problem.n_arms)
            best = means == means.max(axis=1, keepdims=True)
            shares = (best & ~best.all(axis=1, keepdims=True)).mean(axis=0)
            if not setting.shuffle and shares.max() >= _NEARLY_ALWAYS:
                often = "every" if shares.max() == 1 else "nearly every"
                yield (
                    f"in the problem {exercise.entry.label!r}, arm {shares.argmax()} "
                    f"{'is' if setting.drift is None else 'starts as'} the best in {often} run, so "
                    "an agent that always plays it can get full marks; add shuffle = true to args"
                )

    def play_baselines(self) -> list[Exercise]:
        exercises = []
        for exercise, baselines in self._problems:
            results = run_entries(list(baselines.values()), 1, False) if baselines else []
            exercises.append(
                exercise._replace(baselines=dict(zip(baselines, results, strict=True)))
            )
        return exercises


def _prepare(entry: ProblemEntry, seed: int, folder: Path) -> tuple[Exercise, dict[str, Entry]]:
    env = resolve(make(entry.id, **located(entry.args, folder)))
    runs = entry.runs
    assert runs is not None
    if (steps := runs * len(core(env).problem.batch_sizes)) > MAX_STEPS:
        raise ValueError(f"the runs make {steps:,} steps, past the limit of {MAX_STEPS:,}")
    if (adapter := entry.agent.adapter) is not None:
        _check_adapter(adapter)
    baselines = {
        spec: Entry(build_agent(*split_spec(spec), folder=folder), env, runs=runs, seed=seed)
        for spec in dict.fromkeys(each.baseline for each in entry.thresholds)
        if spec is not None
    }
    return Exercise(entry, env, runs, seed, {}), baselines


def _check_adapter(path: Path) -> None:
    """Raise for a faulty adapter, which would otherwise cost every student their marks."""
    if not path.is_file():
        raise ValueError(f"there is no adapter file {path}")
    kind = find_class(path, None)
    if missing := lacks(kind, STEPPING):
        raise ValueError(f"the adapter {kind.__name__} has no method {', '.join(missing)}")
    if signature_error(kind, object):
        raise ValueError(
            f"the adapter is made as {kind.__name__}(student_class), so it needs "
            "`def __init__(self, student_class)`"
        )
