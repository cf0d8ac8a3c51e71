"""Loads saved agents: our own files, Stable-Baselines3's zips, and the shipped weights."""

import dataclasses
import json
import os
import zipfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal

import numpy as np

from agents.files.writing import PathLike
from agents.policies.base import BUILT_IN, Caveat
from agents.rl import isolated_torch
from agents.rl.features import BASIC, CONTEST, JOINABLE, LINKED, MIXTURE_SETS
from agents.rl.networks import NETWORKS, Checkpoint, departures, required_arms, unpack_checkpoint
from agents.rl.sb3_model import give_statistics, statistics_of
from agents.rl.trained import TrainedAgent, agent_of, policy_of
from bandit_gym import Problem
from bandit_gym.core import checks as check

WEIGHTS = Path(__file__).parent / "weights"
GENERALIST = "generalist"
_SPECIALISTS = ("bernoulli", "close-gaussian", "gaussian", "light-tailed")
_FALLBACK = Caveat("played by the generalist, as its own weights were trained on other problems")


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
        checkpoint = read_checkpoint(source)
        check.absent("to an agent from train", vec_normalize=vec_normalize)
        return agent_of(checkpoint)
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


def read_checkpoint(path: Path) -> Checkpoint:
    """Return the checkpoint in a file, or raise an error that says why it would not play."""
    try:
        checkpoint = unpack_checkpoint(path)
        _check_plays(checkpoint)
    except Exception as error:  # zip, zlib, NumPy and JSON each have errors of their own
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{path} is damaged or is not a saved agent: {cause}") from None
    return checkpoint


def _check_plays(checkpoint: Checkpoint) -> None:
    network = NETWORKS[check.choice("network", checkpoint.network, NETWORKS)]
    known = [*BASIC, CONTEST] if network.per_arm else list(JOINABLE)
    if checkpoint.stride is not None:
        check.number("stride", checkpoint.stride, low=0, high=1)
        check.choice("network with a stride", checkpoint.network, ["symmetric"])
        known = list(MIXTURE_SETS)
    if checkpoint.network == "linked":
        known, moments = list(LINKED), checkpoint.moments or {}
        check.number("the mean of its moments", moments["mean"])
        check.positive("the std of its moments", moments["std"])
    for name in checkpoint.features:
        check.choice("feature set", name, known)
    for each in checkpoint.weights.values():
        if each.dtype != np.float32 or not np.isfinite(each).all():
            raise ValueError("its weights are not all finite float32 values")
    n_arms = required_arms(checkpoint) or checkpoint.trained_on.get("n_arms", 2)
    problem = Problem(n_arms, 1, (1,), variance=1)
    policy = policy_of(checkpoint, problem)
    policy.reset_many(problem, 1, np.random.default_rng(0))
    policy.act_many(None)
    if policy.scores.shape != (1, problem.n_arms) or not isinstance(checkpoint.recipe, dict):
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


@cache
def _shipped(name: str) -> Checkpoint:
    return read_checkpoint(WEIGHTS / f"{name}.npz")


class Pretrained(TrainedAgent):
    """A network with shipped weights, which were learnt by PPO.

    `"generalist"` is one set of weights for every stationary problem with a known variance. `"ppo"`
    has a set for each of four default environments, and plays the generalist elsewhere. A result's
    notes say when it did, and so does `weights_for`. Its `recipe` holds its four sets' by name.

    Args:
        weights: Makes `"ppo"` play one of its own sets everywhere: `"bernoulli"`,
            `"close-gaussian"`, `"gaussian"` or `"light-tailed"`.

    >>> from agents import evaluate
    >>> round(evaluate(Pretrained("generalist"), "BernoulliBandit-v0", runs=2000, seed=0).mean)
    5
    """

    def __init__(self, algo: str = "ppo", *, weights: str | None = None) -> None:
        self.algo = check.choice("algo", algo, ["ppo", GENERALIST])
        self._only = None if weights is None else check.choice("weights", weights, _SPECIALISTS)
        if algo == GENERALIST:
            check.absent("to the generalist", weights=weights)
            self._only = GENERALIST

    def __repr__(self) -> str:
        chosen = f", weights={self._only!r}" * (self._only in _SPECIALISTS)
        return f"Pretrained({self.algo!r}{chosen})"

    @property
    def recipe(self) -> Mapping[str, Any]:
        if self._only:
            return _shipped(self._only).recipe
        return {name: _shipped(name).recipe for name in _SPECIALISTS}

    def save(self, path: PathLike) -> None:
        if not self._only:
            raise TypeError(f"{self!r} is several saved agents already: the files in {WEIGHTS}")
        TrainedAgent(_shipped(self._only)).save(path)

    def weights_for(self, problem: Problem) -> str:
        """Return the name of the weights that play `problem`. A delay does not change it."""
        undelayed = dataclasses.replace(problem, delay=0) if problem.delay else problem
        fitting = (name for name in _SPECIALISTS if not departures(_shipped(name), undelayed))
        return self._only or next(fitting, GENERALIST)

    def _checkpoint_for(self, problem: Problem | None) -> Checkpoint:
        return _shipped(self.weights_for(problem) if problem else self._only or GENERALIST)

    def _take_caveat(self, problem: Problem) -> Caveat | None:
        falls_back = not self._only and self.weights_for(problem) == GENERALIST
        caveat = super()._take_caveat(problem)
        if caveat and falls_back:
            return caveat._replace(note=f"{caveat.note}; {_FALLBACK.note}")
        return _FALLBACK if falls_back else caveat


class _Generalist(Pretrained):
    """The agent that the name `generalist` stands for on the command line."""

    def __init__(self) -> None:
        super().__init__(GENERALIST)


BUILT_IN.update({"ppo": Pretrained, GENERALIST: _Generalist})
