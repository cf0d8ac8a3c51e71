"""Reads an assignment with its handout, builds its exercises, and writes a starter for teachers."""

import secrets
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import Field, PrivateAttr, ValidationInfo, field_validator, model_validator

from agents.arguments import located
from agents.engine.api import Entry, run_entries
from agents.engine.environment import Env, core, make, resolve
from agents.files.toml import Name, Section, Seed, read_toml
from agents.files.writing import claim, write_atomically
from agents.grading.faults import Limits
from agents.grading.loading import NEWEST_FORMAT
from agents.policies.base import STEPPING, lacks
from agents.results.result import Result
from agents.specs import build_agent, find_class, signature_error, split_spec
from bandit_gym import Problem
from bandit_gym.core.arrays import Floats
from bandit_gym.core.user_code import is_blamed

MAX_STEPS = 10**8  # of one submission on one problem: about an hour
MAX_RUNS = 100_000
MAX_PROBLEMS = 20
ASSIGNMENT = "assignment.toml"
HANDOUT = "handout"
SUBMISSIONS = "submissions"
_DRAWS = 100
_NEARLY_ALWAYS = 0.9
_TEMPLATES = {
    ASSIGNMENT: "teacher.toml",
    f"{HANDOUT}/{ASSIGNMENT}": "handout.toml",
    f"{HANDOUT}/agent.py": "agent.py.txt",
}

Runs = Annotated[int, Field(ge=2, le=MAX_RUNS)]
Amount = Annotated[float, Field(gt=0, le=10**6)]


class LimitsEntry(Section):
    cpu_seconds: Amount = 60
    wall_seconds: Amount | None = None
    memory_mb: Annotated[int, Field(ge=256, le=2**20)] = 1024
    output_mb: Annotated[int, Field(ge=1, le=10_000)] = 50

    def resolved(self) -> Limits:
        return Limits.of(self.cpu_seconds, self.wall_seconds, self.memory_mb, self.output_mb)


class Threshold(Section):
    """The points for a mean regret of at most `regret`, or of `ratio` times a baseline's."""

    baseline: Name | None = None
    regret: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
    name: Name | None = None
    ratio: Amount = 1
    points: Amount

    @property
    def label(self) -> str:
        return self.name or self.baseline or "a fixed regret"

    @property
    def target(self) -> str:
        return f"{self.ratio:g} × the regret of {self.label}" if self.baseline else self.label

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.baseline is None) == (self.regret is None):
            raise ValueError("a threshold needs either a baseline or a regret")
        if self.baseline is None and "ratio" in self.model_fields_set:
            raise ValueError("ratio goes with a baseline, not with a regret")
        return self


class _AgentKeys(Section):
    """The keys that choose the agent. A problem inherits them from the top of the file."""

    agent_file: Name | None = None
    agent_class: Name | None = None
    agent_args: dict[str, Any] | None = None
    adapter: Annotated[Path, Field(strict=False)] | None = None

    @field_validator("adapter")
    @classmethod
    def _beside_the_file(cls, adapter: Path, info: ValidationInfo) -> Path:
        assert isinstance(info.context, Path)
        return info.context.parent.absolute() / adapter

    @model_validator(mode="after")
    def _are_names(self) -> Self:
        file = self.agent_file
        if file and (Path(file).name != file or not file.endswith((".py", ".ipynb"))):
            raise ValueError(f"agent_file must be a name such as 'agent.py', not {file!r}")
        if self.agent_class and not self.agent_class.isidentifier():
            raise ValueError(f"agent_class must be a class's name, not {self.agent_class!r}")
        return self


class ProblemEntry(_AgentKeys):
    id: str
    name: Name | None = None
    args: dict[str, Any] = Field(default_factory=dict)
    runs: Runs | None = None
    thresholds: Annotated[list[Threshold], Field(min_length=1, max_length=20)]

    _place: tuple[Path, int] = PrivateAttr()

    @property
    def place(self) -> tuple[Path, int]:
        """The file that defines the problem, and the problem's number there."""
        return self._place

    @property
    def label(self) -> str:
        """The name that students see. It leaves out `args`, which may hold the means."""
        return self.name or self.id

    @property
    def points(self) -> float:
        return sum(each.points for each in self.thresholds)


class Assignment(_AgentKeys):
    version: int
    handout: Name | None = None
    title: Name = "Bandit assignment"
    runs: Runs = 200
    seed: Seed | None = None
    forbid_built_ins: bool = False
    limits: LimitsEntry = LimitsEntry()
    problems: Annotated[list[ProblemEntry], Field(max_length=MAX_PROBLEMS)] = Field([])

    @property
    def points(self) -> float:
        return sum(each.points for each in self.problems)


def read_assignment(path: Path, *, public_only: bool = False) -> Assignment:
    """Return the assignment joined to its handout. With `public_only`, a handout stands alone."""
    assignment = _read(path)
    if assignment.handout is not None:
        handout = _read(file := path.parent / assignment.handout)
        if handout.seed is not None or handout.handout is not None:
            raise ValueError(f"{file} goes to students, so it takes no seed and no handout")
        own = {key: getattr(assignment, key) for key in assignment.model_fields_set}
        own["problems"] = [*handout.problems, *assignment.problems]
        assignment = handout if public_only else handout.model_copy(update=own)
    labels = [each.label for each in assignment.problems]
    if not 1 <= len(labels) <= MAX_PROBLEMS:
        raise ValueError(f"{path} needs from 1 to {MAX_PROBLEMS} [[problems]], not {len(labels)}")
    for label in labels:
        if labels.count(label) > 1:
            raise ValueError(f"{path}: two problems are called {label!r}; give each a name")
    problems = [_completed(each, assignment) for each in assignment.problems]
    return assignment.model_copy(update={"problems": problems})


def _read(path: Path) -> Assignment:
    if not path.is_file():
        raise ValueError(f"there is no assignment file {path}")
    assignment: Assignment = read_toml(path, Assignment, NEWEST_FORMAT)[0]
    for number, problem in enumerate(assignment.problems, 1):
        problem._place = path, number
    return assignment


def _completed(problem: ProblemEntry, assignment: Assignment) -> ProblemEntry:
    """Return the problem with the keys that it inherits filled in."""
    missing = {*_AgentKeys.model_fields, "runs"} - problem.model_fields_set
    return problem.model_copy(update={key: getattr(assignment, key) for key in missing})


def write_starter(folder: Path) -> None:
    """Write an assignment with a random seed, its handout, and a folder for submissions."""
    claim(folder, marker="")
    seed = f"{2**62 + secrets.randbits(62):_}"
    for name, template in _TEMPLATES.items():
        text = (files("agents.grading") / "templates" / template).read_text("utf-8")
        write_atomically(folder / name, text.replace("SEED", seed).encode())
    (folder / SUBMISSIONS).mkdir()


class Exercise(NamedTuple):
    """One problem of an assignment, with its environment and its baselines' results."""

    entry: ProblemEntry
    env: Env
    runs: int
    seed: int
    baselines: dict[str, Result]

    @property
    def problem(self) -> Problem:
        return core(self.env).problem

    def target(self, threshold: Threshold) -> tuple[float, Floats | float]:
        """Return the most mean regret that meets the threshold, and its value in each run."""
        if threshold.baseline is None:
            return threshold.regret or 0.0, threshold.regret or 0.0
        baseline = self.baselines[threshold.baseline]
        return threshold.ratio * baseline.mean, threshold.ratio * baseline.regrets


class ExerciseSet:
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

    def one_arm_warnings(self) -> Iterator[str]:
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
    if entry.adapter is not None:
        _check_adapter(entry.adapter)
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
