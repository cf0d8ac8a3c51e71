"""The experiment file."""

import math
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from agents.engine.job import MAX_RUNS
from agents.files.toml import Name, Section, Seed
from agents.results.records import KINDS
from bandit_gym.core import checks as check

VERSION = 1
MAX_CELLS = 100_000
MAX_TOTAL_RUNS = 10**9  # 8 GB of regrets

Record = Annotated[str, AfterValidator(lambda name: check.choice("record", name, KINDS))]
Runs = Annotated[int, Field(ge=1, le=MAX_RUNS)]


class _Gridded(Section):
    name: Name | None = None
    args: dict[str, Any] = Field(default_factory=dict)
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        for key, values in self.grid.items():
            if key in self.args:
                raise ValueError(f"{key} is in both args and grid")
            if len(set(map(repr, values))) < len(values):
                raise ValueError(f"the grid of {key} repeats a value")
        return self

    @property
    def size(self) -> int:
        return math.prod(map(len, self.grid.values()))

    def points(self) -> Iterator[dict[str, Any]]:
        return (
            dict(zip(self.grid, values, strict=True)) for values in product(*self.grid.values())
        )


class EnvironmentEntry(_Gridded):
    id: str
    runs: Runs | None = None
    record: list[Record] | None = None

    @property
    def label(self) -> str:
        return self.name or labelled(self.id, self.args)


class AgentEntry(_Gridded):
    use: str
    only: list[str] | None = None

    @property
    def label(self) -> str:
        return self.name or labelled(self.use, self.args)


class TrainEntry(Section):
    name: Name | None = None
    algo: str = "ppo"
    seeds: Annotated[list[Seed], Field(min_length=1, max_length=1000)] = Field(default=[0, 1, 2])
    settings: dict[str, Any] = Field(default_factory=dict)
    only: list[str] | None = None

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if len(set(self.seeds)) < len(self.seeds):
            raise ValueError("seeds repeats a value")
        return self

    @property
    def label(self) -> str:
        return self.name or f"trained {self.algo}"

    @property
    def size(self) -> int:
        return len(self.seeds)


class Experiment(Section):
    version: int = VERSION
    title: Name | None = None
    runs: Runs = 1000
    seed: Seed = 0
    record: list[Record] = Field(default_factory=list)
    environments: Annotated[list[EnvironmentEntry], Field(min_length=1)]
    agents: list[AgentEntry] = Field(default_factory=list)
    train: list[TrainEntry] = Field(default_factory=list)

    def players(self, env: EnvironmentEntry) -> list[AgentEntry | TrainEntry]:
        entries: list[AgentEntry | TrainEntry] = [*self.agents, *self.train]
        return [each for each in entries if each.only is None or env.label in each.only]

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        labels = [env.label for env in self.environments]
        for name in (name for each in (*self.agents, *self.train) for name in each.only or ()):  # type: ignore[attr-defined]
            check.choice("environment name in only:", name, labels)
        cells = runs = 0
        for env in self.environments:
            if labels.count(env.label) > 1:
                raise ValueError(f"two environments are called {env.label!r}; give each a name")
            if not (players := self.players(env)):
                raise ValueError(f"no agent plays {env.label}; add [[agents]] or [[train]]")
            cells += (count := env.size * sum(each.size for each in players))
            runs += count * (env.runs or self.runs)
        if cells > MAX_CELLS:
            raise ValueError(f"the grids make {cells:,} cells, past the limit of {MAX_CELLS:,}")
        if runs > MAX_TOTAL_RUNS:
            raise ValueError(f"the cells make {runs:,} runs, past the limit of {MAX_TOTAL_RUNS:,}")
        return self


def labelled(name: str, arguments: Mapping[str, Any]) -> str:
    shown = ", ".join(f"{key}={value}" for key, value in arguments.items())
    return f"{name} ({shown})" if shown else name
