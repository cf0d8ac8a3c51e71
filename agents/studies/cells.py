"""Expands an experiment into cells, one for each agent at each grid point, checking every one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from agents.engine.blocks import Purpose
from agents.engine.environment import Env, core, make, resolve
from agents.engine.job import Job, check_together
from agents.engine.tuning.tuned import Tuned, kinds_of
from agents.policies.base import BUILT_IN, UnsuitableError, built_in_name
from agents.results.records import check_size, values_per_run
from agents.rl.loading import read_brain
from agents.rl.torch_use import require_extra
from agents.rl.trained import TrainedAgent
from agents.specs import agents as specs
from agents.specs.environments import code_files, located
from agents.studies import identity
from agents.studies.preparing import Choice, Trainee
from agents.studies.schema import (
    AgentEntry,
    EnvironmentEntry,
    Experiment,
    TrainEntry,
    labelled,
)
from agents.training.api import Training
from bandit_gym.core import checks as check
from bandit_gym.core.user_code import is_blamed, split_file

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
    players: dict[str, Seeds | list[Trainee] | list[Choice]]

    @property
    def label(self) -> str:
        return labelled(self.entry.label, self.values)


class Cells:
    def __init__(self, experiment: Experiment, source: Path, out: Path, trust_pickle: bool) -> None:
        self.experiment, self.source, self.out = experiment, source, out
        self.trust_pickle, self.points = trust_pickle, list[Point]()
        self.trainees: dict[Path, Trainee] = {}
        self.choices: dict[str, Choice] = {}
        self._loaded: dict[Path, tuple[str, Any]] = {}
        built = {id(entry): self._agents(entry) for entry in experiment.agents}
        for entry in filter(experiment.players, experiment.environments):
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
        self._said = check_together(job for _, job in self.every_job())

    def warn_of_the_prepared(self) -> None:
        """Give the warnings of the agents that have been trained or tuned since."""
        if self.trainees or self.choices:
            check_together((job for _, job in self.every_job()), self._said)

    def every_job(self) -> Iterator[tuple[str, Job]]:
        """Yield the key and job of each cell whose agent is there."""
        for point in self.points:
            for name in point.players:
                yield from filter(None, self.jobs(point, name))

    def jobs(
        self, point: Point, name: str, purpose: Purpose = Purpose.EVALUATION
    ) -> list[tuple[str, Job] | None]:
        """Return the key and job of each of an agent's seeds; `None` until trained or tuned."""
        jobs: list[tuple[str, Job] | None] = []
        record = point.record if purpose is Purpose.EVALUATION else ()
        for seed in point.players[name]:
            with self._at(f"{name} on {point.label}"):
                if (ready := self._ready(seed)) is None:
                    jobs.append(None)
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
            jobs.append((identity.key_of(key, point.key, job.seed, purpose, job.size), job))
        return jobs

    def _ready(self, seed: tuple[str, Any] | Trainee | Choice) -> tuple[str, Any] | None:
        if isinstance(seed, Trainee):
            return self._trained(seed.path) if seed.path.exists() else None
        return seed.made if isinstance(seed, Choice) else seed

    def _trained(self, path: Path) -> tuple[str, Any]:
        if path not in self._loaded:
            self._loaded[path] = identity.brain_key(brain := read_brain(path)), TrainedAgent(brain)
        return self._loaded[path]

    def _point(self, entry: EnvironmentEntry, values: dict[str, Any], players: Any) -> Point:
        (env, key), label = self._environment(entry, values), labelled(entry.label, values)
        own = dict(players)
        for name, (seed, *_) in players.items():
            with self._at(place := f"{name} on {label}"):
                if isinstance(seed, Trainee | Choice):
                    Job(seed.stand_in, env, runs=1, seed=0)  # a refusal comes before any work
                elif isinstance(seed[1], Tuned):
                    own[name] = [self._choice(place, seed[0], seed[1], env, key)]
        runs = entry.runs or self.experiment.runs
        record = self.experiment.record if entry.record is None else entry.record
        return Point(entry, values, env, key, runs, record, own)

    def _environment(self, entry: EnvironmentEntry, values: dict[str, Any]) -> tuple[Env, str]:
        with self._at(labelled(entry.label, values)):
            arguments, key = self._env_arguments(entry.args | values)
            return resolve(make(entry.id, **arguments)), identity.key_of(entry.id, key)

    def _choice(self, label: str, code_key: str, tuned: Tuned, env: Env, env_key: str) -> Choice:
        choice = Choice(label, tuned, code_key, env, env_key, self.experiment.seed)
        return self.choices.setdefault(choice.key, choice)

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
            tuned = entry.tune is not None or specs.is_tuned(source)
            if not tuned:
                check.absent("to an agent that is not tuned", on=entry.on)
            build = partial(self._tuned_seeds, entry) if tuned else self._built_seeds
            return {
                labelled(entry.label, values): build(source, inline | entry.args | values)
                for values in entry.points()
            }

    def _tuned_seeds(self, entry: AgentEntry, source: str, arguments: dict[str, Any]) -> Any:
        """Return a `Tuned`, which each point tunes anew; or, with `on`, one `Choice` for all."""
        folder, source = self.source.parent, source.removeprefix(specs.TUNED)
        tuned = specs.build_tuned(source, arguments, folder=folder, grid=entry.tune)
        if source in (*BUILT_IN, specs.TUNED_UCB):
            key = identity.key_of(*(identity.code_key(built_in_name(k)) for k in kinds_of(tuned)))
        else:
            key = identity.source_key(folder / split_file(source)[0])
        if entry.on is None:
            return [(key, tuned)]
        home = self._environment(self.experiment.environment(entry.on), {})
        return [self._choice(entry.label, key, tuned, *home)]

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
        trainees, env = [], env if entry.on is None else self.experiment.environment(entry.on)
        with self._at(f"{entry.label} on {env.label}"):
            arguments, env_key = self._env_arguments(env.args)
            training = Training(make(env.id, **arguments), entry.algo, 0, entry.settings)
        for seed in entry.seeds:
            key = identity.key_of(env.id, env_key, entry.algo, seed, training.settings)
            path = self.out / "agents" / f"{entry.algo}-seed{seed}-{key[:12]}.npz"
            label = f"{entry.label}, seed {seed}, on {env.label}"
            trainees.append(
                Trainee(
                    label,
                    env.id,
                    arguments,
                    entry.algo,
                    seed,
                    entry.settings,
                    path,
                    training.untrained(),
                )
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
