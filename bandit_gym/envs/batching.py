"""Gives a vector environment its spaces, and checks that its copies fit in memory."""

import math
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.vector.utils import batch_space

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def batched(single: Space[Any], copies: int) -> Space[Any]:
    """Return what `batch_space` does, with one row of bounds that all copies share.

    A row for each would take more than twice the memory of the observations.
    """
    space = batch_space(single, 1)
    shape = (copies, *(single.shape or ()))
    bounds = {name: each for name, each in vars(space).items() if isinstance(each, np.ndarray)}
    shared = {name: np.broadcast_to(each, shape) for name, each in bounds.items()}
    vars(space).update(shared, _shape=shape)
    return space


def require_memory(copies: int, phases: int, n_arms: int, waiting: int) -> None:
    """Refuse at once what the system would kill later. A caller holds one observation more.

    `waiting` counts a copy's rewards in transit, and is 0 without a split or a delay.
    """
    each, most = 150 + n_arms * (38 + 16 * phases), memory_limit()  # in bytes, as measured
    if waiting:
        each += 100 * n_arms + 48 * waiting
    if copies * each > most:
        raise ValueError(
            f"{copies:,} copies need about {copies * each / 1e9:.1f} GB, and this process can have "
            f"{most / 1e9:.1f} GB; keep num_envs well under {most // each:,.0f}"
        )


def memory_limit() -> float:
    """Return the bytes that the machine, its container and `ulimit -v` allow."""
    if sys.platform == "win32":
        return math.inf
    import resource

    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    for name in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # it may be absent, or say "max"
            limits.append(int(Path(name).read_text()))
    return min((each for each in limits if each > 0), default=math.inf)
