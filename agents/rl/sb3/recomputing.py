"""Keeps a network's hidden units for a large batch out of memory until its backward pass."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from bandit_gym.core.pieces import pieces

_KEPT = 2**25  # a layer's values, up to which keeping them is worth the time that it saves
# Pieces round a gradient's sum in another way, and so change a seeded training. So they start where
# a whole batch would take gigabytes, which PPO's and DQN's default settings never reach.
_WHOLE = 10**8


def sparingly(scores: Callable[[slice], Tensor], runs: int, width: int) -> Tensor:
    """Return the `scores` of all runs, for each of which a layer holds `width` values."""
    if runs * width <= _KEPT:
        return scores(slice(runs))
    parts = [slice(runs)] if runs * width <= _WHOLE else pieces(runs, width)
    return torch.cat([checkpoint(scores, part, use_reentrant=False) for part in parts])
