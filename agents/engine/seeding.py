"""The random streams of an evaluation, all fixed by its seed.

Each arm of each run has a stream of its own, and so has each run's agent. A run is therefore the
same wherever it is played, and every agent gets the same reward from an arm's n-th step.

Those streams are states of NumPy's SFC64, made by hashing the run's and the arm's numbers. One
generator serves many of them: its state is saved and another's loaded when the arm changes.
"""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import IntEnum
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.random import SFC64, Generator, SeedSequence
from numpy.random.bit_generator import ISpawnableSeedSequence
from numpy.typing import NDArray

from bandit_gym.core import checks as check
from bandit_gym.core.arrays import Floats
from bandit_gym.envs.single import BanditEnv
from bandit_gym.problems.setting import Instances, Setting

Words = NDArray[np.uint64]

STATE_WORDS = 5  # three hashed words, a counter, and the unused half of a 32-bit draw
KEY_WORDS = 3
ROUND_SIZES = (1000, 500, 250, 100, 50, 20, 10, 5, 2, 1)

_ANY_SEED = SeedSequence(0)
_STREAMS_PER_RUN = np.uint64(check.MAX_ARMS + 1)
# The constants of SplitMix64 (Steele, Lea and Flood, 2014).
_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_MULTIPLIERS = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_SHIFTS = np.uint64(30), np.uint64(27), np.uint64(31)


class Purpose(IntEnum):
    """What runs are for. Streams of different purposes are disjoint, whatever their seeds."""

    EVALUATION = 0
    CONFIRMATION = 1
    TRAINING = 2
    SELECTION = 3
    TRIAL = 4  # checks before any work, whose results are thrown away
    TUNING = 5
    FITTING = 6  # in place of the first two, inside an agent's `fit_to`
    FITTING_CONFIRMATION = 7


class Stream(IntEnum):
    """What a stream's numbers decide."""

    INSTANCES = 0
    REWARDS = 1
    AGENT = 2
    WRAPPERS = 3
    RECORDS = 4
    PROBLEMS = 5


class Streams(NamedTuple):
    """The streams of one seed and purpose. `block` numbers those that `rng` gives."""

    seed: int
    purpose: Purpose
    block: int = 0

    def rng(self, stream: Stream) -> Generator:
        """Return a generator for work that is not by run, such as training."""
        return np.random.default_rng(self._sequence(stream))

    def key(self, stream: Stream) -> Words:
        """Return the words from which each run's states are hashed."""
        return _key(self, stream)

    def states(self, stream: Stream, runs: range, n_arms: int = 1) -> Words:
        """Return the first state of each run's stream for each arm: (runs, arms, words)."""
        numbers = np.arange(runs.start, runs.stop, dtype=np.uint64)[:, None, None]
        arms = np.arange(n_arms, dtype=np.uint64)[:, None]
        states = np.zeros((len(runs), n_arms, STATE_WORDS), np.uint64)
        states[..., :KEY_WORDS] = hashed_word(self.key(stream), numbers, arms)
        return states

    def hashed_words(self, stream: Stream, runs: range, n_arms: int) -> Words:
        """Return one random word for each run and arm."""
        return self.states(stream, runs, n_arms)[..., 0]

    def agent_rngs(self, runs: range) -> Iterator[Generator]:
        """Yield each run's own generator. Its children are its own too."""
        for run, state in zip(runs, self.states(Stream.AGENT, runs)[:, 0], strict=True):
            bits = SFC64(_LazySeedSequence(self, run))  # type: ignore[arg-type]
            bits.state = {
                "bit_generator": "SFC64",
                "state": {"state": state[:4]},
                "has_uint32": 0,
                "uinteger": 0,
            }
            yield Generator(bits)

    def copy_keys(self, runs: range) -> list[int]:
        """Return the number that reseeds the generators held by each run's copy of the agent."""
        keys: list[int] = self.hashed_words(Stream.AGENT, runs, 1)[:, 0].tolist()
        return keys

    def uniforms(self, stream: Stream, runs: range, count: int) -> Floats:
        """Return the first `count` numbers on [0, 1) of each run's stream."""
        rng, state = switchable_rng()
        numbers = np.empty((len(runs), count))
        for row, first in zip(numbers, self.states(stream, runs)[:, 0], strict=True):
            state[:] = first
            rng.random(out=row)
        return numbers

    def _sequence(self, stream: Stream) -> SeedSequence:
        return SeedSequence(self.seed, spawn_key=(self.purpose, self.block, stream))


_IS_FITTING = ContextVar("is_fitting", default=False)
_WHILE_FITTING = {
    Purpose.EVALUATION: Purpose.FITTING,
    Purpose.CONFIRMATION: Purpose.FITTING_CONFIRMATION,
}


@contextmanager
def fitting_streams() -> Iterator[None]:
    """Keep the runs of this block off the streams that score agents, whatever their seed."""
    token = _IS_FITTING.set(True)
    try:
        yield
    finally:
        _IS_FITTING.reset(token)


def is_fitting() -> bool:
    return _IS_FITTING.get()


def mark_for_fitting(bandit: BanditEnv) -> None:
    """Keep this environment's runs off the scoring streams in other threads and processes too."""
    bandit.metadata = {**bandit.metadata, "for_fitting": True}


def streams_for(seed: int, purpose: Purpose, bandit: BanditEnv) -> Streams:
    """Return the streams of a job that is made now, on this environment."""
    fitting = is_fitting() or bandit.metadata.get("for_fitting")
    return Streams(seed, _WHILE_FITTING.get(purpose, purpose) if fitting else purpose)


def fitting_seed(seed: int) -> int:
    """Return the seed for a `fit_to` whose agent will be scored under `seed`.

    It is far from `seed` and from small numbers, so that one may count on from it. Every library
    takes it, as it is under 2³¹.
    """
    rng = Streams(seed, Purpose.FITTING).rng(Stream.PROBLEMS)
    while abs((drawn := int(rng.integers(2**29, 2**30))) - seed) < 2**24:
        pass
    return drawn


class _LazySeedSequence(ISpawnableSeedSequence):
    """The seed sequence of a run's generator. A real one is slow, and only `spawn` needs it."""

    def __init__(self, streams: Streams, run: int) -> None:
        self._streams, self._run = streams, run

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        return np.zeros(n_words, dtype)  # the generator's state is set afterwards

    def spawn(self, n_children: int) -> list[Any]:
        return self._sequence.spawn(n_children)

    @cached_property
    def _sequence(self) -> SeedSequence:
        return self._streams._replace(block=self._run)._sequence(Stream.AGENT)


@lru_cache(maxsize=64)
def _key(streams: Streams, stream: Stream) -> Words:
    key: Words = streams._sequence(stream).generate_state(KEY_WORDS, np.uint64).astype(np.uint64)
    return key


def hashed_word(key: Any, run: Any, arm: Any) -> Any:
    """Return a word of the state of one run's arm. It runs on arrays of uint64, and compiled."""
    word = key + _INCREMENT * (run * _STREAMS_PER_RUN + arm)
    word = (word ^ (word >> _SHIFTS[0])) * _MULTIPLIERS[0]
    word = (word ^ (word >> _SHIFTS[1])) * _MULTIPLIERS[1]
    return word ^ (word >> _SHIFTS[2])


def switchable_rng() -> tuple[Generator, Words]:
    """Return a generator, and its state as an array that Python and compiled code can write."""
    bits = SFC64(_ANY_SEED)
    memory: Any = (ctypes.c_uint64 * STATE_WORDS).from_address(bits.ctypes.state_address)
    memory.owner = bits  # so that the array keeps its memory alive
    return Generator(bits), np.frombuffer(memory, np.uint64)


def instances_per_draw(setting: Setting) -> int:
    """Return how many runs' instances are drawn together. Changing it changes the instances."""
    work = len(setting.sizes) * max(setting.problem.n_arms, 10)
    return next((size for size in ROUND_SIZES if size * work <= 5_000_000), 1)


def draw_instances(setting: Setting, streams: Streams, draw: int) -> Instances:
    """Return the instances of one numbered draw."""
    rng = streams._replace(block=draw).rng(Stream.INSTANCES)
    return setting.draw(rng, instances_per_draw(setting))
