"""Plays runs side by side, on the very rewards that they would get one after another.

`GymnasiumPath` gives a block's runs one reward stream, each going on where the last ended. Where a
run takes the same numbers whichever arms it plays, its place in that stream can be found first.
"""

import copy

import numpy as np
from numpy.random import Generator

from agents.engine.environment import Env, core, is_plain
from agents.engine.metrics import Trace, new_trace
from agents.engine.runners.vector import LockstepPath, _draws_alike_for_any_arm, _NativeCopies
from agents.engine.seeding import Stream, Streams, block_size
from agents.results.records import Block
from bandit_gym.core.arrays import Floats, Ints
from bandit_gym.envs.vector import BanditVectorEnv
from bandit_gym.problems.setting import Instances

_WIDTH = 100
_OPENING = (1, 3)  # the widths of the first groups: most faults show in them, at little cost
_LEAST_STEPS, _LEAST_WIDTH = 30, 5  # below which nothing is gained


class OutOfStepError(Exception):
    """The runs have to be played one after another."""


def can_play_abreast(env: Env) -> bool:
    setting = core(env).setting
    gains = len(setting.sizes) >= _LEAST_STEPS and block_size(setting) >= _LEAST_WIDTH
    same_draws = _draws_alike_for_any_arm(setting) and not setting.problem.split
    return gains and same_draws and is_plain(env)


class _OwnStreams(BanditVectorEnv):
    rngs: list[Generator]

    def _rewards(self, cells: Ints, means: Floats, pulls: Ints) -> Floats:
        draw = self.setting.samplers[0].draw
        return np.array(list(map(draw, self.rngs, means.tolist(), pulls.tolist())))


class AbreastPath(LockstepPath):
    """Its agent is reset for each group of runs, in their order, and is not copied."""

    def play(self, instances: Instances, streams: Streams, runs: int) -> tuple[Block, Trace]:
        rng, courses, first = streams.rng(Stream.REWARDS), [], 0
        widths = iter(() if streams.block else _OPENING)
        while first < runs:
            group = slice(first, first := min(first + next(widths, _WIDTH), runs))
            courses.append(self._play_group(instances.take(group), streams, rng))
        trace = new_trace(core(self.env).setting, runs, ())
        return Block.of(*np.concatenate(courses, axis=1)), trace

    def _play_group(self, instances: Instances, streams: Streams, rng: Generator) -> Floats:
        vector, ends = _OwnStreams(core(self.env), len(instances.means)), []
        setting, vector.rngs = vector.setting, []
        draw, sizes = setting.samplers[0].draw, setting.problem.batch_sizes
        for mean in instances.means[:, 0, 0].tolist():
            vector.rngs.append(copy.deepcopy(rng))
            for pulls in sizes:
                draw(rng, mean, pulls)
            ends.append(rng.bit_generator.state)
        copies = _NativeCopies(vector, instances, streams, None)
        unused = new_trace(setting, 0, ())
        course = self._course(self.agent, copies, unused, streams.rng(Stream.AGENT))
        if [each.bit_generator.state for each in vector.rngs] != ends:
            raise OutOfStepError
        return course
