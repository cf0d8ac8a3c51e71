"""Reads an assignment with its handout, and writes a starter for teachers."""

import secrets
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PrivateAttr, ValidationInfo, model_validator

from agents.files.toml import Name, Section, Seed, read_toml
from agents.files.writing import claim, write_atomically
from agents.grading.faults import LOAD_SECONDS, Limits
from agents.grading.submissions.sites import SITES
from agents.results.records import KINDS, MEASURES, REGRET, in_words, is_per
from bandit_gym.core import checks as check
from bandit_gym.core.user_code import is_reference, split_file

NEWEST_FORMAT = 2
MAX_RUNS = 100_000
MAX_PROBLEMS = 20
ASSIGNMENT = "assignment.toml"
HANDOUT = "handout"
SUBMISSIONS = "submissions"
_MEASURES = (REGRET, *(name for name in KINDS if is_per("run", name)))
_TEMPLATES = {
    ASSIGNMENT: "teacher.toml",
    f"{HANDOUT}/{ASSIGNMENT}": "handout.toml",
    f"{HANDOUT}/agent.py": "agent.py.txt",
}


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    assert isinstance(info.context, Path)
    return info.context.parent.absolute() / path


Runs = Annotated[int, Field(ge=2, le=MAX_RUNS)]
Amount = Annotated[float, Field(gt=0, le=10**6)]
Number = Annotated[float, Field(allow_inf_nan=False)]
OwnFile = Annotated[Path, Field(strict=False), AfterValidator(_beside_the_file)]
Site = Annotated[str, AfterValidator(lambda name: check.choice("site", name, SITES))]
Measure = Annotated[str, AfterValidator(lambda name: check.choice("measure", name, _MEASURES))]


class LimitsEntry(Section):
    cpu_seconds: Amount = 60
    wall_seconds: Amount | None = None
    load_seconds: Amount = LOAD_SECONDS
    memory_mb: Annotated[int, Field(ge=256, le=2**20)] = 1024
    output_mb: Annotated[int, Field(ge=1, le=10_000)] = 50

    def resolved(self) -> Limits:
        return Limits.of(**self.model_dump())


class Threshold(Section):
    """The points for a mean that is as good as a fixed value, or as `ratio` times a baseline's."""

    baseline: Name | None = None
    regret: Annotated[Number, Field(ge=0)] | None = None
    value: Number | None = None
    measure: Measure = REGRET
    better: Literal["lower", "higher"] | None = None
    name: Name | None = None
    ratio: Amount = 1
    points: Amount

    @property
    def level(self) -> float | None:
        """The fixed value to reach, if there is no baseline."""
        return self.value if self.regret is None else self.regret

    @property
    def higher_is_better(self) -> bool:
        return self.better == "higher" if self.better else self.measure == "reward"

    @property
    def label(self) -> str:
        return self.name or self.baseline or "a fixed value"

    @property
    def target(self) -> str:
        if self.baseline is None:
            return self.label
        return f"{self.ratio:g} × the {in_words(self.measure)} of {self.label}"

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if [self.baseline, self.regret, self.value].count(None) != 2:
            raise ValueError("a threshold needs either a baseline or a regret, or else a value")
        if self.baseline is None and "ratio" in self.model_fields_set:
            raise ValueError("ratio goes with a baseline, not with a regret or a value")
        if self.regret is not None and self.measure not in MEASURES:
            raise ValueError(f"{self.measure} is no regret; write value = {self.regret:g}")
        return self


class _AgentKeys(Section):
    """The keys that choose the agent. A problem inherits them from the top of the file."""

    agent_file: Name | None = None
    agent_class: Name | None = None
    agent_args: dict[str, Any] | None = None
    adapter: OwnFile | None = None
    provide: Annotated[list[OwnFile], Field(max_length=100)] = Field([])

    @model_validator(mode="after")
    def _are_names(self) -> Self:
        file = self.agent_file
        if file and (Path(file).name != file or not file.endswith((".py", ".ipynb"))):
            raise ValueError(f"agent_file must be a name such as 'agent.py', not {file!r}")
        if self.agent_class and not self.agent_class.isidentifier():
            raise ValueError(f"agent_class must be a class's name, not {self.agent_class!r}")
        return self


class ProblemEntry(_AgentKeys):
    id: str | None = None
    make: str | None = None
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
        return self.name or self.id or split_file(self.make or "")[1] or ""

    @property
    def measures(self) -> list[str]:
        """What is reported of each submission: its regret, and what the thresholds measure."""
        return list(dict.fromkeys([REGRET, *(each.measure for each in self.thresholds)]))

    @property
    def points(self) -> float:
        return sum(each.points for each in self.thresholds)

    @model_validator(mode="after")
    def _one_environment(self) -> Self:
        if (self.id is None) == (self.make is None):
            raise ValueError("a problem needs either an id or make")
        if self.make is not None and not (is_reference(self.make) and split_file(self.make)[1]):
            raise ValueError(check.wrong("make", self.make, "written as 'course.py:make_env'"))
        return self


class Assignment(_AgentKeys):
    version: int
    handout: Name | None = None
    title: Name = "Bandit assignment"
    runs: Runs = 200
    seed: Seed | None = None
    forbid_built_ins: bool = False
    allow_fitting: bool = False
    site: Site | None = None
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
