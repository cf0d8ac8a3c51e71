"""The worst 5% of runs."""

import math

import numpy as np

from agents.results.result import Result
from bandit_gym.core.types import Floats


def runs_by_seed(result: Result) -> Floats:
    """Return a row of final regrets for each training seed. Their mean would thin the tail."""
    return result.regrets[None] if result.seed_regrets is None else result.seed_regrets


def tail_terms(regrets: Floats) -> Floats:
    """Return a term for each run. Their mean is that of the worst 5%, with its standard error.

    Source: Rockafellar and Uryasev, "Optimization of Conditional Value-at-Risk" (2000).

    >>> float(tail_terms(np.arange(1.0, 41)).mean())
    39.5
    """
    worst = math.ceil(regrets.size / 20)
    threshold = np.partition(regrets, -worst, axis=None)[-worst]
    return np.asarray(threshold + np.maximum(regrets - threshold, 0) * (regrets.size / worst))
