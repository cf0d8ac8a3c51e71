"""Expands an experiment into cells, one for each agent at each grid point, checking every one."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from agents.engine.environment import Env, core
from agents.engine.job import Job, check_together
from agents.engine.seeding import Purpose
from agents.engine.tuning.tuned import Tuned
from agents.results.records import check_size, records_for, values_per_run
from agents.rl.loading import read_checkpoint
from agents.rl.trained import agent_of
from agents.studies import identity
from agents.studies.corrections import corrections_of
from agents.studies.preparing import Choice, Trainee
from agents.studies.schema import (
    AgentEntry,
    EnvironmentEntry,
    Experiment,
    labelled,
)
from agents.studies.sources import Seeds, Sources
from agents.studies.storage.store import Store


class Cell(NamedTuple):
    """One agent or training seed at one grid point, and what decides its numbers."""

    job: Job
    parts: dict[str, Any]
    corrections: list[str]

    @property
    def key(self) -> str:
        return identity.key_of(*self.parts.values(), *self.corrections)


@dataclass
class Point:
    """One grid point of one environment."""

    entry: EnvironmentEntry
    values: dict[str, Any]
    env: Env
    key: str
    runs: int
    record: tuple[str, ...]
    rank_by: str
    players: dict[str, Seeds | list[Trainee] | list[Choice]]

    @property
    def label(self) -> str:
        return labelled(self.entry.label, self.values)


class Cells:
    def __init__(self, experiment: Experiment, source: Path, out: Path, trust_pickle: bool) -> None:
        self.experiment, self.points = experiment, list[Point]()
        self._sources = Sources(experiment, source, out, trust_pickle)
        self.trainees, self.choices = self._sources.trainees, self._sources.choices
        self.aliases = self._sources.aliases
        self._loaded: dict[Path, tuple[str, Any]] = {}
        built = {id(entry): self._sources.agents(entry) for entry in experiment.agents}
        for entry in filter(experiment.players, experiment.environments):
            players: dict[str, Any] = {}
            for player in experiment.players(entry):
                own = (
                    built[id(player)]
                    if isinstance(player, AgentEntry)
                    else self._sources.trainees_of(player, entry)
                )
                if repeated := own.keys() & players.keys():
                    raise ValueError(
                        f"{source}: two agents are called {min(repeated)!r}; give each a name"
                    )
                players |= own
            self.points += [self._point(entry, values, players) for values in entry.points()]
        check_size(sum(map(_recorded_values, self.points)))  # with agents that are not trained yet
        self._said = check_together(cell.job for cell in self.ready())

    def warn_of_the_prepared(self) -> None:
        """Give the warnings of the agents that have been trained or tuned since."""
        if self.trainees or self.choices:
            check_together((cell.job for cell in self.ready()), self._said)

    def ready(self) -> Iterator[Cell]:
        """Yield each cell whose agent is there."""
        for point in self.points:
            for name in point.players:
                yield from filter(None, self.of(point, name))

    def of(
        self, point: Point, name: str, purpose: Purpose = Purpose.EVALUATION
    ) -> list[Cell | None]:
        """Return the cell of each of an agent's seeds; `None` until it is trained or tuned."""
        cells: list[Cell | None] = []
        record = point.record if purpose is Purpose.EVALUATION else records_for(point.rank_by)
        for seed in point.players[name]:
            with self._sources.at(f"{name} on {point.label}"):
                if (ready := self._agent(seed)) is None:
                    cells.append(None)
                    continue
                key, agent = ready
                job = Job(
                    agent,
                    point.env,
                    runs=point.runs,
                    seed=self.experiment.seed,
                    record=record,
                    purpose=purpose,
                )
            parts = {"agent": key, "environment": point.key, "seed": job.seed}
            parts |= {"purpose": purpose, "block_size": job.size}
            cells.append(Cell(job, parts, corrections_of(agent, job.setting)))
        return cells

    def untrained(self) -> list[Trainee]:
        return [each for path, each in self.trainees.items() if self._trained(path) is None]

    def restore_choices(self, store: Store, fingerprint: str) -> list[Choice]:
        """Take up the tuning that still stands in the store, and return the choices to make."""
        return [each for each in self.choices.values() if not each.restore(store, fingerprint)]

    def reason_to_prepare(self, work: Trainee | Choice) -> str | None:
        """Say why what was trained or tuned before will not do, if there was any."""
        if isinstance(work, Choice):
            return work.reason
        if work.path.exists():
            return f"{work.path} is damaged"
        others = set(work.path.parent.glob(f"{work.algo}-seed{work.seed}-*.npz"))
        unused = others - self.trainees.keys()
        return "the agent that is kept had another problem or other settings" if unused else None

    def _agent(self, seed: tuple[str, Any] | Trainee | Choice) -> tuple[str, Any] | None:
        if isinstance(seed, Trainee):
            return self._trained(seed.path)
        return seed.made if isinstance(seed, Choice) else seed

    def _trained(self, path: Path) -> tuple[str, Any] | None:
        if path not in self._loaded and path.exists():
            with suppress(ValueError):  # a damaged one is trained again
                checkpoint = read_checkpoint(path)
                self._loaded[path] = identity.checkpoint_key(checkpoint), agent_of(checkpoint)
        return self._loaded.get(path)

    def _point(self, entry: EnvironmentEntry, values: dict[str, Any], players: Any) -> Point:
        (env, key), label = self._sources.environment(entry, values), labelled(entry.label, values)
        own = dict(players)
        for name, (seed, *_) in players.items():
            with self._sources.at(place := f"{name} on {label}"):
                if isinstance(seed, Trainee | Choice):
                    Job(seed.stand_in, env, runs=1, seed=0)  # a refusal comes before any work
                elif isinstance(seed[1], Tuned):
                    own[name] = [self._sources.choice(place, seed[0], seed[1], env, key)]
        runs = entry.runs or self.experiment.runs
        record = self.experiment.record if entry.record is None else entry.record
        rank_by = entry.rank_by or self.experiment.rank_by
        return Point(entry, values, env, key, runs, records_for(rank_by, record), rank_by, own)


def _recorded_values(point: Point) -> int:
    cells = sum(map(len, point.players.values()))
    return cells * point.runs * values_per_run(point.record, core(point.env).problem)
