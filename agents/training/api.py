"""`train`."""

import json
import shlex
import time
import warnings
from collections.abc import Callable, Mapping
from importlib.metadata import version
from typing import Any

import gymnasium as gym

from agents.engine.blocks import Purpose, Stream, Streams
from agents.engine.environment import Env, core, describe, is_plain, resolve
from agents.engine.progress import progress_bar
from agents.results.table import plain
from agents.rl.networks import NETWORKS, Weights
from agents.rl.torch_use import isolated_torch
from agents.rl.trained import Brain, TrainedAgent, outline
from agents.training.ground import training_ground
from agents.training.recipes import network_of, settings_for
from agents.training.selection import Selection
from bandit_gym.core import checks as check
from bandit_gym.core.user_code import name_of

_LIBRARIES = ("bandit-gym-suite", "numpy", "stable-baselines3", "torch")


def train(
    env: Env | str,
    *,
    algo: str = "ppo",
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    progress: bool = False,
) -> TrainedAgent:
    """Train an RL agent, and return the checkpoint that did best on the selection runs.

    Ctrl-C returns the best so far, with a warning. Needs the `rl` extra.

    Args:
        env: An unwrapped environment, or its id.
        algo: `"ppo"`, `"a2c"`, `"dqn"` or `"recurrent-ppo"`.
        seed: It fixes the result. Training, selection and `evaluate` never share a stream.
        settings: Changes to the tuned defaults, such as `{"steps": 500_000}`.
        progress: Whether to show a progress bar on a terminal.
    """
    return Training(env, algo, seed, settings).run(progress=progress)


class Training:
    """Making one checks everything; `run` does the work."""

    def __init__(self, env: Env | str, algo: str, seed: int, changes: Any) -> None:
        if isinstance(env, gym.Env) and not is_plain(env):
            raise ValueError(
                "train can't honour a wrapper or a subclass; use agents.rl.sb3's parts"
            )
        made, changes = resolve(env), {} if changes is None else changes
        if not isinstance(changes, Mapping):
            raise TypeError(check.wrong("settings", changes, "a dict"))
        self.bandit, self.algo = core(made), algo
        self.seed = check.integer("seed", seed, low=0, high=check.MAX_SEED)
        self.settings = settings_for(algo, self.bandit.problem, changes)
        if (
            self.bandit.setting.drift is not None
            and "stride" in self.settings.keys() - changes.keys()
        ):
            self.settings["stride"] = 0.0  # a stride would hold the means still
        self.network = network_of(algo)
        self.streams = Streams(self.seed, Purpose.TRAINING, 0)
        rng, flat = self.streams.rng(Stream.REWARDS), not NETWORKS[self.network].per_arm
        self.ground = training_ground(self.bandit, self.settings, rng, flat=flat)
        self.selection = Selection(self.bandit, self.settings["selection_runs"], self.seed)
        self.curve: list[dict[str, float]] = []
        self.recipe: dict[str, Any] = {
            "command": _command(made, algo, self.seed, changes),
            "env": describe(made),
            "algo": algo,
            "seed": self.seed,
            "settings": self.settings,
            "measure": self.selection.measure,
        }
        self.best: Weights | None = None

    def run(
        self, *, progress: bool, keep: Callable[[TrainedAgent], None] = lambda _: None
    ) -> TrainedAgent:
        """Train, handing the best agent so far to `keep` after each evaluation."""
        total, evaluations = self.settings["steps"], self.settings["evaluations"]
        self.started, shown = time.process_time(), 0
        with isolated_torch(), progress_bar("Training", total, shown=progress) as advance:
            from agents.training.learner import Learner

            torch_seed = int(self.streams.rng(Stream.AGENT).integers(2**32))
            learner = Learner(self.algo, self.ground, self.settings, torch_seed)
            self.recipe["versions"] = {name: version(name) for name in _LIBRARIES}
            self.recipe["baselines"] = self.selection.baselines()

            def between_updates(steps: int) -> None:
                nonlocal shown
                advance(steps - shown)
                shown = steps
                if steps * evaluations >= len(self.curve) * total:
                    self._evaluate(learner.weights(), steps)
                    keep(self._best(finished=False))

            try:
                steps = learner.learn(between_updates)
                self._evaluate(learner.weights(), steps)
            except KeyboardInterrupt:
                if self.best is None:
                    raise
                warnings.warn("training was interrupted; keeping the best so far", stacklevel=3)
                return self._best(finished=False)
        return self._best(finished=True)

    def untrained(self) -> TrainedAgent:
        """Return the agent without its weights: it can tell which problems it will suit."""
        return self._agent({}, self.recipe)

    def _evaluate(self, weights: Weights, steps: int) -> None:
        score = self.selection.score(self._agent(weights, {}))
        if all(score.mean <= point["mean"] for point in self.curve):
            self.best, self.recipe["best_step"] = weights, steps
        low, high = score.interval
        self.curve.append({"steps": steps, "mean": score.mean, "low": low, "high": high})

    def _best(self, *, finished: bool) -> TrainedAgent:
        assert self.best is not None
        cost = round(time.process_time() - self.started, 1)
        state = {"curve": list(self.curve), "finished": finished, "cpu_seconds": cost}
        return self._agent(self.best, self.recipe | state)

    def _agent(self, weights: Weights, recipe: dict[str, Any]) -> TrainedAgent:
        features, problem = self.settings["features"].split("+"), self.bandit.problem
        return TrainedAgent(Brain(self.network, features, weights, outline(problem), recipe))


def _command(env: Env, algo: str, seed: int, changes: Mapping[str, Any]) -> str:
    spec = env.unwrapped.spec
    words = ["bandit-gym", "train", spec.id if spec else "?", "--algo", algo, "--seed", str(seed)]
    for flag, values in (("-e", spec.kwargs if spec else {}), ("--set", changes)):
        for name, value in values.items():
            text = value if isinstance(value, str) else name_of(value)
            text = text or json.dumps(plain(value), default=repr)
            words += [flag, f"{name}={text}"]
    return shlex.join(words)
