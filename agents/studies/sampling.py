"""How many runs are played again to see whether stored work still stands, and what is the same."""

from typing import Any

import numpy as np

from agents.engine.job import Job

_SECONDS = 0.05  # enough for a whole block of the compiled loop


def runs_to_check(job: Job, most: int) -> int:
    return max(1, min(most, int(_SECONDS / job.seconds)))


def are_same(now: Any, stored: Any) -> bool:
    """Processors differ in the last bits. What format 1 did not store is NaN."""
    if np.shape(now) != np.shape(stored):
        return False
    return bool((np.isclose(now, stored, rtol=1e-9, atol=0) | np.isnan(stored)).all())
