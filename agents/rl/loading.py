"""`load`."""

import json
import os
import zipfile
from pathlib import Path
from typing import Any, Literal

import numpy as np

from agents.files.writing import PathLike
from agents.rl import agent_format
from agents.rl.brain import Brain
from agents.rl.contest_features import CONTEST
from agents.rl.features import FEATURES, PER_ARM
from agents.rl.general_features import GENERAL
from agents.rl.networks import NETWORKS
from agents.rl.normalizing import give_statistics, statistics_of
from agents.rl.torch_use import isolated_torch
from agents.rl.trained import agent_of, runs_of
from bandit_gym import Problem
from bandit_gym.core import checks as check


def load(
    path: PathLike,
    *,
    trust_pickle: bool = False,
    vec_normalize: PathLike | Literal[False] | None = None,
) -> Any:
    """Read an agent that `TrainedAgent.save` or `bandit-gym train` wrote. That runs no code.

    With `trust_pickle`, a Stable-Baselines3 zip loads too. It holds pickles, so loading one can
    run any code: use that only on files that you trust.

    A model that was trained under `VecNormalize` needs `vec_normalize`: the file that
    `VecNormalize.save` wrote, which is a pickle too, or `False` to play it on observations as they
    come. `evaluate` applies those statistics; the model's own `predict` does not.
    """
    if vec_normalize is not False and not isinstance(vec_normalize, str | os.PathLike | None):
        allowed = "the file that VecNormalize.save wrote, or False"
        raise TypeError(check.wrong("vec_normalize", vec_normalize, allowed))
    source, trusted = Path(path), check.flag("trust_pickle", trust_pickle)
    if not source.is_file():
        raise FileNotFoundError(f"there is no agent file {source}")
    if not _is_sb3(source):
        brain = read_brain(source)
        check.absent("to an agent from train", vec_normalize=vec_normalize)
        return agent_of(brain)
    if not trusted:
        raise ValueError(
            f"{source} is a Stable-Baselines3 zip, and loading one can run any code. "
            "If you trust it, give --trust-pickle, or trust_pickle=True in Python"
        )
    model = _load_sb3(source)
    if vec_normalize is None:
        statistics_of(model, str(source))
    else:
        give_statistics(model, str(source), None if vec_normalize is False else Path(vec_normalize))
    return model


def read_brain(path: Path) -> Brain:
    try:
        brain = Brain(**agent_format.read(path))
        _try_out(brain)
    except Exception as error:  # zip, zlib, NumPy and JSON each have errors of their own
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{path} is damaged or is not a saved agent: {cause}") from None
    return brain


def _try_out(brain: Brain) -> None:
    network = NETWORKS[check.choice("network", brain.network, NETWORKS)]
    known = [*PER_ARM, CONTEST] if network.per_arm else list(FEATURES)
    if brain.stride is not None:
        check.number("stride", brain.stride, low=0, high=1)
        check.choice("network with a stride", brain.network, ["symmetric"])
        known = [GENERAL]
    for name in brain.features:
        check.choice("feature set", name, known)
    if not all(
        each.dtype == np.float32 and np.isfinite(each).all() for each in brain.weights.values()
    ):
        raise ValueError("its weights are not all finite float32 values")
    n_arms = brain.trained_on.get("n_arms", 2) if network.per_arm else brain.trained_on["n_arms"]
    problem = Problem(n_arms, 1, (1,), variance=1)
    runs = runs_of(brain, problem)
    runs.reset_many(problem, 1, np.random.default_rng(0))
    runs.act_many(None)
    if runs.scores.shape != (1, problem.n_arms) or not isinstance(brain.recipe, dict):
        raise ValueError("its weights do not fit its description")


def _is_sb3(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return {"data", "policy.pth"} <= set(archive.namelist())
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return False


def _load_sb3(path: Path) -> Any:
    with isolated_torch():
        from sb3_contrib import RecurrentPPO
        from stable_baselines3 import A2C, DQN, PPO

        try:
            with zipfile.ZipFile(path) as archive:
                data = json.loads(archive.read("data"))
            kind: Any = DQN if "exploration_rate" in data else PPO if "clip_range" in data else A2C
            if "recurrent" in data["policy_class"]["__module__"]:
                kind = RecurrentPPO
            return kind.load(path, device="cpu")
        except Exception as error:
            raise ValueError(
                f"{path} does not load as PPO, A2C, DQN or recurrent PPO: {error}"
            ) from None
