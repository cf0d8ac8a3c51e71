"""Where each of a few batches ends: the grids of Gao, Han, Ren and Zhou (2019)."""

import numpy as np

from bandit_gym.core.types import Floats, Ints

_NUDGE = 1 + 1e-14  # so that 1000^(1/3) is floored to 10


def _equal(horizon: int, batches: int, number: Ints) -> Ints:
    whole, rest = divmod(horizon, batches)
    return number * whole + number * rest // batches


def _geometric(horizon: int, batches: int, number: Ints) -> Ints:
    return _floored_power(horizon, number / batches)


def _minimax(horizon: int, batches: int, number: Ints) -> Ints:
    return _floored_power(horizon, (2 - 0.5 ** (number - 1)) / (2 - 0.5 ** (batches - 1)))


def _floored_power(horizon: int, exponents: Floats) -> Ints:
    return (float(horizon) ** exponents * _NUDGE).astype(np.int64)


GRIDS = {"equal": _equal, "geometric": _geometric, "minimax": _minimax}


def grid_sizes(horizon: int, batches: int, grid: str) -> tuple[int, ...]:
    """Return the pulls of each batch.

    >>> grid_sizes(50_000, 3, "minimax")
    (484, 10174, 39342)
    """
    ends = GRIDS[grid](horizon, batches, np.arange(1, batches))
    sizes = np.diff(ends, prepend=0, append=horizon)
    if sizes.min() < 1:
        raise ValueError(
            f"the {grid} grid of {batches:,} batches over {horizon:,} pulls leaves batch "
            f"{sizes.argmin() + 1:,} empty; lower batches, or raise horizon"
        )
    return tuple(sizes.tolist())
