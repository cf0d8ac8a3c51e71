"""The keys of an experiment file, and the checks that need no environment or agent."""

import math
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from agents.engine.job import MAX_RUNS
from agents.files.toml import Name, Section, Seed
from agents.results.records import KINDS, MEASURES, REGRET, in_words
from agents.specs import TUNED, is_tuned
from bandit_gym.core import checks as check

VERSION = 1
MAX_CELLS = 100_000
MAX_TOTAL_RUNS = 10**9  # 8 GB of regrets

Record = Annotated[str, AfterValidator(lambda name: check.choice("record", name, KINDS))]
Measure = Annotated[str, AfterValidator(lambda name: check.choice("rank_by", name, MEASURES))]
Objective = Annotated[str, AfterValidator(lambda name: check.choice("objective", name, MEASURES))]
Runs = Annotated[int, Field(ge=1, le=MAX_RUNS)]


class _Gridded(Section):
    """An entry that stands for every combination of the values in its `grid`."""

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
    """One `[[environments]]` section."""

    id: str
    runs: Runs | None = None
    record: list[Record] | None = None
    rank_by: Measure | None = None

    @property
    def label(self) -> str:
        return self.name or labelled(self.id, self.args)


class AgentEntry(_Gridded):
    """One `[[agents]]` section."""

    use: str
    only: list[str] | None = None
    tune: dict[str, Annotated[list[Any], Field(min_length=1)]] | None = None
    objective: Objective | None = None
    on: str | None = None

    @property
    def label(self) -> str:
        use = f"{TUNED}{self.use}" if self.tune and not is_tuned(self.use) else self.use
        aim = f" for {in_words(self.objective)}" if self.objective else ""
        return self.name or labelled(use, self.args) + aim + _from(self.on)


class TrainEntry(Section):
    """One `[[train]]` section."""

    name: Name | None = None
    algo: str = "ppo"
    objective: str = "regret"
    seeds: Annotated[list[Seed], Field(min_length=1, max_length=1000)] = Field(default=[0, 1, 2])
    settings: dict[str, Any] = Field(default_factory=dict)
    on: str | Annotated[list[str], Field(min_length=1)] | None = None
    problems: str | None = None
    start: str | None = None
    callback: str | None = None
    tensorboard_log: str | None = None
    only: list[str] | None = None

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if len(set(self.seeds)) < len(self.seeds):
            raise ValueError("seeds repeats a value")
        if self.problems is not None:
            check.absent("with problems", on=self.on)
        return self

    @property
    def label(self) -> str:
        aim = " for simple regret" * (self.objective == "simple_regret")
        return self.name or f"trained {self.algo}{aim}{_from(self.problems or self.on)}"

    @property
    def size(self) -> int:
        return len(self.seeds)

    @property
    def is_mixture(self) -> bool:
        return self.problems is not None or isinstance(self.on, list)


class Experiment(Section):
    """A whole experiment file."""

    version: int = VERSION
    title: Name | None = None
    runs: Runs = 1000
    seed: Seed = 0
    record: list[Record] = Field(default_factory=list)
    rank_by: Measure = REGRET
    environments: Annotated[list[EnvironmentEntry], Field(min_length=1)]
    agents: list[AgentEntry] = Field(default_factory=list)
    train: list[TrainEntry] = Field(default_factory=list)

    @property
    def entries(self) -> list[AgentEntry | TrainEntry]:
        return [*self.agents, *self.train]

    def players(self, env: EnvironmentEntry) -> list[AgentEntry | TrainEntry]:
        return [each for each in self.entries if each.only is None or env.label in each.only]

    def environment(self, label: str) -> EnvironmentEntry:
        return next(env for env in self.environments if env.label == label)

    def ranks_by(self, env: EnvironmentEntry) -> str:
        return env.rank_by or self.rank_by

    def training_environments(
        self, entry: TrainEntry, playing: EnvironmentEntry
    ) -> list[EnvironmentEntry]:
        """Return the environments that an entry trains on, in order to play on `playing`."""
        return [self.environment(label) for label in _listed(entry.on)] or [playing]

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        labels = [env.label for env in self.environments]
        for name in (name for each in self.entries for name in each.only or ()):
            check.choice("environment name in only:", name, labels)
        trained_on = {
            check.choice("environment name in on:", name, labels)
            for each in self.entries
            for name in _listed(each.on)
        }
        cells = runs = 0
        for env in self.environments:
            if labels.count(env.label) > 1:
                raise ValueError(f"two environments are called {env.label!r}; give each a name")
            if not (players := self.players(env)) and env.label not in trained_on:
                raise ValueError(f"no agent plays {env.label}; add [[agents]] or [[train]]")
            cells += (count := env.size * sum(each.size for each in players))
            runs += count * (env.runs or self.runs)
        if not cells:
            raise ValueError("no agent plays any environment; list some in only")
        if cells > MAX_CELLS:
            raise ValueError(f"the grids make {cells:,} cells, past the limit of {MAX_CELLS:,}")
        if runs > MAX_TOTAL_RUNS:
            raise ValueError(f"the cells make {runs:,} runs, past the limit of {MAX_TOTAL_RUNS:,}")
        return self


def _listed(on: str | list[str] | None) -> list[str]:
    return [on] if isinstance(on, str) else on or []


def _from(on: str | list[str] | None) -> str:
    return "" if on is None else f" from {' and '.join(_listed(on))}"


def labelled(name: str, arguments: Mapping[str, Any]) -> str:
    shown = ", ".join(f"{key}={value}" for key, value in arguments.items())
    return f"{name} ({shown})" if shown else name
