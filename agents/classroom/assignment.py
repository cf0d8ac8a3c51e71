"""The assignment file."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from agents.classroom.faults import Limits
from agents.files.toml import Name, Section, Seed, read_toml

VERSION = 1
MAX_RUNS = 100_000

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
    baseline: Name
    name: Name | None = None
    ratio: Amount = 1
    points: Amount

    @property
    def label(self) -> str:
        return self.name or self.baseline


class ProblemEntry(Section):
    id: str
    name: Name | None = None
    args: dict[str, Any] = Field(default_factory=dict)
    runs: Runs | None = None
    thresholds: Annotated[list[Threshold], Field(min_length=1, max_length=20)]

    @property
    def label(self) -> str:
        """It leaves out `args`, which may hold the means."""
        return self.name or self.id

    @property
    def points(self) -> float:
        return sum(each.points for each in self.thresholds)


class Assignment(Section):
    version: int
    title: Name = "Bandit assignment"
    runs: Runs = 200
    seed: Seed
    agent_file: Name | None = None
    agent_class: Name | None = None
    limits: LimitsEntry = LimitsEntry()
    problems: Annotated[list[ProblemEntry], Field(min_length=1, max_length=20)]

    @property
    def points(self) -> float:
        return sum(each.points for each in self.problems)

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        labels = [each.label for each in self.problems]
        for label in labels:
            if labels.count(label) > 1:
                raise ValueError(f"two problems are called {label!r}; give each a name")
        if (file := self.agent_file) and (Path(file).name != file or not file.endswith(".py")):
            raise ValueError(f"agent_file must be a name such as 'agent.py', not {file!r}")
        if self.agent_class and not self.agent_class.isidentifier():
            raise ValueError(f"agent_class must be a class's name, not {self.agent_class!r}")
        return self


def read_assignment(path: Path) -> Assignment:
    if not path.is_file():
        raise ValueError(f"there is no assignment file {path}")
    assignment: Assignment = read_toml(path, Assignment, VERSION)[0]
    return assignment
