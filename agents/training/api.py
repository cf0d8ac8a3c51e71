"""`train`.

The command line that repeats a training.

Shows a trained agent's recipe: its score on the selection runs as training went on.
"""

import json
import shlex
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import version
from typing import Any

from numpy.random import Generator

from agents.engine.environment import Env
from agents.engine.seeding import Purpose, Stream, Streams
from agents.files.writing import PathLike
from agents.progress import progress_bar
from agents.results import plots
from agents.results.statistics import Estimate
from agents.results.table import Table, plain
from agents.rl.checkpoint import Checkpoint
from agents.rl.networks import Weights
from agents.rl.torch_use import isolated_torch
from agents.rl.trained import TrainedAgent, agent_of
from agents.training.mixture import Mixture
from agents.training.plans import plan_for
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


class Training:
    """Making one checks everything; `run` does the work."""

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
        self.plan = plan = plan_for(env, algo, objective, changes, start, self.streams)
        self.algo, self.network = algo, plan.network
        self.settings, self.ground, self.selection = plan.settings, plan.ground, plan.selection
        self.curve: list[dict[str, float]] = []
        start_name = None if plan.start is None else plan.start.name
        self.recipe: dict[str, Any] = {
            "command": command_for(plan.problems, algo, objective, self.seed, changes, start_name),
            "env": plan.name,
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
        self.started, shown = time.process_time(), 0
        with isolated_torch(), progress_bar("Training", total, shown=progress) as advance:
            from agents.training.learner import Learner

            torch_seed = int(self.streams.rng(Stream.AGENT).integers(2**32))
            learner = Learner(self.algo, self.ground, self.settings, torch_seed)
            if self.plan.start is not None:
                learner.go_on_from(self.plan.start.checkpoint.weights)

            def evaluate(steps: int) -> None:
                learner.log(self.selection.measure, self._evaluate(learner.weights(), steps).mean)

            def between_updates(steps: int) -> None:
                nonlocal shown
                advance(steps - shown)
                shown = steps
                if steps * evaluations >= len(self.curve) * total:
                    evaluate(steps)
                    keep(self._best(finished=False))

            with learner.watched(callback, tensorboard_log):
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
        low, high = score.interval
        self.curve.append({"steps": steps, "mean": score.mean, "low": low, "high": high})
        return score

    def _best(self, *, finished: bool) -> TrainedAgent:
        assert self.best is not None
        cost = round(time.process_time() - self.started, 1)
        state = {"curve": list(self.curve), "finished": finished, "cpu_seconds": cost}
        return self._agent(self.best, self.recipe | state)

    def _agent(self, weights: Weights, recipe: dict[str, Any]) -> TrainedAgent:
        features, plan = self.settings["features"].split("+"), self.plan
        return agent_of(
            Checkpoint(
                self.network, features, weights, plan.trained_on, recipe, plan.playing_stride
            )
        )


def _as_json(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else name_of(value) or repr(value)


def command_for(
    problems: Env | Mixture,
    algo: str,
    objective: str,
    seed: int,
    changes: Mapping[str, Any],
    start: str | None,
) -> str:
    """What can't be written as text, such as a function, stands as its name."""
    arguments: list[str] = []
    if not isinstance(problems, Mixture):
        name, arguments = _written(problems)
        names = [name]
    elif problems.listed:
        names = [
            f"{name}:{','.join(own)}".rstrip(":") for name, own in map(_written, problems.listed)
        ]
        changes = {"features": "general", **changes} if len(names) == 1 else changes
    else:
        names = [problems.source]
    words = ["bandit-gym", "train", *names, "--algo", algo, "--seed", str(seed)]
    words += ["--objective", objective] * (objective != "regret")
    for flag, texts in (("-e", arguments), ("--set", _pairs(changes))):
        words += [word for text in texts for word in (flag, text)]
    return shlex.join(words + ([] if start is None else ["--start", start]))


def _written(env: Env) -> tuple[str, list[str]]:
    spec = env.unwrapped.spec
    return (spec.id, _pairs(spec.kwargs)) if spec else ("?", [])


def _pairs(values: Mapping[str, Any]) -> list[str]:
    return [f"{name}={_text(value)}" for name, value in values.items()]


def _text(value: Any) -> str:
    text = value if isinstance(value, str) else name_of(value)
    return text or json.dumps(plain(value), default=lambda each: name_of(each) or repr(each))


def curve_table(recipe: Mapping[str, Any]) -> Table:
    rows = [
        [
            f"{point['steps']:,}",
            f"{point['mean']:.4g} ± {point['high'] - point['mean']:.2g}",
            "kept" * (point["steps"] == recipe["best_step"]),
        ]
        for point in recipe["curve"]
    ]
    rows += [[name, f"{score:.4g}", ""] for name, score in recipe["baselines"].items()]
    note = "These runs chose the checkpoint, so they flatter it. Score it with compare or sweep."
    title = f"{recipe['algo']} on {recipe['env']}, {recipe['cpu_seconds']:.0f} CPU-seconds"
    return Table(title, ["steps", recipe["measure"], ""], rows, [note])


def plot_curve(recipe: Mapping[str, Any], path: PathLike) -> None:
    figure, (axes,) = plots.new_figure(width=6)
    curve = [[point[key] for point in recipe["curve"]] for key in ("steps", "mean", "low", "high")]
    plots.band(axes, curve, recipe["algo"], 0)
    for position, (name, score) in enumerate(recipe["baselines"].items(), 1):
        axes.axhline(score, label=name, **plots.style(position))
    top = max([*recipe["baselines"].values(), *curve[3][-max(1, len(curve[3]) - 2) :]])
    axes.set(xlabel="training steps", ylabel=f"{recipe['measure']} on selection runs")
    bottom = min([*curve[2], *recipe["baselines"].values()])
    if top > bottom:  # the untrained network may be far above
        axes.set_ylim(bottom - 0.3 * (top - bottom), top + 0.3 * (top - bottom))
    axes.set_title(plots.literal(recipe["env"]))
    plots.side_legend(figure, axes)
    plots.save(figure, path)
