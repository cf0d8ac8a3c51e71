"""Names for array types, and a way to do work on many runs in pieces that bound its memory."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]


PIECE = 2**20  # values


def pieces(rows: int, width: int) -> list[slice]:
    """Cut rows of `width` values into slices of at most `PIECE` values, or of one row."""
    size = max(1, PIECE // width)
    return [slice(first, first + size) for first in range(0, rows, size)]


def in_pieces(work: Callable[[slice], Any], rows: int, width: int) -> Any:
    """Return what `work` would for all rows. It holds about `width` values for a row."""
    if rows * width <= PIECE:
        return work(slice(None))
    whole = None
    for piece in pieces(rows, width):
        part = work(piece)
        if whole is None:
            whole = np.empty((rows, *part.shape[1:]), part.dtype)
        whole[piece] = part
    return whole
