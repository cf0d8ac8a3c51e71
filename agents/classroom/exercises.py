"""An assignment's problems made real: their environments, and how the baselines do on them."""

from pathlib import Path
from typing import NamedTuple

from agents.classroom.assignment import Assignment, ProblemEntry
from agents.classroom.checking import refuse_splits
from agents.engine.entry import Entry, run_entries
from agents.engine.environment import Env, core, make, resolve
from agents.results.result import Result
from agents.specs.agents import build_agent, split_spec
from agents.specs.environments import located
from bandit_gym.core.user_code import is_blamed

MAX_STEPS = 10**8  # of one submission on one problem: about an hour


class Exercise(NamedTuple):
    entry: ProblemEntry
    env: Env
    runs: int
    baselines: dict[str, Result]


class ExerciseSheet:
    """Making one checks every environment and baseline, and plays nothing."""

    def __init__(self, assignment: Assignment, path: Path) -> None:
        self._problems = []
        for number, entry in enumerate(assignment.problems, 1):
            try:
                self._problems.append(_prepare(assignment, entry, path.parent))
            except (ValueError, TypeError) as error:
                if is_blamed(error):
                    raise
                raise ValueError(f"{path}: in problems #{number}: {error}") from None

    def play_baselines(self) -> list[Exercise]:
        exercises = []
        for exercise, baselines in self._problems:
            results = run_entries(list(baselines.values()), 1, False)
            exercises.append(
                exercise._replace(baselines=dict(zip(baselines, results, strict=True)))
            )
        return exercises


def _prepare(
    assignment: Assignment, entry: ProblemEntry, folder: Path
) -> tuple[Exercise, dict[str, Entry]]:
    env, runs = (
        resolve(make(entry.id, **located(entry.args, folder))),
        entry.runs or assignment.runs,
    )
    refuse_splits(env)
    if (steps := runs * len(core(env).problem.batch_sizes)) > MAX_STEPS:
        raise ValueError(f"the runs make {steps:,} steps, past the limit of {MAX_STEPS:,}")
    baselines = {
        spec: Entry(
            build_agent(*split_spec(spec), folder=folder), env, runs=runs, seed=assignment.seed
        )
        for spec in dict.fromkeys(each.baseline for each in entry.thresholds)
    }
    return Exercise(entry, env, runs, {}), baselines
