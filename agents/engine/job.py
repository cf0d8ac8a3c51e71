"""One agent on one environment, cut into blocks that can be played anywhere and in any order."""

from collections.abc import Iterator
from typing import Any

from agents.engine.blocks import Purpose, Stream, Streams, block_size, curve_grid, split_runs
from agents.engine.compiled_path import CompiledPath, can_compile
from agents.engine.environment import Env, core, is_plain
from agents.engine.gymnasium_path import GymnasiumPath
from agents.engine.lockstep_path import LockstepPath
from agents.policies.base import Agent, is_stock
from agents.policies.index_policy import IndexPolicy, overrides, prepared
from agents.results.block import Block
from agents.results.floors import guarantee
from agents.rl.sb3_model import SB3Model, adapt
from agents.rl.trained import TrainedAgent, player_for
from bandit_gym.core import checks as check

MAX_RUNS = 10**8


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
        purpose: Purpose = Purpose.EVALUATION,
    ) -> None:
        self.runs = check.integer("runs", runs, low=1, high=MAX_RUNS)
        self.seed = check.integer("seed", seed, low=0, high=check.MAX_SEED)
        self.purpose, self.setting = purpose, core(env).setting
        self.size, self.grid = block_size(self.setting), curve_grid(len(self.setting.sizes))
        self.path = self._path(agent, env, check.flag("compiled", compiled))
        self.compiled = isinstance(self.path, CompiledPath)
        self.bound = guarantee(agent, self.setting) if is_plain(env) else None

    def _path(
        self, agent: Any, env: Env, compiled: bool
    ) -> CompiledPath | GymnasiumPath | LockstepPath:
        if isinstance(agent, type):
            raise TypeError(f"an agent must be an instance, not a class: write {agent.__name__}()")
        if isinstance(agent, IndexPolicy) and not overrides(agent, "reset"):
            agent = prepared(agent, self.setting.problem, warn=True)
            if compiled and is_plain(env) and can_compile(agent, self.setting):
                return CompiledPath(agent, self.setting, self.grid)
        if isinstance(agent, TrainedAgent) and is_stock(agent):
            return LockstepPath(player_for(agent, self.setting.problem), env, self.grid)
        if isinstance(agent, SB3Model):
            return LockstepPath(agent, env, self.grid)
        if isinstance(agent, Agent):
            return GymnasiumPath(agent, env, self.grid)
        if hasattr(agent, "predict"):
            return self._path(adapt(agent, env), env, compiled)
        missing = [name for name in ("reset", "act", "update") if not hasattr(agent, name)]
        raise TypeError(
            "an agent needs the methods reset, act and update, or must be a Stable-Baselines3 "
            f"model; {type(agent).__name__} lacks {', '.join(missing)}"
        )

    def blocks(self) -> Iterator[tuple[int, int]]:
        return split_runs(self.runs, self.size)

    def play(self, number: int, runs: int) -> Block:
        streams = Streams(self.seed, self.purpose, number)
        instances = self.setting.draw(streams.rng(Stream.INSTANCES), self.size)
        return self.path.play(instances, streams, runs)
