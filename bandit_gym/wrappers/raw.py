"""Features are computed from the bandit's own observation, so no wrapper may change that first."""

from collections.abc import Iterator
from typing import Any

from gymnasium import wrappers

from bandit_gym.wrappers.features import Extractor, last_step, raw_and_last_step

_RESCALING = (
    wrappers.NormalizeObservation,
    wrappers.RescaleObservation,
    wrappers.vector.NormalizeObservation,
    wrappers.vector.RescaleObservation,
)


def require_raw(reader: str, env: Any) -> None:
    """Refuse what can be told before a reset. `env` is one environment or a vector one."""
    if env.observation_space.shape != env.unwrapped.observation_space.shape:
        raise _refusal(reader, "a wrapper inside it has already replaced that")
    for layer in _wrappers(env):
        if isinstance(layer, _RESCALING):
            raise _refusal(reader, f"{type(layer).__name__} changes its values")


def check_raw(reader: str, extract: Extractor, env: Any, observation: Any) -> None:
    """Refuse the observation that `env` has just given, if what `extract` reads was changed."""
    read = slice(-1, None) if extract in (last_step, raw_and_last_step) else slice(None)
    if not env.unwrapped.tally.shows(observation, read):
        stock = (wrappers.OrderEnforcing, wrappers.PassiveEnvChecker)
        names = [type(each).__name__ for each in _wrappers(env) if not isinstance(each, stock)]
        culprit = " or ".join(names) or type(env.unwrapped).__name__
        raise _refusal(reader, f"{culprit} changes its values")


def _refusal(reader: str, cause: str) -> ValueError:
    return ValueError(
        f"{reader} reads the bandit's own observation, but {cause}. "
        "Leave that wrapper out, or put it outside the one that gives the features"
    )


def _wrappers(env: Any) -> Iterator[Any]:
    while env is not env.unwrapped:
        yield env
        env = env.env
