"""Plays a block in the compiled loop.

Decides whether a user's policy can be trusted to the compiled loop.
"""

import os
import threading
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import lru_cache, partial
from typing import Any

import numpy as np

from agents.engine.compiler.kernel import Game, Transit
from agents.engine.compiler.layout import Layout
from agents.engine.compiler.loops import Variant, loop_for
from agents.engine.compiler.obstacles import explain
from agents.engine.environment import Env, core, is_plain
from agents.engine.metrics import Trace, new_trace, recommends
from agents.engine.runners.python import GymnasiumPath
from agents.engine.seeding import Purpose, Stream, Streams
from agents.policies.base import STEPPING, is_stock
from agents.policies.index_policy import IndexPolicy, plays_by_itself
from agents.policies.posterior_split import PosteriorSplit
from agents.policies.rho import RHO
from agents.policies.split_policy import SplitPolicy
from agents.results.records import SUMS, Block, Records
from bandit_gym import Problem
from bandit_gym.core.arrays import Ints
from bandit_gym.envs.delay import steps_in_transit
from bandit_gym.problems.setting import Instances

_HOOKS = ("time_term_at", "index", "learn")
_LONG = 10**7  # index values or single pulls in one block, past which Ctrl-C would lag


def indices_per_arm(agent: object) -> int:
    """Return the agent's work on one arm in one step, in plain indices."""
    return 1500 if isinstance(agent, RHO) else 300 if isinstance(agent, PosteriorSplit) else 1


def can_compile(agent: IndexPolicy, env: Env) -> bool:
    """Whether nothing but hooks and our own samplers take part."""
    if os.environ.get("NUMBA_DISABLE_JIT", "0") != "0":
        return False
    setting = core(env).setting
    if plays_by_itself(agent, STEPPING + ("allocate",) * setting.problem.split):
        return False
    return is_plain(env) and all(each.compiles for each in setting.samplers)


class CompiledPath:
    def __init__(self, agent: IndexPolicy, env: Env, grid: Ints, record: Sequence[str]) -> None:
        setting, self.in_python = core(env).setting, GymnasiumPath(agent, env, grid, record)
        self.agent, self.setting, self.grid, self.record = agent, setting, grid, record
        samplers = setting.samplers
        families = tuple(dict.fromkeys(each.functions for each in samplers))
        self.variant = Variant(families, setting.drift is not None, bool(record))
        self.kinds = np.array([families.index(each.functions) for each in samplers])
        self.starts = np.cumsum([0, *(len(each.parameters) for each in samplers)])
        self.parameters = np.concatenate([each.parameters for each in samplers], dtype=float)
        self.work = len(setting.sizes) * setting.problem.n_arms * indices_per_arm(agent)
        if any(each.sum is None for each in samplers):
            self.work += setting.problem.horizon

    def play(self, instances: Instances, streams: Streams, runs: int) -> tuple[Block, Trace]:
        try:
            return self.play_compiled(instances, streams, runs)
        except Exception:
            if is_stock(self.agent):
                raise
        return self.in_python.play(instances, streams, runs)  # which fails with the user's line

    def play_compiled(
        self, instances: Instances, streams: Streams, runs: int
    ) -> tuple[Block, Trace]:
        layout, trace = layout_of(self), new_trace(self.setting, runs, self.record)
        block = Block(np.zeros(runs), np.zeros((SUMS, len(self.grid))), Records())
        call = partial(
            loop_for(layout, self.variant),
            *layout.arguments(),
            layout.opening,
            self._game(instances, layout),
            np.empty((len(self.grid), 3)),
            streams.rng(Stream.REWARDS),
            streams.rng(Stream.AGENT),
            np.empty(len(self.setting.sizes)),
            block.regrets,
            block.sums,
            trace,
        )
        if runs * self.work > _LONG:
            _call_aside(call)
        else:
            call()
        return block, trace

    def _game(self, instances: Instances, layout: Layout) -> Game:
        sizes, drift = self.setting.sizes[: self.grid[-1]], self.setting.drift
        return Game(
            sizes,
            np.add(self.setting.pulls_before[:-1], 1.0),
            np.repeat(np.arange(len(self.grid)), np.diff(self.grid, prepend=0)),
            np.ascontiguousarray(instances.means),
            sizes[:0] if drift is None else drift.phases,
            np.ascontiguousarray(instances.sources),
            self.kinds,
            self.starts,
            self.parameters,
            _empty_transit(self.setting.problem, layout),
        )


def _empty_transit(problem: Problem, layout: Layout) -> Transit:
    slots, n_arms = steps_in_transit(problem), problem.n_arms
    return Transit(
        problem.delay,
        np.zeros(slots, np.int64),
        np.zeros((slots, n_arms * layout.splits), np.int64),
        np.zeros((slots, n_arms if layout.splits else 1)),
        np.zeros((slots, n_arms * layout.recalls_indices)),
    )


@lru_cache(maxsize=2)  # blocks come job by job; a path that kept its own would keep its tables too
def layout_of(path: CompiledPath) -> Layout:
    hooks = [*_HOOKS, "plan" if isinstance(path.agent, SplitPolicy) else "choose"]
    hooks += ["recommend"] * recommends(path.agent, path.record)
    return Layout(path.agent, path.setting.problem, hooks)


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


_RUNS = 2  # the second shows what carries over from the first
_STEPS = 200  # past the opening rounds
_MOST_INDICES = 20_000


def obstacle_to_compiling(policy: IndexPolicy, env: Env, record: Sequence[str]) -> str | None:
    """Play the start of two runs both ways, and say why the policy must stay in Python, if it must.

    An error that Python raises is raised here: Numba would let some pass, such as log(0).
    """
    setting, streams = core(env).setting, Streams(0, Purpose.TRIAL, 0)
    n_arms = setting.problem.n_arms
    opening = policy.opening_rounds * n_arms + setting.problem.delay
    steps = min(len(setting.sizes), opening + _STEPS, _MOST_INDICES // n_arms)
    path = CompiledPath(policy, env, np.arange(1, steps + 1), record)
    instances = setting.draw(streams.rng(Stream.INSTANCES), _RUNS)
    expected, expected_trace = path.in_python.play(instances, streams, _RUNS)
    functions = layout_of(path).snapshot.functions
    try:
        with warnings.catch_warnings(action="ignore"):  # Numba's are about its own workings
            found, trace = path.play_compiled(instances, streams, _RUNS)
    except Exception as error:  # Numba has many kinds, and lets others through
        return explain(error, functions)
    if (found.sums != expected.sums).any() or (
        trace.recommended != expected_trace.recommended
    ).any():
        return (
            "compiled, it chooses other arms. Look for integers that pass 2**63 or take a "
            "negative power, for randomness that is not from rng, and for state that outlives a run"
        )
    return None
