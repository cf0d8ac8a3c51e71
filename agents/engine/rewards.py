"""Draws a block's rewards outside the compiled loop, each from its run's and arm's own stream."""

from functools import cached_property

import numpy as np

from agents.engine.compiler.build import can_use_numba, reward_function
from agents.engine.compiler.sampling import arm_table, families_of
from agents.engine.seeding import STATE_WORDS, Stream, Streams, switchable_rng
from bandit_gym.arms.base import Sampler
from bandit_gym.core.arrays import Floats, Ints
from bandit_gym.problems.setting import Instances, Setting

_PREFETCH = 128  # pulls


class RewardStreams:
    """The reward streams of some runs. A cell is one arm of one run: row * n_arms + arm."""

    def __init__(self, setting: Setting, instances: Instances, streams: Streams, runs: range):
        self._setting = setting
        self._n_arms = setting.problem.n_arms
        self._sources = instances.sources.ravel()
        self._states = streams.states(Stream.REWARDS, runs, self._n_arms).reshape(-1, STATE_WORDS)
        self._rng, self._state = switchable_rng()
        self._cell = 0  # the one whose state is in the generator
        self._state[:] = self._states[0]
        self._sampler: Sampler = setting.samplers[self._sources[0]]
        self._prefetches = {
            each for each in setting.samplers if each.sum is None and not each.compiles
        }
        self._prefetched: dict[int, list[float]] = {}

    def draw(self, row: int, arm: int, mean: float, pulls: int) -> float:
        """Return the reward of an arm's next step."""
        if (cell := row * self._n_arms + arm) != self._cell:
            self._states[self._cell] = self._state
            self._state[:] = self._states[cell]
            self._cell = cell
            self._sampler = self._setting.samplers[self._sources[cell]]
        if self._prefetches and pulls < _PREFETCH and self._sampler in self._prefetches:
            return self._draw_prefetched(self._sampler, mean, pulls)
        return self._sampler.draw(self._rng, mean, pulls)

    def draw_many(self, cells: Ints, means: Floats, pulls: Ints) -> Floats:
        """Return the rewards of many steps, in order. A cell may come more than once."""
        if not self._compiles:
            rows, arms = np.divmod(cells, self._n_arms)
            steps = (each.tolist() for each in (rows, arms, means, pulls))
            return np.fromiter(map(self.draw, *steps), float, len(cells))
        rewards = np.empty(len(cells))
        steps = (np.ascontiguousarray(each) for each in (cells, means, pulls))
        streams = self._rng, self._state, self._states
        self._draw_compiled(*streams, self._table, self._sources, *steps, rewards)
        return rewards

    def _draw_prefetched(self, sampler: Sampler, mean: float, pulls: int) -> float:
        """Return a sum from pulls that are drawn many at a time: each call to SciPy is slow."""
        ready = self._prefetched.setdefault(self._cell, [])
        if len(ready) < pulls:
            means, single = np.full(_PREFETCH, mean), np.ones(_PREFETCH, np.int64)
            ready += sampler.draw_many(self._rng, means, single).tolist()
        return sum(ready.pop() for _ in range(pulls))

    @cached_property
    def _compiles(self) -> bool:
        if not can_use_numba(self._setting):
            return False
        self._draw_compiled = reward_function(families_of(self._setting))
        self._table = arm_table(self._setting)
        return True
