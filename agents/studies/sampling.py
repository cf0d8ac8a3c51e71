"""The samples that show whether stored work still stands."""

from functools import lru_cache
from typing import Any

import numpy as np

from agents.engine.job import Job
from bandit_gym.problems.setting import Setting

_SECONDS = 0.05  # enough for a whole block of the compiled loop
_DRAWS = 500_000  # NumPy 2.5 changed a few binomial draws in 100,000


def runs_to_check(job: Job, most: int) -> int:
    return max(1, min(most, int(_SECONDS / job.seconds)))


def batch_draws(setting: Setting) -> list[float]:
    """Return the total of many batches for each family. It shows changes too rare for few runs."""
    if len(setting.sizes) == setting.problem.horizon:
        return []
    in_one_go = (each for each in setting.samplers if each.sum is not None and each.compiles)
    families = {each.sum: tuple(each.parameters) for each in in_one_go}
    return [_total(*each, int(setting.sizes.max())) for each in families.items()]


@lru_cache(maxsize=1000)
def _total(draw_sum: Any, parameters: tuple[float, ...], pulls: int) -> float:
    means, batches = np.linspace(0.05, 0.95, _DRAWS), np.full(_DRAWS, pulls)
    return float(draw_sum(np.random.default_rng(0), means, parameters, batches, _DRAWS).sum())


def are_same(now: Any, stored: Any) -> bool:
    """Processors differ in the last bits. What format 1 did not store is NaN."""
    if np.shape(now) != np.shape(stored):
        return False
    return bool((np.isclose(now, stored, rtol=1e-9, atol=0) | np.isnan(stored)).all())
