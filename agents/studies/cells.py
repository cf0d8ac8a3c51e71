"""Expands an experiment into cells, one for each agent at each grid point, checking every one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from agents.engine.blocks import Purpose
from agents.engine.environment import Env, core, make, resolve
from agents.engine.job import Job, check_together
from agents.policies.base import BUILT_IN, UnsuitableError
from agents.results.records import check_size, values_per_run
from agents.rl.loading import read_brain
from agents.rl.torch_use import require_extra
from agents.rl.trained import TrainedAgent
from agents.specs import agents as specs
from agents.specs.environments import code_files, located
from agents.studies import identity
from agents.studies.schema import (
    AgentEntry,
    EnvironmentEntry,
    Experiment,
    TrainEntry,
    labelled,
)
from agents.training.api import Training
from bandit_gym.core.user_code import is_blamed, split_file


class Trainee(NamedTuple):
    """An RL agent that the study trains, on its environment's `args` without the grid."""

    label: str
    env_id: str
    env_args: dict[str, Any]
    algo: str
    seed: int
    settings: dict[str, Any]
    path: Path

    def training(self) -> Training:
        return Training(make(self.env_id, **self.env_args), self.algo, self.seed, self.settings)


Seeds = list[tuple[str, Any]]  # an agent's key and itself; several for an algorithm's seeds


@dataclass
class Point:
    """One grid point of one environment."""

    entry: EnvironmentEntry
    values: dict[str, Any]
    env: Env
    key: str
    runs: int
    record: list[str]
    players: dict[str, Seeds | list[Trainee]]

    @property
    def label(self) -> str:
        return labelled(self.entry.label, self.values)


class Cells:
    def __init__(self, experiment: Experiment, source: Path, out: Path, trust_pickle: bool) -> None:
        self.experiment, self.source, self.out = experiment, source, out
        self.trust_pickle, self.points = trust_pickle, list[Point]()
        self.trainees: dict[Path, Trainee] = {}
        self._loaded: dict[Path, tuple[str, Any]] = {}
        built = {id(entry): self._agents(entry) for entry in experiment.agents}
        for entry in experiment.environments:
            players: dict[str, Any] = {}
            for player in experiment.players(entry):
                own = (
                    built[id(player)]
                    if isinstance(player, AgentEntry)
                    else self._trainees(player, entry)
                )
                if repeated := own.keys() & players.keys():
                    raise ValueError(
                        f"{source}: two agents are called {min(repeated)!r}; give each a name"
                    )
                players |= own
            self.points += [self._point(entry, values, players) for values in entry.points()]
        check_size(sum(map(_recorded_values, self.points)))  # with agents that are not trained yet
        check_together(job for _, job in self.every_job())

    def every_job(self) -> Iterator[tuple[str, Job]]:
        """Yield the key and job of each cell whose agent is there."""
        for point in self.points:
            for name in point.players:
                yield from filter(None, self.jobs(point, name))

    def jobs(
        self, point: Point, name: str, purpose: Purpose = Purpose.EVALUATION
    ) -> list[tuple[str, Job] | None]:
        """Return the key and job of each of an agent's seeds; `None` if it is not trained yet."""
        jobs: list[tuple[str, Job] | None] = []
        record = point.record if purpose is Purpose.EVALUATION else ()
        for seed in point.players[name]:
            if isinstance(seed, Trainee) and not seed.path.exists():
                jobs.append(None)
                continue
            with self._at(f"{name} on {point.label}"):
                key, agent = self._trained(seed.path) if isinstance(seed, Trainee) else seed
                job = Job(
                    agent,
                    point.env,
                    runs=point.runs,
                    seed=self.experiment.seed,
                    record=record,
                    purpose=purpose,
                )
            jobs.append((identity.key_of(key, point.key, job.seed, purpose, job.size), job))
        return jobs

    def _trained(self, path: Path) -> tuple[str, Any]:
        if path not in self._loaded:
            self._loaded[path] = identity.brain_key(brain := read_brain(path)), TrainedAgent(brain)
        return self._loaded[path]

    def _point(self, entry: EnvironmentEntry, values: dict[str, Any], players: Any) -> Point:
        with self._at(labelled(entry.label, values)):
            arguments, key = self._env_arguments(entry.args | values)
            env = resolve(make(entry.id, **arguments))
        runs = entry.runs or self.experiment.runs
        record = self.experiment.record if entry.record is None else entry.record
        return Point(entry, values, env, identity.key_of(entry.id, key), runs, record, players)

    def _env_arguments(self, arguments: dict[str, Any]) -> tuple[dict[str, Any], str]:
        """Return the arguments with files found beside the experiment file, and their key."""
        folder, found = self.source.parent, located(arguments, self.source.parent)
        keys = [
            identity.source_key(file) for file in code_files(arguments, folder) if file.is_file()
        ]
        if not isinstance(data := arguments.get("data", {}), dict):
            paths = [folder / str(name) for name in (data if isinstance(data, list) else [data])]
            keys += map(identity.file_key, paths)
            found["data"] = [str(path) for path in paths]
        return found, identity.key_of(arguments, *keys)

    def _agents(self, entry: AgentEntry) -> dict[str, Seeds]:
        with self._at(f"agent {entry.label}"):
            source, inline = specs.split_spec(entry.use)
            if twice := inline.keys() & {*entry.args, *entry.grid}:
                raise ValueError(f"the argument {min(twice)} is given twice")
            return {
                labelled(entry.label, values): self._built_seeds(
                    source, inline | entry.args | values
                )
                for values in entry.points()
            }

    def _built_seeds(self, source: str, arguments: dict[str, Any]) -> Seeds:
        folder = self.source.parent
        agent = specs.build_agent(source, arguments, folder=folder, trust_pickle=self.trust_pickle)
        if source in BUILT_IN:
            return [(identity.built_in_key(source, arguments), agent)]
        if specs.is_saved(source, folder):
            keys = map(identity.file_key, specs.saved_files(source, folder))
            return list(zip(keys, agent if isinstance(agent, list) else [agent], strict=True))
        code = identity.source_key(folder / split_file(source)[0])
        return [(identity.key_of(code, type(agent).__name__, arguments), agent)]

    def _trainees(self, entry: TrainEntry, env: EnvironmentEntry) -> dict[str, list[Trainee]]:
        trainees = []
        with self._at(f"{entry.label} on {env.label}"):
            arguments, env_key = self._env_arguments(env.args)
            settings = Training(make(env.id, **arguments), entry.algo, 0, entry.settings).settings
        for seed in entry.seeds:
            key = identity.key_of(env.id, env_key, entry.algo, seed, settings)
            path = self.out / "agents" / f"{entry.algo}-seed{seed}-{key[:12]}.npz"
            label = f"{entry.label}, seed {seed}, on {env.label}"
            trainees.append(
                Trainee(label, env.id, arguments, entry.algo, seed, entry.settings, path)
            )
            self.trainees[path] = trainees[-1]
            if not path.exists():
                require_extra()
        return {entry.label: trainees}

    @contextmanager
    def _at(self, place: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError, OSError) as error:
            if is_blamed(error):
                raise
            hint = ". To leave it out, list its environments in only" * isinstance(
                error, UnsuitableError
            )
            raise ValueError(f"{self.source}: {place}: {error}{hint}") from None


def _recorded_values(point: Point) -> int:
    cells = sum(map(len, point.players.values()))
    return cells * point.runs * values_per_run(point.record, core(point.env).problem)
