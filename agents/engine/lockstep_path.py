"""Plays all runs of a block at once, so that a `ManyAgent` makes one forward pass per step."""

import copy
from typing import Any

import numpy as np

from agents.engine.blocks import Stream, Streams
from agents.engine.environment import Env, core, is_plain
from agents.engine.gymnasium_path import begin_run
from agents.policies.base import ManyAgent
from agents.results.block import Block
from bandit_gym.core.types import Floats, Ints
from bandit_gym.core.user_code import users_code
from bandit_gym.envs.vector import BanditVectorEnv
from bandit_gym.problems.setting import Instances


class _NativeCopies:
    def __init__(self, env: Env, instances: Instances, streams: Streams) -> None:
        self.vector = BanditVectorEnv(core(env), len(instances.means))
        self.observations: Any = self.vector.start(instances, streams.rng(Stream.REWARDS))
        self.steps, self.done = 0, False

    def step(self, arms: Ints) -> tuple[Floats, Ints]:
        self.observations, rewards, terminated, _, info = self.vector.step(arms)
        self.regrets, self.optimal = info["regret"], info["optimal"]
        self.steps, self.done = self.steps + 1, bool(terminated[0])
        return rewards, info["pulls"]


class _WrappedCopies:
    """One copy of the user's environment per run. A copy that ends early stands still."""

    def __init__(self, env: Env, instances: Instances, streams: Streams) -> None:
        runs, rewards = len(instances.means), streams.rng(Stream.REWARDS)
        seeds = streams.rng(Stream.WRAPPERS).integers(2**63, size=runs).tolist()
        self.envs = [copy.deepcopy(env) for _ in range(runs)]
        self.observations: Any = np.array(
            [begin_run(each, instances, i, rewards, seeds[i]) for i, each in enumerate(self.envs)]
        )
        self.live = set(range(runs))
        self.regrets, self.optimal = np.zeros((2, runs))
        self.steps, self.done = 0, False

    def step(self, arms: Ints) -> tuple[Floats, Ints]:
        rewards, pulls = np.zeros(len(arms)), np.zeros(len(arms), dtype=np.int64)
        self.observations, self.optimal[:] = self.observations.copy(), 0
        for run in sorted(self.live):
            env, bandit = self.envs[run], core(self.envs[run])
            left = bandit.tally.left
            self.observations[run], reward, terminated, truncated, _ = env.step(arms[run])
            rewards[run], pulls[run] = float(reward), left - bandit.tally.left
            self.regrets[run], self.optimal[run] = bandit.ledger.regret, bandit.ledger.optimal
            self.steps = max(self.steps, bandit.ledger.steps)
            if terminated or truncated:
                self.live.remove(run)
        self.done = not self.live
        return rewards, pulls


class LockstepPath:
    def __init__(self, agent: ManyAgent, env: Env, grid: Ints) -> None:
        self.agent, self.env, self.grid = agent, env, grid

    def play(self, instances: Instances, streams: Streams, runs: int) -> Block:
        """Play the whole block and drop the spare runs, so that more runs change no earlier one."""
        size, grid = len(instances.means), self.grid.tolist()
        copies = (_NativeCopies if is_plain(self.env) else _WrappedCopies)(
            self.env, instances, streams
        )
        agent, problem = copy.deepcopy(self.agent), core(self.env).problem
        with users_code():
            agent.reset_many(problem, size, streams.rng(Stream.AGENT))
        regrets, optimal = np.zeros((2, size, len(grid)))
        point = 0
        while not copies.done:
            with users_code():
                chosen = agent.act_many(copies.observations)
            arms = _checked_arms(chosen, f"{type(agent).__name__}.act_many", size, problem.n_arms)
            outcome = copies.step(arms)
            with users_code():
                agent.update_many(arms, *outcome)
            while point < len(grid) and grid[point] <= copies.steps:
                regrets[:, point], optimal[:, point] = copies.regrets, copies.optimal
                point += 1
        regrets[:, point:] = copies.regrets[:, None]
        return Block.of(regrets[:runs], optimal[:runs])


def _checked_arms(chosen: Any, source: str, runs: int, n_arms: int) -> Ints:
    arms = np.asarray(chosen)
    if arms.shape != (runs,) or arms.dtype.kind not in "iu":
        found = f"{arms.dtype} of shape {arms.shape}" if arms.ndim else repr(chosen)
        raise TypeError(f"{source} must return {runs} integers, an arm for each run; got {found}")
    if not 0 <= arms.min() <= arms.max() < n_arms:
        stray = arms.min() if arms.min() < 0 else arms.max()
        raise ValueError(f"{source} must return arms from 0 to {n_arms - 1}; got {stray}")
    return arms.astype(np.int64)
