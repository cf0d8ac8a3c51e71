"""Plays all runs of a block at once, so that a `ManyAgent` makes one forward pass per step.

Plays a network that keeps an arm for a stride. Each run moves at its own pace.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from itertools import pairwise, zip_longest
from typing import Any

import numpy as np
from numpy.random import Generator

from agents.engine.copying import copy_of, own_env
from agents.engine.environment import Env, core, is_plain
from agents.engine.metrics import Trace, new_trace, note_part, note_step, note_whole, recommendation
from agents.engine.runners.python import as_weights, begin_run
from agents.engine.seeding import Stream, Streams
from agents.policies.base import ManyAgent, checked_split, splits
from agents.results.records import Block
from agents.rl.checkpoint import Checkpoint
from agents.rl.inference import Runs, Strider
from agents.rl.sb3_model import FEATURED, SB3Model
from bandit_gym.core.arrays import Floats, Ints
from bandit_gym.core.user_code import users_code
from bandit_gym.envs.delay import Part
from bandit_gym.envs.vector import BanditVectorEnv
from bandit_gym.problems.setting import Instances, Setting
from bandit_gym.wrappers.features import Extractor, RawCheck

Update = tuple[Any, ...]  # the arguments of `update_many`


class _FirstOfBlock(BanditVectorEnv):
    """A block's first runs. It draws noise for the `spare` others too, to keep its place."""

    spare = 0

    def _rewards(self, cells: Ints, means: Floats, pulls: Ints) -> Floats:
        if not self.spare:
            return super()._rewards(cells, means, pulls)
        rows = np.minimum(np.arange(len(cells) + self.spare), len(cells) - 1)
        return super()._rewards(cells[rows], means[rows], pulls[rows])[: len(cells)]


def _draws_alike_for_any_arm(setting: Setting) -> bool:
    """Whether a run takes the same numbers from the stream, whichever arm it plays."""
    problem = setting.problem
    counts = problem.family == "poisson" or (
        problem.family == "bernoulli" and problem.horizon > len(setting.sizes)
    )
    return setting.alike and setting.samplers[0].compiles and not counts


class _NativeCopies:
    """`state` holds each run's regret so far, whether its arm was optimal, and its true mean."""

    def __init__(
        self, vector: BanditVectorEnv, instances: Instances, streams: Streams, trace: Trace | None
    ) -> None:
        self.vector, self.trace = vector, trace
        self.observations: Any = self.vector.start(instances, streams.rng(Stream.REWARDS))
        self.steps, self.done = 0, False

    def step(self, choice: Ints) -> list[Update]:
        """Play each run's arm, or its row of pulls."""
        vector, runs, splitting = self.vector, np.arange(len(choice)), choice.ndim == 2
        outcome = vector.play_split(choice) if splitting else vector.play(choice, 1)
        self.observations, rewards, terminated, _, info = outcome
        if self.trace is not None and vector.in_parts:
            note_part(self.trace, runs[:, None], self.steps, *vector.played)
            main = choice.argmax(axis=1) if splitting else choice
            note_whole(self.trace, runs, self.steps, main, vector.played.rewards.sum(axis=1))
        elif self.trace is not None:
            note_step(self.trace, runs, self.steps, choice, rewards, info["pulls"])
        self.state: Any = vector.ledger.regret, vector.ledger.optimal, vector.ledger.mean
        self.steps, self.done = self.steps + 1, bool(terminated[0])
        if not vector.in_parts:
            return [(choice, rewards, info["pulls"])]
        return [
            (each.arms[runs, column], each.rewards[runs, column], each.pulls[runs, column])
            for each in vector.arrived
            if each.pulls.any()
            for column in (range(choice.shape[1]) if splitting else [each.pulls.argmax(axis=1)])
        ]


class _WrappedCopies:
    """One copy of the user's environment per run. A copy that ends early stands still."""

    def __init__(
        self, envs: list[Env], instances: Instances, streams: Streams, trace: Trace | None
    ) -> None:
        self.envs, runs, rewards = envs, len(envs), streams.rng(Stream.REWARDS)
        seeds = streams.rng(Stream.WRAPPERS).integers(2**63, size=runs).tolist()
        self.observations: Any = np.array(
            [
                begin_run(each, instances, i, rewards, seeds[i], trace)
                for i, each in enumerate(self.envs)
            ]
        )
        self.checks: list[RawCheck] = []
        self.live, self.state = set(range(runs)), np.zeros((3, runs))
        self.steps, self.done = 0, False

    def require_raw(self, extract: Extractor) -> None:
        self.checks = [RawCheck(FEATURED, extract, env) for env in self.envs]
        for check, observation in zip(self.checks, self.observations, strict=True):
            check(observation)

    def step(self, choice: Ints) -> list[Update]:
        rewards, pulls = np.zeros(len(choice)), np.zeros(len(choice), dtype=np.int64)
        inboxes: list[list[Part]] = [[] for _ in choice]
        self.observations, self.state[1:] = self.observations.copy(), 0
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
            self.state[:, run] = ledger.regret, ledger.optimal, ledger.mean
            self.steps = max(self.steps, ledger.steps)
            if terminated or truncated:
                self.live.remove(run)
        self.done = not self.live
        if not core(self.envs[0]).in_parts:
            return [(choice, rewards, pulls)]
        rounds = zip_longest(*inboxes, fillvalue=(0, 0.0, 0))
        return [tuple(map(np.array, zip(*parts, strict=True))) for parts in rounds]


class LockstepPath:
    def __init__(self, agent: ManyAgent, env: Env, grid: Ints, record: Sequence[str]) -> None:
        self.agent, self.env, self.grid, self.record = agent, env, grid, record

    def play(self, instances: Instances, streams: Streams, runs: int) -> tuple[Block, Trace]:
        """Play the whole block and drop the spare runs, so that more runs change no earlier one.

        Our own networks skip the spare runs, where that leaves the others' numbers as they were.
        """
        agent, rng = copy_of(self.agent, "agent"), streams.rng(Stream.AGENT)
        setting, plain, spare = core(self.env).setting, is_plain(self.env), 0
        one_arm = not splits(agent, setting.problem, "allocate_many")
        if isinstance(agent, Runs) and plain and one_arm and _draws_alike_for_any_arm(setting):
            agent.spare = spare = len(instances.means) - runs
            instances = instances.take(slice(runs))
        size = len(instances.means)
        trace = new_trace(setting, size, self.record)
        start = instances, streams, trace if self.record else None
        with ExitStack() as stack:
            copies: _NativeCopies | _WrappedCopies
            if plain:
                vector = _FirstOfBlock(core(self.env), size)
                vector.spare = spare
                copies = _NativeCopies(vector, *start)
            else:
                numbers = range(streams.block * size, (streams.block + 1) * size)
                envs = [stack.enter_context(own_env(self.env, run)) for run in numbers]
                copies = _WrappedCopies(envs, *start)
                if isinstance(agent, SB3Model) and agent.extract is not None:
                    copies.require_raw(agent.extract)
            course = self._course(agent, copies, trace, rng)
        return Block.of(*course[:, :runs]), Trace._make(rows[:runs] for rows in trace)

    def _course(
        self, agent: Any, copies: _NativeCopies | _WrappedCopies, trace: Trace, rng: Generator
    ) -> Floats:
        """Play to the end, and return the copies' state at each point of the grid."""
        problem, size, grid = core(self.env).problem, len(copies.observations), self.grid.tolist()
        name, splitting = type(agent).__name__, splits(agent, problem, "allocate_many")
        checked = partial(_checked_arms, name, size, problem.n_arms)
        with users_code():
            agent.reset_many(problem, size, rng)
        course, point = np.zeros((3, size, len(grid))), 0
        while not copies.done:
            if splitting:
                pulls, source = problem.batch_sizes[copies.steps], f"{name}.allocate_many"
                with users_code():
                    chosen = agent.allocate_many(copies.observations, pulls)
                updates = copies.step(checked_split(source, chosen, (size, problem.n_arms), pulls))
            else:
                with users_code():
                    chosen = agent.act_many(copies.observations)
                updates = copies.step(checked("act_many", chosen))
            with users_code():
                for update in updates:
                    agent.update_many(*update)
            while point < len(grid) and grid[point] <= copies.steps:
                course[:, :, point] = copies.state
                point += 1
        course[0, :, point:] = copies.state[0][:, None]
        if (recommended := recommendation(agent, self.record, rng)) is not None:
            trace.recommended[:] = checked("recommend", recommended)
        return course


def _checked_arms(owner: str, runs: int, n_arms: int, method: str, chosen: Any) -> Ints:
    arms, source = np.asarray(chosen), f"{owner}.{method}"
    if arms.shape != (runs,) or arms.dtype.kind not in "iu":
        found = f"{arms.dtype} of shape {arms.shape}" if arms.ndim else repr(chosen)
        raise TypeError(f"{source} must return {runs} integers, an arm for each run; got {found}")
    if not 0 <= arms.min() <= arms.max() < n_arms:
        stray = arms.min() if arms.min() < 0 else arms.max()
        raise ValueError(f"{source} must return arms from 0 to {n_arms - 1}; got {stray}")
    return arms.astype(np.int64)


class StridingPath:
    """Rewards are drawn step by step, so a stride changes nothing but who chooses."""

    def __init__(
        self, checkpoint: Checkpoint, setting: Setting, grid: Ints, record: Sequence[str]
    ) -> None:
        self.checkpoint, self.setting, self.grid, self.record = checkpoint, setting, grid, record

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
        setting, strider = self.setting, Strider(self.checkpoint, self.setting.problem)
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
