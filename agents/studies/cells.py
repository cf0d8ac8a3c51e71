"""Builds the environments and agents that an experiment file names, and checks every pairing."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from agents import specs
from agents.arguments import code_files, data_files, located
from agents.engine.environment import Env, core, make, resolve
from agents.engine.fitting.fit import fits_of, needs_fitting
from agents.engine.job import Job, check_together
from agents.engine.seeding import Purpose
from agents.engine.tuning.tuned import Tuned
from agents.files.fingerprint import digest, file_digest, source_digest
from agents.policies.base import BUILT_IN, UnsuitableError
from agents.results.records import check_size, records_for, values_per_run
from agents.rl import require_extra
from agents.rl.networks import outline
from agents.studies.cache_validation import Cell, rewards_digest, sample_digest, software
from agents.studies.config import AgentEntry, EnvironmentEntry, Experiment, TrainEntry, labelled
from agents.studies.migrations import OldAgentNames
from agents.studies.opening import reading
from agents.studies.preparation import (
    FittingTask,
    KeyedAgent,
    KeyedEnv,
    TrainingTask,
    TuningTask,
    checkpoint_digest,
)
from agents.training.api import Training
from agents.training.config import SHIPPED
from agents.training.fitting import Trained, training_seeds
from agents.training.mixture import VARIED, Mixture
from bandit_gym.core import checks as check
from bandit_gym.core.user_code import dereference, is_blamed, is_reference, split_file
from bandit_gym.envs import ENVIRONMENTS

Seeds = Sequence[KeyedAgent | TrainingTask | TuningTask | FittingTask]  # an algorithm has several
_SAMPLED_PROBLEMS = 100  # of a user's function that draws environments


@dataclass
class GridPoint:
    """One grid point of one environment, with the agents that play it."""

    entry: EnvironmentEntry
    values: dict[str, Any]
    problem: KeyedEnv
    runs: int
    record: tuple[str, ...]
    rank_by: str
    players: dict[str, Seeds]

    @property
    def label(self) -> str:
        return labelled(self.entry.label, self.values)


class StudyPlan:
    """All that an experiment file asks for. Making it checks every cell, and writes nothing.

    Attributes:
        trainings, tunings, fittings: The agents to prepare, once each.
        adopted: For each agent that an earlier release trained, the `sample_digest` that it has
            been used with. That release did not note it.
    """

    def __init__(self, experiment: Experiment, source: Path, out: Path, trust_pickle: bool) -> None:
        self.experiment = experiment
        self._source = source
        self._folder = source.parent
        self._out = out
        self._trust_pickle = trust_pickle
        self.points: list[GridPoint] = []
        self.trainings: dict[Path, TrainingTask] = {}
        self.tunings: dict[str, TuningTask] = {}
        self.fittings: dict[str, FittingTask] = {}
        self.adopted: dict[str, str | None] = {}
        built = {id(entry): self._agents(entry) for entry in experiment.agents}
        for entry in filter(experiment.players, experiment.environments):
            players: dict[str, Seeds] = {}
            for player in experiment.players(entry):
                own = (
                    self._trained(player, entry)
                    if isinstance(player, TrainEntry)
                    else self._fitted_once(player, built[id(player)], entry)
                )
                if repeated := own.keys() & players.keys():
                    raise ValueError(
                        f"{source}: two agents are called {min(repeated)!r}; give each a name"
                    )
                players |= own
            self.points += [self._point(entry, values, players) for values in entry.points()]
        check_size(sum(map(_recorded_values, self.points)))  # with agents that are not trained yet
        self._warnings = check_together(cell.job for cell in self.ready_cells())

    def warn_of_prepared_agents(self) -> None:
        """Give the warnings of the agents that have been fitted since it was made."""
        if self.trainings or self.tunings or self.fittings:
            check_together((cell.job for cell in self.ready_cells()), self._warnings)

    def ready_cells(self) -> Iterator[Cell]:
        """Yield each cell whose agent needs no more fitting."""
        for point in self.points:
            for name in point.players:
                yield from filter(None, self.cells(point, name))

    def cells(
        self, point: GridPoint, name: str, purpose: Purpose = Purpose.EVALUATION
    ) -> Iterator[Cell | None]:
        """Yield the cell of each of an agent's seeds, or `None` until it is fitted."""
        env, env_key, own_problem = point.problem
        seed = self.experiment.seed
        record = point.record if purpose is Purpose.EVALUATION else records_for(point.rank_by)
        for ready in ready_seeds(point.players[name]):
            if ready is None:
                yield None
                continue
            with self.errors_at(f"{name} on {point.label}"):
                job = Job(
                    ready.agent, env, runs=point.runs, seed=seed, record=record, purpose=purpose
                )
            parts = {"agent": ready.key, "environment": env_key, "seed": seed, "purpose": purpose}
            parts["software"] = digest(software())
            yield Cell(job, parts, own_problem, own_problem or ready.own_code)

    def _point(
        self, entry: EnvironmentEntry, values: dict[str, Any], players: dict[str, Seeds]
    ) -> GridPoint:
        problem = self._environment(entry, values)
        rank_by = self.experiment.ranks_by(entry)
        own = dict(players)
        for name, (first, *_) in players.items():
            if isinstance(first, KeyedAgent) and needs_fitting(first.agent):
                place = f"{name} on {labelled(entry.label, values)}"
                fitted_to = entry.model_copy(update={"args": entry.args | values, "grid": {}})
                own[name] = self._tasks(place, first, fitted_to, problem, rank_by)
            elif not isinstance(first, KeyedAgent) and first.stand_in is not None:
                with self.errors_at(f"{name} on {labelled(entry.label, values)}"):
                    Job(first.stand_in, problem.env, runs=1, seed=0)  # to refuse before any work
        runs = entry.runs or self.experiment.runs
        record = self.experiment.record if entry.record is None else entry.record
        return GridPoint(entry, values, problem, runs, records_for(rank_by, record), rank_by, own)

    def _environment(self, entry: EnvironmentEntry, values: dict[str, Any]) -> KeyedEnv:
        arguments = entry.args | values
        with self.errors_at(labelled(entry.label, values)):
            env = resolve(make(entry.id, **located(arguments, self._folder)))
            code = [source_digest(file) for file in code_files(arguments, self._folder)]
            data = [file_digest(file) for file in data_files(arguments, self._folder)]
            own_code = bool(code) or entry.id.removeprefix("bandit_gym:") not in ENVIRONMENTS
            rewards = rewards_digest([env]) if own_code else None
        return KeyedEnv(env, digest(entry.id, arguments, code, data, rewards), own_code)

    def _agents(self, entry: AgentEntry) -> dict[str, Seeds]:
        with self.errors_at(f"agent {entry.label}"):
            source, inline = specs.split_spec(entry.use)
            if twice := inline.keys() & {*entry.args, *entry.grid}:
                raise ValueError(f"the argument {min(twice)} is given twice")
            tuned = entry.tune is not None or specs.is_tuned(source)
            if not tuned:
                check.absent("to an agent that is not tuned", objective=entry.objective)
            build = partial(self._tuned_agent, entry) if tuned else self._plain_agent
            return {
                labelled(entry.label, values): build(source, inline | entry.args | values)
                for values in entry.points()
            }

    def _plain_agent(self, source: str, arguments: dict[str, Any]) -> Seeds:
        folder = self._folder
        agent = specs.build_agent(source, arguments, folder=folder, trust_pickle=self._trust_pickle)
        if source in BUILT_IN or source.startswith(specs.TRAINED):
            return [KeyedAgent(agent, digest(source, arguments))]
        if not specs.is_saved(source, folder):
            key = digest(self._code_digest(source), type(agent).__name__, arguments)
            return [KeyedAgent(agent, key, own_code=True)]
        raw = arguments.get(specs.STATISTICS) is False
        sampled = arguments.get(specs.DETERMINISTIC) is False
        seeds = agent if isinstance(agent, list) else [agent]
        files = specs.deciding_files(source, arguments, folder)
        return [  # a pickled model may run any code
            KeyedAgent(seed, digest(raw, sampled, *map(file_digest, own)), own[0].suffix != ".npz")
            for seed, own in zip(seeds, files, strict=True)
        ]

    def _tuned_agent(self, entry: AgentEntry, source: str, arguments: dict[str, Any]) -> Seeds:
        """Return a `Tuned`, which each point tunes anew unless the entry has `on`."""
        source = source.removeprefix(specs.TUNED)
        agent = specs.build_tuned(
            source, arguments, folder=self._folder, grid=entry.tune, objective=entry.objective
        )
        own_code = source not in (*BUILT_IN, specs.TUNED_UCB)
        return [KeyedAgent(agent, self._code_digest(source) if own_code else source, own_code)]

    def _fitted_once(
        self, entry: AgentEntry, agents: dict[str, Seeds], playing: EnvironmentEntry
    ) -> dict[str, Seeds]:
        """Return the agents or, with `on`, their fitting there for what `playing` ranks by."""
        if entry.on is None:
            return agents
        rank_by, on = self.experiment.ranks_by(playing), self.experiment.environment(entry.on)
        fitted: dict[str, Seeds] = {}
        for name, (first, *_) in agents.items():
            with self.errors_at(f"agent {entry.label}"):
                if not (isinstance(first, KeyedAgent) and needs_fitting(first.agent)):
                    raise ValueError("on does not apply to an agent that is not tuned or fitted")
                problem = self._environment(on, {})
            fitted[name] = self._tasks(entry.label, first, on, problem, rank_by)
        return fitted

    def _tasks(
        self, label: str, unfitted: KeyedAgent, on: EnvironmentEntry, env: KeyedEnv, rank_by: str
    ) -> Seeds:
        """Return the tasks that fit an agent. Networks and choices are stored without pickles."""
        agent, seed = unfitted.agent, self.experiment.seed
        if type(agent) is Trained:
            own: dict[str, Any] = {**vars(agent), "seeds": training_seeds(agent, seed)}
            entry = TrainEntry.model_construct(name=label, **own)
            return self._trained(entry, on, place="")[label]
        with self.errors_at(label):
            if type(agent) is Tuned:
                tuning = TuningTask(label, unfitted, env, seed, rank_by)
                return [self.tunings.setdefault(tuning.key, tuning)]
            fits = fits_of(agent, env.env, seed, rank_by)
        tasks = [FittingTask(label, fit, unfitted.key, env.key) for fit in fits]
        return [self.fittings.setdefault(task.key, task) for task in tasks]

    def _trained(
        self, entry: TrainEntry, playing: EnvironmentEntry, place: str | None = None
    ) -> dict[str, Seeds]:
        """Return an entry's tasks. A file's name covers no defaults, so it outlasts upgrades."""
        trained_on = self.experiment.training_environments(entry, playing)
        if place is None:
            place = "" if entry.is_mixture else f", on {trained_on[0].label}"
        with self.errors_at(entry.label + place.removeprefix(",")):
            problems, keys, sample = self._training_problems(entry, trained_on)
            start = entry.start
            if start is not None and start not in SHIPPED:
                start = str(self._folder.absolute() / start)
            callback = self._reference("callback", entry.callback)
            rest = entry.settings, start, entry.objective
            training = Training(problems, entry.algo, 0, *rest)
        if training.plan.start is not None:
            keys.append(checkpoint_digest(training.plan.start.checkpoint))
        if callback is not None:
            keys += [self._code_digest(callback), split_file(callback)[1]]
        keys += [sample, entry.is_mixture, entry.algo, entry.settings, entry.objective]
        tasks = []
        for seed in entry.seeds:
            path = self._out / "agents" / f"{entry.algo}-seed{seed}-{digest(keys, seed)[:12]}.npz"
            if not path.exists() and path.parent.exists():
                names = OldAgentNames(self._folder, self._notes["aliases"])
                old = path.with_name(names.name(entry, trained_on, training, seed))
                if old.exists() and self._notes["adopted"].get(old.name, sample) == sample:
                    self.adopted[old.name] = sample
                    path = old
            if not path.exists():
                require_extra()
            logs = entry.tensorboard_log and self._folder / entry.tensorboard_log / path.stem
            task = TrainingTask(
                f"{entry.label}, seed {seed}{place}",
                partial(Training, problems, entry.algo, seed, *rest),
                {"callback": callback, "tensorboard_log": logs},
                path,
                training.untrained(),
            )
            tasks.append(self.trainings.setdefault(path, task))
        return {entry.label: tasks}

    def _training_problems(
        self, entry: TrainEntry, trained_on: list[EnvironmentEntry]
    ) -> tuple[Env | list[Env] | str, list[Any], str | None]:
        """Return what to train on, its keys, and a digest of what a user's code draws for it."""
        if entry.problems == VARIED:
            return VARIED, [VARIED], None
        if (function := self._reference("problems", entry.problems)) is not None:
            envs = Mixture(function).sample(np.random.default_rng(0), _SAMPLED_PROBLEMS)
            keys = [self._code_digest(function), split_file(function)[1]]
            outlines = [outline(core(env).problem) for env in envs]
            return function, keys, digest(sample_digest(envs), outlines)
        grids = [(each, each.points() if entry.is_mixture else [{}]) for each in trained_on]
        made = [self._environment(each, values) for each, points in grids for values in points]
        own = [each.env for each in made if each.own_code]
        problems = [each.env for each in made] if entry.is_mixture else made[0].env
        return problems, [each.key for each in made], sample_digest(own) if own else None

    @cached_property
    def _notes(self) -> dict[str, Any]:
        """What the store has noted about the agents that earlier releases trained."""
        with reading(self._out) as store:
            return {key: store.get(key) or {} for key in ("aliases", "adopted")}

    def _code_digest(self, reference: str) -> str:
        return source_digest(self._folder / split_file(reference)[0])

    def _reference(self, key: str, text: str | None) -> str | None:
        """Return `file.py:name`, found beside the experiment file and checked."""
        if text is None:
            return None
        if not is_reference(text):
            allowed = "file.py:name" + f", or {VARIED!r}" * (key == "problems")
            raise ValueError(check.wrong(key, text, allowed))
        dereference(key, found := str(self._folder.absolute() / text))
        return found

    @contextmanager
    def errors_at(self, place: str) -> Iterator[None]:
        """Make an error name the experiment file and the place in it."""
        try:
            yield
        except (ValueError, TypeError, OSError) as error:
            if is_blamed(error):
                raise
            is_unsuitable = isinstance(error, UnsuitableError)
            hint = ". To leave it out, list its environments in only" if is_unsuitable else ""
            raise ValueError(f"{self._source}: {place}: {error}{hint}") from None


def ready_seeds(seeds: Seeds) -> Iterator[KeyedAgent | None]:
    """Yield each of an agent's training seeds, or `None` for a task that is not done."""
    for each in seeds:
        if isinstance(each, FittingTask):
            yield from each.seeds or (None,)
        else:
            yield each if isinstance(each, KeyedAgent) else each.result


def _recorded_values(point: GridPoint) -> int:
    cells = sum(map(len, point.players.values()))
    return cells * point.runs * values_per_run(point.record, core(point.problem.env).problem)
