"""Plays a block in the compiled loop."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

import numpy as np

from agents.engine.blocks import Stream, Streams
from agents.engine.compiler.loops import loop_for
from agents.policies.base import Policy, is_stock
from agents.results.block import Block
from bandit_gym.core.types import Ints
from bandit_gym.problems.setting import Instances, Setting

_LONG = 10**7  # index values or single pulls in one block, past which Ctrl-C would lag


def can_compile(agent: object, setting: Setting) -> bool:
    """Whether the agent and the arms are exactly the built-in ones, with nothing overridden."""
    return is_stock(agent) and all(each.compiles for each in setting.samplers)


class CompiledPath:
    def __init__(self, agent: Policy, setting: Setting, grid: Ints) -> None:
        self.agent, self.setting, self.grid = agent, setting, grid
        samplers = setting.samplers
        self.families = tuple(dict.fromkeys((each.one, each.sum) for each in samplers))
        self.kinds = np.array([self.families.index((each.one, each.sum)) for each in samplers])
        self.starts = np.cumsum([0, *(len(each.parameters) for each in samplers)])
        self.parameters = np.concatenate([each.parameters for each in samplers], dtype=float)
        self.work = len(setting.sizes) * setting.problem.n_arms
        if any(each.sum is None for each in samplers):
            self.work += setting.problem.horizon

    def play(self, instances: Instances, streams: Streams, runs: int) -> Block:
        problem, sizes, drift = self.setting.problem, self.setting.sizes, self.setting.drift
        plan = self.agent._plan(problem)
        block = Block.empty(runs, len(self.grid))
        call = partial(
            loop_for(plan.rule, self.families, problem.n_arms, drift is not None),
            plan.constants,
            plan.new_state(problem.n_arms),
            plan.rounds,
            sizes,
            self.grid,
            np.ascontiguousarray(instances.means),
            sizes[:0] if drift is None else drift.phases,
            instances.sources,
            self.kinds,
            self.starts,
            self.parameters,
            streams.rng(Stream.REWARDS),
            streams.rng(Stream.AGENT),
            np.empty(len(sizes)),
            *block,
        )
        if runs * self.work > _LONG:
            _call_aside(call)
        else:
            call()
        return block


def _call_aside(call: Callable[[], Any]) -> None:
    """Wait for `call` in a daemon thread. Compiled code can't be interrupted, but waiting can."""
    outcome: Future[Any] = Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    outcome.result()
