"""Keeps a network's hidden units for a large batch out of memory until its backward pass."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor

from bandit_gym.core.arrays import pieces

_KEPT = 2**25  # a layer's values, up to which keeping them is worth the time that it saves
# Pieces round a gradient's sum in another way, and so change a seeded training. So they start where
# a whole batch would take gigabytes, which PPO's and DQN's default settings never reach.
_WHOLE = 10**8

Scores = Callable[[slice], Tensor]


def sparingly(
    scores: Scores, sources: Iterable[Tensor], runs: int, shape: tuple[int, ...], hidden: int
) -> Tensor:
    """Return the `scores` of all runs, which have this shape and are computed from `sources`."""
    values = math.prod(shape) * hidden
    if values <= _KEPT:
        return scores(slice(runs))
    parts = [slice(runs)] if values <= _WHOLE else pieces(runs, values // runs)
    apply: Callable[..., Tensor] = _Recomputed.apply
    return apply(scores, parts, shape, *(each for each in sources if each.requires_grad))


class _Recomputed(torch.autograd.Function):
    """torch's `checkpoint` leaves a little of each piece behind, which pins the heap around it."""

    @staticmethod
    def forward(
        ctx: Any, scores: Scores, parts: list[slice], shape: tuple[int, ...], *sources: Tensor
    ) -> Tensor:
        ctx.scores, ctx.parts, ctx.sources = scores, parts, sources
        whole, start = None, 0
        for found in map(scores, parts):
            whole = found.new_empty(shape) if whole is None else whole
            whole[start : (start := start + len(found))] = found
        assert whole is not None
        return whole

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> tuple[Tensor | None, ...]:
        totals, start = [torch.zeros_like(each) for each in ctx.sources], 0
        with torch.enable_grad():
            for found in map(ctx.scores, ctx.parts):
                own = outer[0][start : (start := start + len(found))]
                gradients = torch.autograd.grad(found, ctx.sources, own, materialize_grads=True)
                for total, gradient in zip(totals, gradients, strict=True):
                    total += gradient
        return None, None, None, *totals
