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
from agents.specs.agents import STATISTICS
from agents.specs.arguments import code_files, data_files, located
from agents.studies import identity
from agents.studies.preparing import Choice, Trainee
from agents.studies.schema import AgentEntry, EnvironmentEntry, Experiment, TrainEntry, labelled
from agents.studies.storage.opening import reading
from agents.training.api import Training
from agents.training.config import SHIPPED
from agents.training.mixture import VARIED
from bandit_gym.core import checks as check
from bandit_gym.core.user_code import dereference, is_blamed, is_reference, split_file

ALIASES = "aliases"  # their key in the store
Seeds = list[tuple[str, Any]]  # an agent's key and itself; several for an algorithm's seeds


class Sources:
    """`trainees` and `choices` hold what it has made that must be prepared, once each."""

    def __init__(self, experiment: Experiment, source: Path, out: Path, trust_pickle: bool) -> None:
        self.experiment, self.source, self.out = experiment, source, out
        self.trust_pickle = trust_pickle
        self.trainees: dict[Path, Trainee] = {}
        self.choices: dict[str, Choice] = {}
        self.aliases = identity.Aliases(self._stored_aliases)

    def _stored_aliases(self) -> dict[str, str]:
        with reading(self.out) as store:
            return store.get(ALIASES) or {}

    def environment(self, entry: EnvironmentEntry, values: dict[str, Any]) -> tuple[Env, str]:
        with self.at(labelled(entry.label, values)):
            arguments, key = self._env_arguments(entry.args | values)
            return resolve(make(entry.id, **arguments)), identity.key_of(entry.id, key)

    def choice(self, label: str, code_key: str, tuned: Tuned, env: Env, env_key: str) -> Choice:
        choice = Choice(label, tuned, code_key, env, env_key, self.experiment.seed)
        return self.choices.setdefault(choice.key, choice)

    def _env_arguments(self, arguments: dict[str, Any]) -> tuple[dict[str, Any], str]:
        """Return the arguments with files found beside the experiment file, and their key."""
        folder = self.source.parent
        code = filter(Path.is_file, code_files(arguments, folder))
        keys = [*map(self.aliases.source_key, code)]
        keys += map(identity.file_key, data_files(arguments, folder))
        return located(arguments, folder), identity.key_of(arguments, *keys)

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
            key = self.aliases.source_key(folder / split_file(source)[0])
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
            files = specs.deciding_files(source, arguments, folder)
            raw = ["raw"] * (arguments.get(STATISTICS) is False)
            keys = (" ".join([*map(identity.file_key, each), *raw]) for each in files)
            return list(zip(keys, agent if isinstance(agent, list) else [agent], strict=True))
        code = self.aliases.source_key(folder / split_file(source)[0])
        return [(identity.key_of(code, type(agent).__name__, arguments), agent)]

    def trainees_of(self, entry: TrainEntry, env: EnvironmentEntry) -> dict[str, list[Trainee]]:
        trainees, alone = [], entry.problems is None and not isinstance(entry.on, list)
        if isinstance(entry.on, str):
            env = self.experiment.environment(entry.on)
        place = f", on {env.label}" * alone
        with self.at(entry.label + place.removeprefix(",")):
            problems, keys = self._one_problem(env) if alone else self._mixture(entry)
            start, callback = self._start(entry.start), self._code("callback", entry.callback)
            training = Training(problems, entry.algo, 0, entry.settings, start, entry.objective)
        later = (
            []
            if training.plan.start is None
            else [identity.checkpoint_key(training.plan.start.checkpoint)]
        )
        later += [] if callback is None else [self._code_key(callback)]
        later += [] if entry.objective == "regret" else [entry.objective]
        for seed in entry.seeds:
            asked, resolved = (
                identity.key_of(*keys, entry.algo, seed, settings, *later)
                for settings in (entry.settings, training.settings)
            )
            path = self._trained_file(asked, f"{entry.algo}-seed{seed}-{resolved[:12]}.npz")
            logs = entry.tensorboard_log and self.source.parent / entry.tensorboard_log / path.stem
            options = {"callback": callback, "tensorboard_log": logs}
            recipe = problems, entry.algo, seed, entry.settings, start, entry.objective, options
            label = f"{entry.label}, seed {seed}{place}"
            trainees.append(Trainee(label, *recipe, path, training.untrained()))
            self.trainees[path] = trainees[-1]
            if not path.exists():
                require_extra()
        return {entry.label: trainees}

    def _trained_file(self, asked: str, name: str) -> Path:
        """An agent that was trained as asked is kept, though the default settings have changed."""
        folder, kept = self.out / "agents", self.aliases.get(asked)
        self.aliases.met[asked] = name = kept if kept and (folder / kept).exists() else name
        return folder / name

    def _code_key(self, reference: str) -> str:
        file, name = split_file(reference)
        return identity.key_of(self.aliases.source_key(Path(file)), name)

    def _one_problem(self, entry: EnvironmentEntry) -> tuple[Any, list[str]]:
        """Return the environment with its `args` and without its grid, and the parts of its key."""
        arguments, key = self._env_arguments(entry.args)
        return make(entry.id, **arguments), [entry.id, key]

    def _mixture(self, entry: TrainEntry) -> tuple[Any, list[str]]:
        """A listed environment gives each of its grid points."""
        if entry.problems == VARIED:
            return VARIED, [VARIED]
        if (generator := self._code("problems", entry.problems)) is not None:
            return generator, [self._code_key(generator)]
        homes = map(self.experiment.environment, entry.on or ())
        made = [self.environment(home, values) for home in homes for values in home.points()]
        return [env for env, _ in made], [key for _, key in made]

    def _start(self, name: str | None) -> str | None:
        return (
            name if name is None or name in SHIPPED else str(self.source.parent.absolute() / name)
        )

    def _code(self, key: str, text: str | None) -> str | None:
        """Return `file.py:name`, found beside the experiment file and checked."""
        if text is None:
            return None
        if not is_reference(text):
            allowed = "file.py:name" + f", or {VARIED!r}" * (key == "problems")
            raise ValueError(check.wrong(key, text, allowed))
        dereference(key, found := str(self.source.parent.absolute() / text))
        return found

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
