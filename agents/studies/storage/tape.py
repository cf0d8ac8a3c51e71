"""Saves progress inside a block whose time goes into drawing single pulls.

A block's runs share one stream of rewards, so they can't be played apart. But each batch's sum can
be kept, with the place in the stream after it. The block then starts again from its first run, and
reads those sums in place of drawing them.
"""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.random import Generator

from agents.engine.job import Job
from bandit_gym.arms.base import TAPE, Sampler
from bandit_gym.core.arrays import Floats

FOLDER = "unfinished"
_LONG_BLOCK = 5.0  # seconds of drawing
_LONG_DRAW = 6e-6  # seconds for each step and arm, past which Python's steps add little
_DIGEST, _STATE = 8, 24  # bytes


def is_worth_taping(job: Job, runs: int) -> bool:
    steps = len(job.setting.sizes) * max(job.setting.problem.n_arms, 10)
    return job.drawing_seconds * runs >= _LONG_BLOCK and job.drawing_seconds >= steps * _LONG_DRAW


@contextmanager
def taping(path: Path, job: Job) -> Iterator[None]:
    path.parent.mkdir(exist_ok=True)
    path.touch()
    with path.open("r+b", buffering=0) as file:
        token = TAPE.set(_Tape(file, job.setting.samplers))
        try:
            yield
        finally:
            TAPE.reset(token)


class _Tape:
    """An entry is the stream's state after a draw, the sums, and a digest of those and the request.

    So an entry that is damaged, or that answers another request, ends what can be read.
    """

    def __init__(self, file: BinaryIO, samplers: list[Sampler]) -> None:
        self._file, self._reading = file, True
        self._places = {sampler: place for place, sampler in enumerate(samplers)}
        self._unproved = set(samplers)  # each draws once, in case it or NumPy has changed

    def __call__(
        self, sampler: Sampler, rng: Generator, means: Any, pulls: Any, draw: Callable[[], Any]
    ) -> Floats:
        if sampler not in self._places or not isinstance(rng.bit_generator, np.random.PCG64):
            return np.asarray(draw())  # an agent's own simulation
        request = repr((self._places[sampler], rng.bit_generator.state)).encode()
        request += np.array([means, pulls], "<f8").tobytes()
        start = self._file.tell()
        kept = self._file.read(_DIGEST + _STATE + 8 * np.size(means)) if self._reading else b""
        if sampler not in self._unproved and kept == _sealed(request, kept[_DIGEST:]):
            _set_state(rng, kept[_DIGEST:][:_STATE])
            return np.frombuffer(kept[_DIGEST + _STATE :], "<f8").reshape(np.shape(means)).copy()
        self._unproved.discard(sampler)
        sums = np.asarray(draw(), "<f8")
        if (entry := _sealed(request, _state_of(rng) + sums.tobytes())) != kept:
            with suppress(OSError):  # the store will report a full disk
                if self._reading:
                    self._reading = False
                    self._file.truncate(self._file.seek(start))
                self._file.write(entry)
        return sums


def _sealed(request: bytes, answer: bytes) -> bytes:
    return hashlib.blake2b(request + answer, digest_size=_DIGEST).digest() + answer


def _state_of(rng: Generator) -> bytes:
    state: Any = rng.bit_generator.state
    number = (state["state"]["state"] << 64) + (state["has_uint32"] << 32) + state["uinteger"]
    return int(number).to_bytes(_STATE, "big")


def _set_state(rng: Generator, kept: bytes) -> None:
    state: Any = rng.bit_generator.state
    state["state"]["state"], rest = divmod(int.from_bytes(kept, "big"), 2**64)
    state["has_uint32"], state["uinteger"] = divmod(rest, 2**32)
    rng.bit_generator.state = state
