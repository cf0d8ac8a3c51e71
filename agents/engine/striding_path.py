"""Plays a network that keeps an arm for a stride. Each run moves at its own pace."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from agents.engine.blocks import Stream, Streams
from agents.engine.trace import Trace, new_trace
from agents.results.block import Block
from agents.rl.brain import Brain
from agents.rl.strides import Strider
from bandit_gym.core.types import Floats, Ints
from bandit_gym.problems.setting import Instances, Setting


class StridingPath:
    """Rewards are drawn step by step, so a stride changes nothing but who chooses."""

    def __init__(self, brain: Brain, setting: Setting, grid: Ints, record: Sequence[str]) -> None:
        self.brain, self.setting, self.grid, self.record = brain, setting, grid, record

    def play(self, instances: Instances, streams: Streams, runs: int) -> tuple[Block, Trace]:
        """Runs share reward streams in groups of 1, 1, 2, 4, ..., and whole groups are played.

        So more runs change no earlier one, and few runs cost at most twice their share.
        """
        groups = (runs - 1).bit_length() + 1
        edges = np.minimum([0, *2 ** np.arange(groups)], len(instances.means))
        instances = instances.take(slice(edges[-1]))
        luck = streams.rng(Stream.AGENT).random(instances.sources.shape)
        actions, rewards = self._steps(
            instances, luck, edges, streams.rng(Stream.REWARDS).spawn(groups)
        )
        block = self._block(instances.means[:runs], actions[:runs])
        return block, self._trace(actions[:runs], rewards[:runs])

    def _steps(
        self, instances: Instances, luck: Floats, edges: Ints, rngs: list[Generator]
    ) -> tuple[Ints, Floats]:
        """Return the arm and the reward of each step of each run."""
        setting, strider = self.setting, Strider(self.brain, self.setting.problem)
        shape = len(luck), len(setting.sizes)
        actions, rewards = np.empty(shape, np.int64), np.empty(shape)
        pulls, totals = np.zeros(luck.shape, np.int64), np.zeros(luck.shape)
        live, steps = np.arange(len(luck)), np.zeros(len(luck), np.int64)
        while len(live):
            arms, ends = strider.choose(pulls[live], totals[live], steps, luck[live])
            starts = (lengths := ends - steps).cumsum() - lengths
            run, arm = np.repeat(live, lengths), np.repeat(arms, lengths)
            step = np.repeat(steps - starts, lengths) + np.arange(len(run))
            means = instances.means[run, self._phases(step), arm]
            sources, sizes = instances.sources[run, arm], setting.sizes[step]
            drawn = np.concatenate(
                [
                    setting.rewards(rng, sources[first:last], means[first:last], sizes[first:last])
                    for rng, (first, last) in zip(
                        rngs, pairwise(run.searchsorted(edges)), strict=True
                    )
                    if first < last
                ]
            )
            actions[run, step], rewards[run, step] = arm, drawn
            pulls[live, arms] += setting.pulls_before[ends] - setting.pulls_before[steps]
            totals[live, arms] += np.add.reduceat(drawn, starts)
            live, steps = live[ends < shape[1]], ends[ends < shape[1]]
        return actions, rewards

    def _phases(self, steps: Ints) -> Ints | int:
        return 0 if self.setting.drift is None else self.setting.drift.phases[steps]

    def _block(self, means: Floats, actions: Ints) -> Block:
        runs, phases = np.arange(len(means))[:, None], self._phases(np.arange(actions.shape[1]))
        played = means[runs, phases, actions]
        gaps, kept = means.max(axis=2)[runs, phases] - played, self.grid - 1
        optimal, played = gaps[:, kept] == 0, played[:, kept]
        gaps *= self.setting.sizes
        return Block.of(gaps.cumsum(axis=1, out=gaps)[:, kept], optimal, played)

    def _trace(self, actions: Ints, rewards: Floats) -> Trace:
        trace = new_trace(self.setting, len(actions), self.record)
        if self.record:
            cells = np.arange(len(actions))[:, None], actions
            np.add.at(trace.pulls, cells, self.setting.sizes[None].repeat(len(actions), axis=0))
            np.add.at(trace.totals, cells, rewards)
            trace.switches[:] = np.count_nonzero(np.diff(actions), axis=1)
        if trace.splits.shape[1]:
            np.put_along_axis(trace.splits, actions[..., None], self.setting.sizes[:, None], axis=2)
        return trace._replace(actions=actions, rewards=rewards)
