"""Plays a block by stepping the Gymnasium environment, one run after another."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from agents.engine.copying import copy_of, own_env
from agents.engine.environment import Env, core
from agents.engine.metrics import Trace, new_trace, note_parts, recommendation
from agents.engine.seeding import Stream, Streams
from agents.policies.base import Agent, checked_split, code_of, is_stock, splits
from agents.results.records import Block
from bandit_gym.core import checks as check
from bandit_gym.core.arrays import Floats, Ints
from bandit_gym.core.user_code import blame
from bandit_gym.envs.delay import Part
from bandit_gym.problems.setting import Instances


def begin_run(
    env: Env,
    instances: Instances,
    run: int,
    rewards: Generator,
    seed: int | None,
    trace: Trace | None = None,
) -> Any:
    """Reset `env` to one of the block's instances. `seed` is for its wrappers."""
    observer = None if trace is None else partial(note_parts, trace, run)
    core(env).stage(instances.take([run]), rewards, observer)
    return env.reset(seed=seed)[0]


def play_run(agent: Any, env: Env, observation: Any, rng: Generator) -> Iterator[Any]:
    """Play one run of an environment that has been reset, yielding the action after each step."""
    with code_of(agent):
        agent.reset(core(env).problem, rng)
    yield from play_steps(agent, env, observation)


def play_steps(agent: Any, env: Env, observation: Any) -> Iterator[Any]:
    """The same, for an agent that has been reset too."""
    bandit, agents_turn, done = core(env), True, False
    problem, in_parts, inbox = bandit.problem, bandit.in_parts, list[Part]()
    method = "allocate" if splits(agent, problem) else "act"
    bandit.inbox = inbox
    try:
        while not done:
            if method == "act":
                action = agent.act(observation)
                agents_turn, left = False, bandit.tally.left
                given = as_weights(action, problem.n_arms) if problem.split else action
            else:
                pulls = problem.batch_sizes[bandit.ledger.steps]
                action, agents_turn = agent.allocate(observation, pulls), False
                source = f"{type(agent).__name__}.allocate"
                given = checked_split(source, action, (problem.n_arms,), pulls) / pulls
            observation, reward, terminated, truncated, _ = env.step(given)
            agents_turn, done = True, terminated or truncated
            if in_parts:
                for part in inbox:
                    agent.update(*part)
                inbox.clear()
            else:
                agent.update(int(action), float(reward), left - bandit.tally.left)
            yield action
    except Exception as error:
        if not agents_turn:
            error.add_note(f"The action came from {type(agent).__name__}.{method}.")
        elif not is_stock(agent):
            blame(error)
        raise


def as_weights(arm: Any, n_arms: int) -> Floats:
    """Return the action that gives a whole batch to the arm, where batches may be split."""
    weights = np.zeros(n_arms)
    weights[check.arm_index(arm, n_arms)] = 1
    return weights


class GymnasiumPath:
    def __init__(self, agent: Agent, env: Env, grid: Ints, record: Sequence[str] = ()) -> None:
        self.agent, self.env, self.grid, self.record = agent, env, grid, record

    def play(self, instances: Instances, streams: Streams, runs: int) -> tuple[Block, Trace]:
        with own_env(self.env, streams.block * len(instances.means)) as env:
            return self._play(copy_of(self.agent, "agent"), env, instances, streams, runs)

    def _play(
        self, agent: Agent, env: Env, instances: Instances, streams: Streams, runs: int
    ) -> tuple[Block, Trace]:
        bandit, grid = core(env), self.grid.tolist()
        rewards, agent_rng = streams.rng(Stream.REWARDS), streams.rng(Stream.AGENT)
        seed = int(streams.rng(Stream.WRAPPERS).integers(2**63))
        course, trace = np.zeros((3, runs, len(grid))), new_trace(bandit.setting, runs, self.record)
        noted = trace if self.record else None
        for run in range(runs):
            observation = begin_run(env, instances, run, rewards, None if run else seed, noted)
            ledger, point = bandit.ledger, 0
            for _ in play_run(agent, env, observation, agent_rng):
                while point < len(grid) and grid[point] <= ledger.steps:
                    course[:, run, point] = ledger.regret, ledger.optimal, ledger.mean
                    point += 1
                if point == len(grid):
                    break
            course[0, run, point:] = ledger.regret  # a wrapper may have ended the run early
            if (arm := recommendation(agent, self.record, agent_rng)) is not None:
                name = f"the arm from {type(agent).__name__}.recommend"
                trace.recommended[run] = check.arm_index(arm, bandit.problem.n_arms, name)
        return Block.of(*course), trace
