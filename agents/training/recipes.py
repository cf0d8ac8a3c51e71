"""The tuned settings of each algorithm, and the checks on a user's changes to them."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from agents.rl.features import FEATURES, PER_ARM
from agents.rl.networks import NETWORKS
from bandit_gym import Problem
from bandit_gym.core import checks as check

_LONG = 200  # steps in a run, past which training takes strides
_MAX_BUFFER = 2 * 10**7  # steps times arms that are held in memory at once

_SHARED = {"hidden": 32, "gamma": 1.0, "evaluations": 10}
_ON_POLICY = {"n_steps": 32, "gae_lambda": 0.8, "ent_coef": 0.003}
ALGORITHMS: dict[str, dict[str, Any]] = {
    "ppo": {
        "steps": 6_000_000,
        "copies": 512,
        "learning_rate": 0.003,
        **_ON_POLICY,
        "batch_size": 2048,
        "n_epochs": 2,
    },
    "a2c": {"steps": 6_000_000, "copies": 256, "learning_rate": 0.003, **_ON_POLICY, "n_steps": 8},
    "dqn": {
        "steps": 3_000_000,
        "copies": 256,
        "learning_rate": 0.003,
        "n_steps": 3,
        "batch_size": 512,
        "buffer_size": 200_000,
    },
    "recurrent-ppo": {
        "steps": 2_000_000,
        "copies": 256,
        "learning_rate": 0.003,
        **_ON_POLICY,
        "batch_size": 2048,
        "n_epochs": 2,
    },
}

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
    **dict.fromkeys(("gamma", "gae_lambda", "ent_coef", "stride"), _share),
}


def network_of(algo: str) -> str:
    return "recurrent" if check.choice("algo", algo, ALGORITHMS) == "recurrent-ppo" else "symmetric"


def _features_for(problem: Problem, remembers: bool) -> str:
    if not problem.variance:
        if remembers:
            return "last-step"
        raise ValueError(
            "this network's features are in standard deviations, and the problem has no variance. "
            "Give the arms a variance or the prior an upper end, or train recurrent-ppo"
        )
    scaled = problem.family in ("exponential", "gamma")
    per_arm = "invariant" if problem.prior is None else "log-prior" if scaled else "prior"
    return f"{per_arm}+last-step" if remembers else per_arm


def settings_for(algo: str, problem: Problem, changes: Mapping[str, Any]) -> dict[str, Any]:
    """Return the algorithm's settings for this problem, with the user's changes."""
    network = NETWORKS[network_of(algo)]
    steps = len(problem.batch_sizes)
    settings = ALGORITHMS[algo] | _SHARED
    settings["features"] = _features_for(problem, network.remembers)
    settings["selection_runs"] = max(100, min(10_000, 10**6 // steps))
    if not network.remembers:  # a memory trained on strides would not serve single steps
        settings["stride"] = 0.2 if steps > _LONG else 0.0
    for name, value in changes.items():
        if check.choice(f"{algo} setting", name, settings) == "features":
            for part in [value] if network.per_arm else str(value).split("+"):
                check.choice("features", part, PER_ARM if network.per_arm else FEATURES)
            settings[name] = value
        else:
            settings[name] = _CHECKS[name](name, value)
    held = max(settings.get("buffer_size", 0), settings["copies"] * settings["n_steps"])
    if held * problem.n_arms > _MAX_BUFFER:
        raise ValueError(
            f"training would hold {held:,} steps of {problem.n_arms:,} arms, past the limit of "
            f"{_MAX_BUFFER:,} in all; lower copies, n_steps or buffer_size"
        )
    return settings
