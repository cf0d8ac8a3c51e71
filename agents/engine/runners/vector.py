"""Plays all runs of a block at once, so that a network makes one forward pass for each step."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from itertools import zip_longest
from typing import Any

import numpy as np

from agents.engine.copying import Copies
from agents.engine.environment import Env, core, is_plain
from agents.engine.metrics import (
    Trace,
    block_of,
    new_trace,
    note_part,
    note_step,
    recommendation,
    recommends,
)
from agents.engine.rewards import RewardStreams
from agents.engine.runners.python import RunEnvironments, as_weights
from agents.engine.seeding import Stream, Streams
from agents.policies.base import checked_split, splits
from agents.results.records import Block
from agents.rl.inference import NetworkPolicy, Strider
from agents.rl.networks import Checkpoint
from agents.rl.sb3_model import FEATURED, SB3Model
from bandit_gym.core.arrays import Floats, Ints
from bandit_gym.core.user_code import users_code
from bandit_gym.envs.delay import Part
from bandit_gym.envs.vector import BanditVectorEnv
from bandit_gym.problems.setting import Instances
from bandit_gym.wrappers.features import RawCheck

Update = tuple[Any, ...]  # the arguments of `update_many`


class _PlainRuns:
    """The runs as the copies of one vector environment.

    Attributes:
        point: Each run's regret so far, its share on a best arm, and the mean that it played.
        pulls: Each run's pulls, or `None` as all reach the horizon.
    """

    pulls = None

    def __init__(self, env: Env, instances: Instances, rewards: RewardStreams, trace: Trace | None):
        self.vector, self.trace = BanditVectorEnv(core(env), len(instances.means)), trace
        self.observations: Any = self.vector.start(instances, rewards.draw_many)
        self.steps, self.done = 0, False

    @property
    def point(self) -> Any:
        return self.vector.ledger.regret, self.vector.ledger.optimal, self.vector.ledger.mean

    @property
    def regrets(self) -> Floats:
        return np.array(self.vector.ledger.regret)

    def step(self, choice: Ints) -> list[Update]:
        """Play each run's arm, or its row of pulls, and return the updates that follow."""
        vector, runs, splitting = self.vector, np.arange(len(choice)), choice.ndim == 2
        outcome = vector.play_split(choice) if splitting else vector.play(choice, 1)
        self.observations, rewards, terminated, _, info = outcome
        if self.trace is not None and vector.in_parts:
            note_part(self.trace, runs[:, None], self.steps, *vector.played)
            main = choice.argmax(axis=1) if splitting else choice
            note_step(self.trace, runs, self.steps, main, vector.played.rewards.sum(axis=1))
        elif self.trace is not None:
            note_part(self.trace, runs, self.steps, choice, rewards, info["pulls"])
            note_step(self.trace, runs, self.steps, choice, rewards)
        self.steps, self.done = self.steps + 1, bool(terminated[0])
        if not vector.in_parts:
            return [(choice, rewards, info["pulls"])]
        return [
            (each.arms[runs, column], each.rewards[runs, column], each.pulls[runs, column])
            for each in vector.arrived
            if each.pulls.any()
            for column in (range(choice.shape[1]) if splitting else [each.pulls.argmax(axis=1)])
        ]


class _WrappedRuns:
    """The same, with a copy of the user's environment for each run. One that has ended waits."""

    def __init__(self, envs: list[Env], observations: list[Any], agent: Any) -> None:
        self.envs, self.observations = envs, np.array(observations)
        self.checks: list[RawCheck] = []
        if isinstance(agent, SB3Model) and agent.extract is not None:
            self.checks = [RawCheck(FEATURED, agent.extract, env) for env in envs]
            for check, observation in zip(self.checks, self.observations, strict=True):
                check(observation)
        self.live = set(range(len(envs)))
        self.point = np.zeros((3, len(envs)))
        self.steps, self.done = 0, False

    @property
    def regrets(self) -> Floats:
        return np.array([core(env).ledger.regret for env in self.envs])

    @property
    def pulls(self) -> Ints:
        return np.array([core(env).problem.horizon - core(env).tally.left for env in self.envs])

    def step(self, choice: Ints) -> list[Update]:
        rewards, pulls = np.zeros(len(choice)), np.zeros(len(choice), dtype=np.int64)
        inboxes: list[list[Part]] = [[] for _ in choice]
        self.observations = self.observations.copy()
        self.point[:] = 0
        for run in sorted(self.live):
            env, bandit = self.envs[run], core(self.envs[run])
            left, ledger = bandit.tally.left, bandit.ledger
            action, bandit.inbox = choice[run], inboxes[run]
            if bandit.problem.split:
                n_arms = bandit.problem.n_arms
                action = action / action.sum() if action.ndim else as_weights(action, n_arms)
            self.observations[run], reward, terminated, truncated, _ = env.step(action)
            if self.checks:
                self.checks[run](self.observations[run])
            rewards[run], pulls[run] = float(reward), left - bandit.tally.left
            self.point[:, run] = ledger.regret, ledger.optimal, ledger.mean
            self.steps = max(self.steps, ledger.steps)
            if terminated or truncated:
                self.live.remove(run)
        self.done = not self.live
        if not core(self.envs[0]).in_parts:
            return [(choice, rewards, pulls)]
        rounds = zip_longest(*inboxes, fillvalue=(0, 0.0, 0))
        return [tuple(map(np.array, zip(*parts, strict=True))) for parts in rounds]


class VectorRunner:
    """Plays a `ManyAgent` step by step, or the checkpoint of a network that plays in strides."""

    def __init__(self, agent: Any, env: Env, grid: Ints, record: Sequence[str]) -> None:
        self.agent, self.env, self.grid, self.record = agent, env, grid, record
        self.setting = core(env).setting

    def play(self, instances: Instances, streams: Streams, runs: range) -> tuple[Block, Trace]:
        problem, trace = self.setting.problem, new_trace(self.setting, len(runs), self.record)
        uniforms = partial(streams.uniforms, Stream.AGENT, runs, problem.n_arms)
        rewards = partial(RewardStreams, self.setting, instances, streams, runs)
        if isinstance(self.agent, Checkpoint):
            return self._play_strides(instances, rewards(), uniforms(), trace)
        agent = Copies(self.agent, "agent").copy(*streams.copy_keys(runs[:1]))
        if isinstance(agent, NetworkPolicy):
            agent.start(problem, uniforms())
        else:
            with users_code():
                agent.reset_many(problem, len(runs), next(streams.agent_rngs(runs[:1])))
        noted = trace if self.record else None
        if is_plain(self.env):
            return self._play_steps(agent, _PlainRuns(self.env, instances, rewards(), noted), trace)
        with ExitStack() as stack:
            maker = RunEnvironments(self.env, instances, streams, runs, noted)
            envs = [stack.enter_context(maker.open(row)) for row in range(len(runs))]
            observations = [maker.reset(env, row) for row, env in enumerate(envs)]
            return self._play_steps(agent, _WrappedRuns(envs, observations, agent), trace)

    def _play_steps(
        self, agent: Any, runs: _PlainRuns | _WrappedRuns, trace: Trace
    ) -> tuple[Block, Trace]:
        problem, size, grid = self.setting.problem, len(runs.observations), self.grid.tolist()
        name, splitting = type(agent).__name__, splits(agent, problem, "allocate_many")
        checked = partial(_checked_arms, name, size, problem.n_arms)
        curves, point = np.zeros((3, size, len(grid))), 0
        while not runs.done:
            if splitting:
                pulls, source = problem.batch_sizes[runs.steps], f"{name}.allocate_many"
                with users_code():
                    chosen = agent.allocate_many(runs.observations, pulls)
                updates = runs.step(checked_split(source, chosen, (size, problem.n_arms), pulls))
            else:
                with users_code():
                    chosen = agent.act_many(runs.observations)
                updates = runs.step(checked("act_many", chosen))
            with users_code():
                for update in updates:
                    agent.update_many(*update)
            while point < len(grid) and grid[point] <= runs.steps:
                curves[:, :, point] = runs.point
                point += 1
        if recommends(agent, self.record):
            trace.recommended[:] = checked("recommend", recommendation(agent))
        return block_of(runs.regrets, curves, runs.pulls), trace

    def _play_strides(
        self, instances: Instances, streams: RewardStreams, uniforms: Floats, trace: Trace
    ) -> tuple[Block, Trace]:
        """Play each run at its own pace. Rewards are still drawn step by step."""
        setting, strider = self.setting, Strider(self.agent, self.setting.problem)
        shape = len(uniforms), len(setting.sizes)
        actions, rewards = np.empty(shape, np.int64), np.empty(shape)
        pulls, totals = np.zeros(uniforms.shape, np.int64), np.zeros(uniforms.shape)
        live, steps = np.arange(len(uniforms)), np.zeros(len(uniforms), np.int64)
        while len(live):
            arms, ends = strider.choose(pulls[live], totals[live], steps, uniforms[live])
            starts = (lengths := ends - steps).cumsum() - lengths
            run, arm = np.repeat(live, lengths), np.repeat(arms, lengths)
            step = np.repeat(steps - starts, lengths) + np.arange(len(run))
            means = instances.means[run, setting.phase_of(step), arm]
            drawn = streams.draw_many(run * uniforms.shape[1] + arm, means, setting.sizes[step])
            actions[run, step], rewards[run, step] = arm, drawn
            pulls[live, arms] += setting.pulls_before[ends] - setting.pulls_before[steps]
            totals[live, arms] += np.add.reduceat(drawn, starts)
            live, steps = live[ends < shape[1]], ends[ends < shape[1]]
        if self.record:
            trace.switches[:] = np.count_nonzero(np.diff(actions), axis=1)
        if trace.splits.shape[1]:
            np.put_along_axis(trace.splits, actions[..., None], setting.sizes[:, None], axis=2)
        trace = trace._replace(pulls=pulls, totals=totals, actions=actions, rewards=rewards)
        return self._block_of_actions(instances.means, actions), trace

    def _block_of_actions(self, means: Floats, actions: Ints) -> Block:
        runs = np.arange(len(means))[:, None]
        phases, points = self.setting.phase_of(np.arange(actions.shape[1])), self.grid - 1
        played = means[runs, phases, actions]
        gaps = means.max(axis=2)[runs, phases] - played
        optimal = gaps[:, points] == 0
        gaps *= self.setting.sizes
        regrets = gaps.cumsum(axis=1, out=gaps)[:, points]
        return block_of(regrets[:, -1].copy(), np.array([regrets, optimal, played[:, points]]))


def _checked_arms(owner: str, runs: int, n_arms: int, method: str, chosen: Any) -> Ints:
    arms, source = np.asarray(chosen), f"{owner}.{method}"
    if arms.shape != (runs,) or arms.dtype.kind not in "iu":
        found = f"{arms.dtype} of shape {arms.shape}" if arms.ndim else repr(chosen)
        raise TypeError(f"{source} must return {runs} integers, an arm for each run; got {found}")
    if not 0 <= arms.min() <= arms.max() < n_arms:
        stray = arms.min() if arms.min() < 0 else arms.max()
        raise ValueError(f"{source} must return arms from 0 to {n_arms - 1}; got {stray}")
    return arms.astype(np.int64)
