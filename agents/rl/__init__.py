"""Plays RL models as agents. Import them from `agents`.

This module checks that the `rl` extra is installed, and keeps torch from changing global state.
"""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

import numpy as np

__all__: list[str] = []


def require_extra() -> None:
    if not all(map(find_spec, ("torch", "stable_baselines3", "sb3_contrib"))):
        raise ImportError(
            "this needs Stable-Baselines3 and torch. In a clone of the project, install them "
            'with: pip install ".[rl]"'
        )


@contextmanager
def isolated_torch() -> Iterator[None]:
    """Use one thread, for repeatable results, and undo SB3's reseeding of the global generators."""
    require_extra()
    import torch

    python, numpy, threads = random.getstate(), np.random.get_state(), torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
        torch.set_num_threads(threads)
