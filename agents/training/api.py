"""Trains an agent with `train`, and records its recipe."""

import dataclasses
import json
import math
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import version
from typing import Any, NamedTuple

from numpy.random import Generator

from agents.engine.environment import Env, core, describe
from agents.engine.seeding import Purpose, Stream, Streams
from agents.files.writing import PathLike
from agents.progress import progress_bar
from agents.results.statistics import Estimate
from agents.rl import isolated_torch
from agents.rl.features import MIXTURE_SETS
from agents.rl.linked_features import TALLY
from agents.rl.networks import NETWORKS, Checkpoint, Weights, outline, required_arms
from agents.rl.trained import TrainedAgent, agent_of
from agents.training import config
from agents.training.environment import TrainingEnv
from agents.training.linked import moments_of
from agents.training.mixture import Mixture, is_mixture, trainable
from agents.training.recipe import command_for
from agents.training.selection import MostlyHardGaps, Selection, aims_at_worst_case
from bandit_gym.core import checks as check
from bandit_gym.core.user_code import name_of

_LIBRARIES = ("bandit-gym-suite", "numpy", "stable-baselines3", "torch")

Problems = Env | str | Sequence[Env | str] | Callable[[Generator], Env]


def train(
    env: Problems,
    *,
    algo: str = "ppo",
    objective: str = "regret",
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    start: TrainedAgent | PathLike | None = None,
    callback: Any = None,
    tensorboard_log: PathLike | None = None,
    progress: bool = False,
) -> TrainedAgent:
    """Train an RL agent, and return the checkpoint that did best on the selection runs.

    Ctrl-C returns the best so far, with a warning. Needs the `rl` extra.

    Args:
        env: An unwrapped environment, or its id. Or a mixture: a list of those, or a
            `function(rng)` that returns one, such as `varied_problem`.
        algo: `"ppo"`, `"a2c"`, `"dqn"` or `"recurrent-ppo"`. A mixture takes the first two,
            and so does a problem with `split=True`, on which the agent learns to split.
        objective: `"regret"` or, with `split=True`, `"simple_regret"`: the gap of the arm that the
            agent recommends at the end.
        seed: It fixes the result. Training, selection and `evaluate` never share a stream.
        settings: Changes to the tuned defaults, such as `{"steps": 500_000}`, and any of the
            algorithm's own arguments. `{"reward": "observed"}` learns with no true regret.
        start: A trained agent, or its file, to go on from.
        callback: A Stable-Baselines3 callback, or a list of them. One may end training early.
        tensorboard_log: A folder for TensorBoard's logs.
        progress: Whether to show a progress bar on a terminal.
    """
    training = Training(env, algo, seed, settings, start, objective)
    return training.run(progress=progress, callback=callback, tensorboard_log=tensorboard_log)


class TrainingPlan(NamedTuple):
    """What a training will do, once the user's arguments are checked and the defaults filled in."""

    problems: Env | Mixture
    network: str
    settings: dict[str, Any]
    start: config.Start | None
    simple: bool


def plan_for(
    env: Any, algo: str, objective: str, changes: Mapping[str, Any], given: Any
) -> TrainingPlan:
    """Return the plan for `train`'s arguments. With a mixture's features, it is a mixture's."""
    single = None if is_mixture(env) else trainable(env)
    problem = None if single is None else core(single).problem
    config.network_of(algo, problem)
    simple = config.is_simple(objective, problem, changes)
    start = None if given is None else config.start_from(given, problem)
    if start is not None:
        network = config.network_of(algo, problem, start.checkpoint.features[0])
        if start.checkpoint.network != network:
            raise ValueError(
                f"{algo} can't go on from {start.name}, a {start.checkpoint.network} network"
                f": here it trains a {network} one"
            )
        changes = start.settings(changes)
    if single is None or changes.get("features") in tuple(MIXTURE_SETS):
        mixture = Mixture(env if single is None else [single])
        if start and start.checkpoint.stride is None:
            raise ValueError(
                f"{start.name} was trained on one problem, so it can't go on to a mixture"
            )
        settings = config.mixed_settings(algo, changes, going_on=start is not None)
        return TrainingPlan(mixture, config.network_of(algo, problem), settings, start, simple)
    bandit = core(single)
    settings = config.settings_for(algo, bandit.setting, changes, going_on=start is not None)
    if start and (n_arms := required_arms(start.checkpoint)) not in (None, bandit.problem.n_arms):
        raise ValueError(f"{start.name} can only play {n_arms} arms")
    if start and settings["features"] == TALLY and bandit.problem.drift != 0:
        raise ValueError(
            f"{start.name} never forgets a reward, so it can't go on to drifting means"
        )
    network = config.network_of(algo, problem, settings["features"])
    return TrainingPlan(single, network, settings, start, simple)


class Training:
    """One training of one agent. Making it checks everything, and `run` does the work."""

    def __init__(
        self,
        env: Any,
        algo: str,
        seed: int,
        changes: Any,
        start: Any = None,
        objective: str = "regret",
    ) -> None:
        changes = {} if changes is None else changes
        if not isinstance(changes, Mapping):
            raise TypeError(check.wrong("settings", changes, "a dict"))
        self.seed = check.integer("seed", seed, low=0, high=check.MAX_SEED)
        self.streams = Streams(self.seed, Purpose.TRAINING, 0)
        self.plan = plan = plan_for(env, algo, objective, changes, start)
        self.algo, self.settings = algo, plan.settings
        self.selection = Selection(plan.problems, plan.settings, self.seed, simple=plan.simple)
        for each in self.selection.envs:
            config.check_held(plan.settings, core(each).problem.n_arms)
        problems: Any = plan.problems
        self.moments: dict[str, float] | None = None
        if isinstance(problems, Mixture):
            name, self.trained_on = problems.name, {}
        else:
            name, self.trained_on = describe(problems), outline(core(problems).problem)
            problems = core(problems).setting
            if plan.network == "linked":
                self.trained_on["drift"] = problems.problem.drift
                self.moments = moments_of(problems, self.streams.rng(Stream.INSTANCES))
            if aims_at_worst_case(problems) and not plan.simple:
                problems = dataclasses.replace(problems, law=MostlyHardGaps(problems.law))
        rng, per_arm = self.streams.rng(Stream.REWARDS), NETWORKS[plan.network].per_arm
        self.env = TrainingEnv(
            problems, plan.settings, rng, per_arm=per_arm, simple=plan.simple, moments=self.moments
        )
        self.curve: list[dict[str, Any]] = []
        start_name = None if plan.start is None else plan.start.name
        self.recipe: dict[str, Any] = {
            "command": command_for(plan.problems, algo, objective, self.seed, changes, start_name),
            "env": name,
            "algo": algo,
            "seed": self.seed,
            "settings": json.loads(json.dumps(self.settings, default=_as_json)),
            "measure": self.selection.measure,
        }
        if plan.start is not None:
            self.recipe["start"] = plan.start.checkpoint.recipe
        self.best: Weights | None = None

    def run(
        self,
        *,
        progress: bool,
        keep: Callable[[TrainedAgent], None] = lambda _: None,
        callback: Any = None,
        tensorboard_log: PathLike | None = None,
    ) -> TrainedAgent:
        """Train, handing the best agent so far to `keep` after each evaluation."""
        total, evaluations = self.settings["steps"], self.settings["evaluations"]
        self.started = time.process_time()
        shown = 0
        with isolated_torch(), progress_bar("Training", total, shown=progress) as advance:
            from agents.training.learner import Learner

            torch_seed = int(self.streams.rng(Stream.AGENT).integers(2**32))
            start = self.plan.start and self.plan.start.checkpoint.weights
            learner = Learner(self.algo, self.env, self.settings, torch_seed, start)

            def evaluate(steps: int) -> None:
                learner.log(self.selection.measure, self._evaluate(learner.weights(), steps).mean)

            def between_updates(steps: int) -> None:
                nonlocal shown
                done = steps - learner.pretraining
                if done * evaluations >= len(self.curve) * (total - learner.pretraining):
                    evaluate(steps)
                    keep(self._best(finished=False))
                advance(steps - shown)
                shown = steps

            with learner.reporting(callback, tensorboard_log):
                self.recipe["versions"] = {name: version(name) for name in _LIBRARIES}
                self.recipe["baselines"] = self.selection.baselines()
                try:
                    evaluate(learner.learn(between_updates))
                except KeyboardInterrupt:
                    if self.best is None:
                        raise
                    warnings.warn("training was interrupted; keeping the best so far", stacklevel=3)
                    return self._best(finished=False)
        return self._best(finished=True)

    def untrained(self) -> TrainedAgent:
        """Return the agent without its weights: it can tell which problems it will suit."""
        return self._agent({}, self.recipe)

    def _evaluate(self, weights: Weights, steps: int) -> Estimate:
        score = self.selection.score(self._agent(weights, {}))
        if all(score.mean <= point["mean"] for point in self.curve):
            self.best, self.recipe["best_step"] = weights, steps
        low, high = (None if math.isnan(end) else end for end in score.interval)
        self.curve.append({"steps": steps, "mean": score.mean, "low": low, "high": high})
        return score

    def _best(self, *, finished: bool) -> TrainedAgent:
        assert self.best is not None
        cost = round(time.process_time() - self.started, 1)
        state = {"curve": list(self.curve), "finished": finished, "cpu_seconds": cost}
        return self._agent(self.best, self.recipe | state)

    def _agent(self, weights: Weights, recipe: dict[str, Any]) -> TrainedAgent:
        features, stride = self.settings["features"].split("+"), self.settings.get("playing_stride")
        about = self.trained_on, recipe, stride, self.moments
        return agent_of(Checkpoint(self.plan.network, features, weights, *about))


def _as_json(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else name_of(value) or repr(value)
