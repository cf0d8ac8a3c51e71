"""Features are computed from the bandit's own observation, so no wrapper may change that first."""

from collections.abc import Iterator
from typing import Any

from gymnasium import wrappers

from bandit_gym.wrappers.features import Extractor, last_step, raw_and_last_step

_STOCK = (wrappers.OrderEnforcing, wrappers.PassiveEnvChecker)
_RESCALING = (
    wrappers.NormalizeObservation,
    wrappers.RescaleObservation,
    wrappers.vector.NormalizeObservation,
    wrappers.vector.RescaleObservation,
)


class RawCheck:
    """Making one refuses what can be told before a reset. `env` may be a vector environment."""

    def __init__(self, reader: str, extract: Extractor, env: Any) -> None:
        self.reader, self.bandit = reader, env.unwrapped
        self.read = slice(-1, None) if extract in (last_step, raw_and_last_step) else slice(None)
        if env.observation_space.shape != self.bandit.observation_space.shape:
            raise self._refusal("a wrapper inside it has already replaced that")
        self.suspects = []
        for kind in map(type, _wrappers(env)):
            if issubclass(kind, _RESCALING):
                raise self._refusal(f"{kind.__name__} changes its values")
            if kind not in _STOCK and not kind.__module__.startswith("bandit_gym."):
                self.suspects.append(kind.__name__)

    def __call__(self, observation: Any) -> None:
        """Refuse the observation that `env` has just given, if what `extract` reads was changed."""
        if self.suspects and not self.bandit.tally.shows(observation, self.read):
            raise self._refusal(f"{' or '.join(self.suspects)} changes its values")

    def _refusal(self, cause: str) -> ValueError:
        return ValueError(
            f"{self.reader} reads the bandit's own observation, but {cause}. "
            "Leave that wrapper out, or put it outside the one that gives the features"
        )


def _wrappers(env: Any) -> Iterator[Any]:
    while env is not env.unwrapped:
        yield env
        env = env.env
