"""Holds the tuned settings of each algorithm, and checks a user's changes to them."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from agents.policies.reward_scales import has_scale
from agents.results.records import MEASURES, REGRET
from agents.rl import require_extra
from agents.rl.features import BASIC, CONTEST, GENERAL, JOINABLE, LINKED, MIXTURE_SETS
from agents.rl.linked_features import FORGETTING, TALLY
from agents.rl.loading import GENERALIST, Pretrained, load
from agents.rl.networks import NETWORKS, Checkpoint
from agents.rl.trained import TrainedAgent, checkpoint_of
from agents.training.linked import are_linked
from bandit_gym import Problem
from bandit_gym.core import checks as check
from bandit_gym.problems.setting import Setting

_LONG = 200  # steps in a run, past which training takes strides
_SELECTION_STEPS = 10**6  # in one evaluation; a linked network's are slower, and get a third
_MAX_BUFFER = 2 * 10**7  # steps times arms that are held in memory at once

_SHARED = {"hidden": 32, "gamma": 1.0, "evaluations": 10}
_ON_POLICY = {"n_steps": 32, "gae_lambda": 0.8, "ent_coef": 0.003}
_PPO = {
    "steps": 6_000_000,
    "copies": 512,
    "learning_rate": 0.003,
    **_ON_POLICY,
    "batch_size": 2048,
    "n_epochs": 2,
}
ALGORITHMS: dict[str, dict[str, Any]] = {
    "ppo": _PPO,
    "a2c": {"steps": 6_000_000, "copies": 256, "learning_rate": 0.003, **_ON_POLICY, "n_steps": 8},
    "dqn": {
        "steps": 3_000_000,
        "copies": 256,
        "learning_rate": 0.003,
        "n_steps": 3,
        "batch_size": 512,
        "buffer_size": 200_000,
    },
    "recurrent-ppo": _PPO | {"steps": 2_000_000, "copies": 256},
}
_ANY_MIXTURE: dict[str, Any] = {
    "features": GENERAL,
    "hidden": 48,
    "ent_coef": 0.005,
    "max_grad_norm": 2.0,
    "stride": 0.25,
    "playing_stride": 0.15,
    "caution": 1.5,
    "selection_runs": 2000,
    "evaluations": 4,
}
_MIXED: dict[str, dict[str, Any]] = {
    "ppo": {"steps": 32_000_000, "learning_rate": 0.004, "batch_size": 4096, "n_epochs": 1},
    "a2c": {},
}
_SPLIT = {"gae_lambda": 0.9, "ent_coef": 0.0}
_STEPS_IN_PARTS = 3_000_000  # with split batches or a delay
_LINKED = {"hidden": 16, "evaluations": 3, "pretraining": 0.25, "cheap_exploration": 0.25}
_LINKED_PPO = {
    "steps": 3_000_000,
    "learning_rate": 0.007,
    "n_steps": 16,
    "gae_lambda": 0.7,
    "ent_coef": 0.0,
}
_DRIFTING = {"gamma": 0.995}
_CAN_SPLIT = ("ppo", "a2c")
SHIPPED = ("ppo", GENERALIST)  # the names that `start` takes

_share = partial(check.number, low=0, high=1)
_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "steps": partial(check.integer, low=1, high=10**11),
    "copies": partial(check.integer, low=2, high=10**5),
    "hidden": partial(check.integer, low=1, high=1024),
    "evaluations": partial(check.integer, low=1, high=1000),
    "selection_runs": partial(check.integer, low=2, high=10**7),
    "n_steps": partial(check.integer, low=1, high=10**5),
    "batch_size": partial(check.integer, low=2, high=10**7),
    "buffer_size": partial(check.integer, low=1, high=10**8),
    "n_epochs": partial(check.integer, low=1, high=1000),
    "learning_rate": partial(check.number, above=0, high=1),
    **dict.fromkeys(("gamma", "gae_lambda", "ent_coef", "stride", "playing_stride"), _share),
    "cheap_exploration": _share,
    "pretraining": partial(check.number, low=0, high=0.9),
    "max_grad_norm": check.positive,
    "caution": partial(check.number, low=0, high=100),
    "reward": partial(check.choice, valid=("regret", "observed")),
}


def network_of(algo: str, problem: Problem | None, features: str | None = None) -> str:
    """Return the kind of network that `algo` trains. `problem` is `None` for a mixture."""
    if check.choice("algo", algo, ALGORITHMS) == "recurrent-ppo" and not (
        problem and problem.split
    ):
        return "recurrent"
    if problem is None or not problem.split:
        return "linked" if features in LINKED else "symmetric"
    if algo not in _CAN_SPLIT:
        raise ValueError(
            f"{algo} chooses one arm a batch, so it can't learn to split. Use "
            f"{' or '.join(_CAN_SPLIT)}; or train it without split=True, and it will play a split "
            "problem by giving each batch to one arm"
        )
    return "splitting"


def is_simple(objective: Any, problem: Problem | None, changes: Mapping[str, Any]) -> bool:
    """Check the objective, and return whether it is the simple regret."""
    if check.choice("objective", objective, MEASURES) == REGRET:
        return False
    if problem is None or not problem.split:
        raise ValueError("objective='simple_regret' needs one problem that has split=True")
    if is_observed(changes):
        raise ValueError(
            "reward='observed' does not apply to objective='simple_regret', which observed rewards "
            "do not add up to; leave it out"
        )
    return True


def _features_for(setting: Setting, remembers: bool, *, estimates: bool) -> str:
    """Return the default features. `estimates` is whether a linked network could be trained."""
    problem = setting.problem
    if (problem.split or problem.delay) and has_scale(problem) and not remembers:
        return CONTEST
    if not problem.variance:
        if remembers:
            return "last-step"
        other = "" if problem.split else ", or train recurrent-ppo"
        cure = "Give the arms a variance or the prior an upper end"
        if setting.true_problem.variance:
            cure = "Don't hide the variance with told"
        raise ValueError(
            "this network's features are in standard deviations, and the problem has no variance. "
            f"{cure}{other}"
        )
    if estimates and problem.drift != 0:
        return FORGETTING
    if estimates and are_linked(setting):
        return TALLY
    scaled = problem.family in ("exponential", "gamma")
    per_arm = "invariant" if problem.prior is None else "log-prior" if scaled else "prior"
    return f"{per_arm}+last-step" if remembers else per_arm


def settings_for(
    algo: str, setting: Setting, changes: Mapping[str, Any], *, going_on: bool = False
) -> dict[str, Any]:
    """Return the algorithm's settings for this problem, with the user's changes."""
    problem, steps = setting.problem, len(setting.sizes)
    network = NETWORKS[network_of(algo, problem)]
    in_parts = problem.split or problem.delay > 0
    estimates = network.per_arm and not (in_parts or is_observed(changes))
    usual = _features_for(setting, network.remembers, estimates=estimates)
    features = changes.get("features", usual)
    if features in LINKED and is_observed(changes):
        raise ValueError(
            f"the {features} features need an estimator, which learns from the true means, so "
            "reward='observed' can't train on them"
        )
    per_arm = [*BASIC, *([CONTEST] if in_parts else [*LINKED, *MIXTURE_SETS])]
    for part in [features] if network.per_arm else str(features).split("+"):
        check.choice("features", part, per_arm if network.per_arm else JOINABLE)
    settings = ALGORITHMS[algo] | _SHARED | {"features": features}
    if features in LINKED:
        settings |= _LINKED | (_LINKED_PPO if algo == "ppo" else {})
        settings |= _DRIFTING if features == FORGETTING else {}
    elif in_parts:
        settings["steps"] = min(settings["steps"], _STEPS_IN_PARTS)
        settings |= _SPLIT if problem.split else {}
    selection_steps = _SELECTION_STEPS // (3 if features in LINKED else 1)
    settings["selection_runs"] = max(100, min(10_000, selection_steps // steps))
    if in_parts:
        reason = "to split batches or a delay, where each step is played by itself"
        check.absent(reason, stride=changes.get("stride"))
        check.absent("to a network that scores each arm", use_sde=changes.get("use_sde") or None)
    elif not network.remembers:  # a memory trained on strides would not serve single steps
        stands_still = setting.drift is None  # a stride would hold drifting means still
        settings["stride"] = 0.2 if steps > _LONG and stands_still else 0.0
    if going_on and features in LINKED:
        settings |= {"pretraining": 0.0, "cheap_exploration": 0.0}
    return _changed(algo, settings, changes, going_on)


def mixed_settings(algo: str, changes: Mapping[str, Any], *, going_on: bool) -> dict[str, Any]:
    """Return the algorithm's settings for a mixture, with the user's changes."""
    if algo not in _MIXED:
        raise ValueError(
            f"{algo} needs one number of arms, so a mixture trains with {' or '.join(_MIXED)}"
        )
    check.choice("features for a mixture", changes.get("features", GENERAL), MIXTURE_SETS)
    check.absent("to a mixture", rollout_buffer_class=changes.get("rollout_buffer_class"))
    settings = ALGORITHMS[algo] | _SHARED | _ANY_MIXTURE | _MIXED[algo]
    settings = _changed(algo, settings, changes, going_on)
    if "batch_size" in settings.keys() - changes.keys():
        rollout = settings["copies"] * settings["n_steps"]
        settings["batch_size"] = min(settings["batch_size"], rollout)
    return settings


def is_observed(settings: Mapping[str, Any]) -> bool:
    return bool(settings.get("reward") == "observed")


def check_held(settings: Mapping[str, Any], n_arms: int) -> None:
    """Raise if training would hold too many steps of this many arms in memory."""
    held = settings["copies"] * settings["n_steps"]
    if "buffer_size" in settings:  # a batch is drawn with replacement, so it may be the larger
        held = max(held, settings["buffer_size"], settings["batch_size"])
    if held * n_arms > _MAX_BUFFER:
        raise ValueError(
            f"training would hold {held:,} steps of {n_arms:,} arms, past the limit of "
            f"{_MAX_BUFFER:,} in all; lower copies, n_steps, buffer_size or batch_size"
        )


def _changed(
    algo: str, defaults: Mapping[str, Any], changes: Mapping[str, Any], going_on: bool
) -> dict[str, Any]:
    settings = dict(defaults)
    if going_on:
        settings["learning_rate"] /= 5
    for name, value in changes.items():
        if name not in defaults and name != "reward":
            settings[name] = _algorithms_own(algo, name, value, [*defaults, "reward"])
        elif name != "features":
            schedule = name == "learning_rate" and callable(value)
            settings[name] = value if schedule else _CHECKS[name](name, value)
    return settings


def _algorithms_own(algo: str, name: str, value: Any, ours: list[str]) -> Any:
    require_extra()
    from agents.rl.sb3.algorithms import KINDS, check_argument, own_arguments

    if name in ("seed", "tensorboard_log", "callback"):
        raise ValueError(f"{name} is no setting: train takes it by itself")
    own = own_arguments(KINDS[algo])
    check.choice(f"{algo} setting", name, dict.fromkeys([*ours, *own]))
    check_argument(name, value, own[name])
    if name == "policy_kwargs":  # any other would make a network that a saved agent can't hold
        if not isinstance(value, dict):
            raise TypeError(check.wrong(name, value, "a dict"))
        for key in value:
            check.choice("key of policy_kwargs", key, ["optimizer_class", "optimizer_kwargs"])
    return value


class Start(NamedTuple):
    """The saved agent that a training goes on from."""

    name: str
    checkpoint: Checkpoint

    def settings(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """Return `changes` with the settings that the weights fix."""
        fixed = {
            "features": "+".join(self.checkpoint.features),
            "hidden": len(self.checkpoint.weights["head.weight"]),
        }
        for name, value in fixed.items():
            if changes.get(name, value) != value:
                raise ValueError(
                    f"{name}={changes[name]!r} does not fit {self.name}, which has {value!r}; "
                    "leave it out"
                )
        return {**changes, **fixed}


def start_from(given: Any, problem: Problem | None) -> Start:
    """Return the `Start` for an agent, a file or a name. `problem` is `None` for a mixture."""
    if isinstance(given, TrainedAgent):
        names = {repr(Pretrained(name)): name for name in SHIPPED}
        return Start(names.get(repr(given), repr(given)), checkpoint_of(given, problem))
    if not isinstance(given, str | os.PathLike):
        raise TypeError(check.wrong("start", given, "a trained agent, or a saved one's file"))
    agent = Pretrained(str(given)) if given in SHIPPED else load(given)
    return Start(str(given), checkpoint_of(agent, problem))
