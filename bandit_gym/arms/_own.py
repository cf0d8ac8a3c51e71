"""A user's subclass of `Arm`, which draws with a `sample` of its own."""

import inspect
import math
from typing import Any

import numpy as np
from numpy.random import Generator

from bandit_gym.arms._base import Arm
from bandit_gym.core import checks as check
from bandit_gym.core.user_code import users_code

_SIGNATURE = "sample(self, rng) for one pull, or sample(self, rng, pulls) for a batch's sum"


class OwnDraws:
    """Calls `sample` with those of `pulls` and `size` that it takes, for one value at a time."""

    def __init__(self, arm: Arm) -> None:
        self.arm, self.name = arm, f"{type(arm).__name__}.sample"
        signature = inspect.signature(arm.sample)
        takes_any = any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values())
        self.usual: dict[str, Any] = {"size": None} if "size" in signature.parameters else {}
        if takes_any or "pulls" in signature.parameters:
            self.usual["pulls"] = 1
        try:
            signature.bind(None, **self.usual)
        except TypeError:
            raise TypeError(f"{self.name} has the wrong arguments; write {_SIGNATURE}") from None
        self.sums = "pulls" in self.usual and self._heeds_pulls()

    def draw(self, rng: Generator, mean: float, pulls: int) -> float:
        """Played at another mean than its own, every reward shifts alike."""
        if self.sums:
            total = self._sample(rng, pulls=pulls)
        else:
            total = math.fsum(self._sample(rng) for _ in range(pulls))
        return total + pulls * (mean - self.arm.mean)

    def _heeds_pulls(self) -> bool:
        """If it takes `pulls` only to match its parent, a batch must not pay for one pull."""
        return any(
            self._sample(np.random.default_rng(seed))
            != self._sample(np.random.default_rng(seed), pulls=2)
            for seed in range(100)
        )

    def _sample(self, rng: Generator, **pulls: int) -> float:
        sample: Any = self.arm.sample
        with users_code():
            value = sample(rng, **self.usual | pulls)
        if isinstance(value, float) and math.isfinite(value):
            return value
        if isinstance(value, bool | np.number | np.bool_ | np.ndarray) and np.ndim(value) == 0:
            value = float(value)
        return check.number(f"what {self.name} returns", value, low=-1e300, high=1e300)


def own_sum(rng: Generator, mean: Any, parameters: Any, pulls: Any, size: Any) -> Any:
    if size is None:
        return parameters[0].draw(rng, mean, pulls)
    return [
        parameters[0].draw(rng, *each) for each in zip(mean.tolist(), pulls.tolist(), strict=True)
    ]
