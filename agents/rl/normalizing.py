"""The statistics of a `VecNormalize`, which Stable-Baselines3 leaves out of a model's zip."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np

from bandit_gym.core.types import Floats
from bandit_gym.wrappers.features import MOST

Statistics = tuple[Floats, Floats, float]  # the mean, the deviation, and where values are clipped

# An attribute of the model, so that its `save` keeps them. Further training voids them.
_GIVEN = "updates_and_statistics"
_HOW = (
    "Give the file that VecNormalize.save wrote: -a MODEL.zip:vec_normalize=FILE, or "
    "load(path, trust_pickle=True, vec_normalize=FILE) in Python. "
    "If it normalized only rewards, give vec_normalize=False"
)


def normalized(observations: Any, statistics: Statistics) -> Any:
    mean, deviation, clip = statistics
    return np.clip((observations - mean) / deviation, -clip, clip).astype(np.float32)


def statistics_of(model: Any, name: str = "the model") -> Statistics | None:
    """Return those that the model plays with. Refuse one that has lost them."""
    live = getattr(model, "_vec_normalize_env", None)
    unused = live is not None and live.norm_obs and live.obs_rms.count < 1
    if live is not None and not (unused and model.num_timesteps):
        return _held_by(live)
    given: tuple[int, Statistics | None] | None = getattr(model, _GIVEN, None)
    if given is not None and given[0] == model._n_updates:
        return given[1]
    if unused:
        raise ValueError(f"{name} has a new VecNormalize, which holds no statistics. {_HOW}")
    if _saw_normalized(model):
        raise ValueError(
            f"{name} was trained under VecNormalize, whose statistics are not saved with it. {_HOW}"
        )
    return None


def give_statistics(model: Any, name: str, path: Path | None) -> None:
    """Make the model play with those in a file, or with none."""
    statistics = None if path is None else _held_by(_read(path))
    if statistics is not None:
        if model._last_original_obs is None or _is_raw(model._last_obs):
            raise ValueError(f"{name} was not trained on normalized observations; leave {path} out")
        if (shape := statistics[0].shape) != (wanted := model.observation_space.shape):
            raise ValueError(
                f"{path} is for observations of shape {shape}, and {name} has {wanted}"
            )
    setattr(model, _GIVEN, (model._n_updates, statistics))


def _held_by(normalizer: Any) -> Statistics | None:
    if not normalizer.norm_obs:
        return None
    moments = normalizer.obs_rms
    return moments.mean.copy(), np.sqrt(moments.var + normalizer.epsilon), normalizer.clip_obs


def _read(path: Path) -> Any:
    from stable_baselines3.common.vec_env import VecNormalize

    if not path.is_file():
        raise FileNotFoundError(f"there is no VecNormalize file {path}")
    try:
        found = pickle.loads(path.read_bytes())
        if not isinstance(found, VecNormalize):
            raise ValueError(f"it holds a {type(found).__name__}")
    except Exception as error:  # a damaged pickle can raise anything
        raise ValueError(f"{path} is damaged or is not from VecNormalize.save: {error}") from None
    return found


def _saw_normalized(model: Any) -> bool:
    """A model keeps its last observation and, under `VecNormalize`, an original one.

    An off-policy model keeps the second in any case, so there the two must differ in kind.
    """
    original = getattr(model, "_last_original_obs", None)
    if original is None or _is_raw(seen := model._last_obs):
        return False
    if not hasattr(model, "replay_buffer"):
        return True
    if seen is None:
        return False
    space = model.observation_space
    lost_flags = (space.high == MOST).all() and _is_raw(original)
    return bool(lost_flags or seen.dtype != original.dtype or seen[0] not in space)


def _is_raw(observations: Any) -> bool:
    """Normalized values are float32. So are our features, but they hold flags of 0 and of 1."""
    if observations is None:
        return False
    if getattr(observations, "dtype", None) != np.float32:
        return True
    rows = observations.reshape(len(observations), -1)
    return all((rows == flag).any(axis=1).all() for flag in (0, 1))
