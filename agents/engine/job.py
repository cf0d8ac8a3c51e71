"""One agent on one environment, cut into blocks that can be played anywhere and in any order."""

from collections.abc import Iterable, Iterator
from typing import Any

from agents.engine.blocks import Purpose, Stream, Streams, block_size, curve_grid, split_runs
from agents.engine.compiled_path import CompiledPath, can_compile
from agents.engine.environment import Env, core, is_plain
from agents.engine.gymnasium_path import GymnasiumPath
from agents.engine.lockstep_path import LockstepPath
from agents.engine.trace import records_of
from agents.engine.trial import obstacle_to_compiling
from agents.policies.base import Agent, ManyAgent, code_of, is_stock, not_an_agent, warn_caller
from agents.policies.index_policy import IndexPolicy, overrides, prepared
from agents.results.block import Block
from agents.results.floors import guarantee
from agents.results.records import check_size, record_names, values_per_run
from agents.rl.sb3_model import adapt
from agents.rl.trained import TrainedAgent, player_for
from bandit_gym.core import checks as check

MAX_RUNS = 10**8

BlockPath = CompiledPath | GymnasiumPath | LockstepPath


class Job:
    """Making a job checks that the agent suits the problem, before any work starts."""

    def __init__(
        self,
        agent: Any,
        env: Env,
        *,
        runs: int,
        seed: int,
        compiled: bool = True,
        record: Any = (),
        purpose: Purpose = Purpose.EVALUATION,
    ) -> None:
        self.runs = check.integer("runs", runs, low=1, high=MAX_RUNS)
        self.seed = check.integer("seed", seed, low=0, high=check.MAX_SEED)
        self.purpose, self.setting = purpose, core(env).setting
        self.size, self.grid = block_size(self.setting), curve_grid(len(self.setting.sizes))
        self.record = record_names(record)
        self.recorded_values = self.runs * values_per_run(self.record, self.setting.problem)
        check_size(self.recorded_values)
        self.slowness: str | None = None  # why a policy that might have been compiled is not
        self.path = self._path(agent, env, check.flag("compiled", compiled))
        self.compiled = isinstance(self.path, CompiledPath)
        self.bound = guarantee(agent, self.setting) if is_plain(env) else None

    def _path(self, agent: Any, env: Env, compiled: bool) -> BlockPath:
        if isinstance(agent, type):
            raise TypeError(f"an agent must be an instance, not a class: write {agent.__name__}()")
        if isinstance(agent, TrainedAgent) and is_stock(agent):
            agent = player_for(agent, self.setting.problem)
        if isinstance(agent, ManyAgent):
            return LockstepPath(agent, env, self.grid, self.record)
        if isinstance(agent, IndexPolicy) and not overrides(agent, "reset"):
            return self._policy_path(agent, env, compiled)
        if isinstance(agent, Agent):
            return GymnasiumPath(agent, env, self.grid, self.record)
        if hasattr(agent, "predict"):
            return self._path(adapt(agent, env), env, compiled)
        raise not_an_agent(agent)

    def _policy_path(self, policy: IndexPolicy, env: Env, compiled: bool) -> BlockPath:
        with code_of(policy):
            policy = prepared(policy, self.setting.problem, warn=True)
        if compiled and can_compile(policy, env):
            if is_stock(policy) or not (
                obstacle := obstacle_to_compiling(policy, env, self.record)
            ):
                return CompiledPath(policy, env, self.grid, self.record)
            self.slowness = f"{type(policy).__name__} plays in Python, far slower: {obstacle}"
        return GymnasiumPath(policy, env, self.grid, self.record)

    def blocks(self) -> Iterator[tuple[int, int]]:
        return split_runs(self.runs, self.size)

    def play(self, number: int, runs: int) -> Block:
        streams = Streams(self.seed, self.purpose, number)
        instances = self.setting.draw(streams.rng(Stream.INSTANCES), self.size)
        block, trace = self.path.play(instances, streams, runs)
        if not self.record:
            return block
        played, ties = instances.take(slice(runs)), streams.rng(Stream.RECORDS)
        return block._replace(records=records_of(trace, self.record, self.setting, played, ties))


def check_together(jobs: Iterable[Job]) -> None:
    """Refuse more records than memory should hold. Give each warning once, whoever shares it."""
    values, reasons = 0, dict[str, None]()
    for job in jobs:
        check_size(values := values + job.recorded_values)
        if job.slowness and job.purpose is Purpose.EVALUATION:
            reasons[job.slowness] = None
    for reason in reasons:
        warn_caller(reason)
