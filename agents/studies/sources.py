"""Makes the environments and agents that an experiment file names, each with its key."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from agents.engine.environment import Env, make, resolve
from agents.engine.tuning.tuned import Tuned, kinds_of
from agents.policies.base import BUILT_IN, UnsuitableError, built_in_name
from agents.rl.torch_use import require_extra
from agents.specs import agents as specs
from agents.specs.environments import code_files, located
from agents.studies import identity
from agents.studies.preparing import Choice, Trainee
from agents.studies.schema import AgentEntry, EnvironmentEntry, Experiment, TrainEntry, labelled
from agents.training.api import Training
from bandit_gym.core import checks as check
from bandit_gym.core.user_code import is_blamed, split_file

Seeds = list[tuple[str, Any]]  # an agent's key and itself; several for an algorithm's seeds


class Sources:
    """`trainees` and `choices` hold what it has made that must be prepared, once each."""

    def __init__(self, experiment: Experiment, source: Path, out: Path, trust_pickle: bool) -> None:
        self.experiment, self.source, self.out = experiment, source, out
        self.trust_pickle = trust_pickle
        self.trainees: dict[Path, Trainee] = {}
        self.choices: dict[str, Choice] = {}

    def environment(self, entry: EnvironmentEntry, values: dict[str, Any]) -> tuple[Env, str]:
        with self.at(labelled(entry.label, values)):
            arguments, key = self._env_arguments(entry.args | values)
            return resolve(make(entry.id, **arguments)), identity.key_of(entry.id, key)

    def choice(self, label: str, code_key: str, tuned: Tuned, env: Env, env_key: str) -> Choice:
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

    def agents(self, entry: AgentEntry) -> dict[str, Seeds | list[Choice]]:
        with self.at(f"agent {entry.label}"):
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

    def _tuned_seeds(
        self, entry: AgentEntry, source: str, arguments: dict[str, Any]
    ) -> Seeds | list[Choice]:
        """Return a `Tuned`, which each point tunes anew; or, with `on`, one `Choice` for all."""
        folder, source = self.source.parent, source.removeprefix(specs.TUNED)
        tuned = specs.build_tuned(source, arguments, folder=folder, grid=entry.tune)
        if source in (*BUILT_IN, specs.TUNED_UCB):
            key = identity.key_of(*(identity.code_key(built_in_name(k)) for k in kinds_of(tuned)))
        else:
            key = identity.source_key(folder / split_file(source)[0])
        if entry.on is None:
            return [(key, tuned)]
        home = self.environment(self.experiment.environment(entry.on), {})
        return [self.choice(entry.label, key, tuned, *home)]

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

    def trainees_of(self, entry: TrainEntry, env: EnvironmentEntry) -> dict[str, list[Trainee]]:
        trainees, env = [], env if entry.on is None else self.experiment.environment(entry.on)
        with self.at(f"{entry.label} on {env.label}"):
            arguments, env_key = self._env_arguments(env.args)
            training = Training(make(env.id, **arguments), entry.algo, 0, entry.settings)
        for seed in entry.seeds:
            key = identity.key_of(env.id, env_key, entry.algo, seed, training.settings)
            path = self.out / "agents" / f"{entry.algo}-seed{seed}-{key[:12]}.npz"
            label = f"{entry.label}, seed {seed}, on {env.label}"
            recipe = env.id, arguments, entry.algo, seed, entry.settings
            trainees.append(Trainee(label, *recipe, path, training.untrained()))
            self.trainees[path] = trainees[-1]
            if not path.exists():
                require_extra()
        return {entry.label: trainees}

    @contextmanager
    def at(self, place: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError, OSError) as error:
            if is_blamed(error):
                raise
            hint = ". To leave it out, list its environments in only" * isinstance(
                error, UnsuitableError
            )
            raise ValueError(f"{self.source}: {place}: {error}{hint}") from None
