"""One run that a person looks at or plays: the first that `evaluate` plays for a seed."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from agents.engine.blocks import Purpose, Stream, Streams, block_size
from agents.engine.environment import Env, core
from agents.engine.gymnasium_path import GymnasiumPath, as_weights, begin_run, play_run
from agents.engine.trace import new_trace
from agents.engine.tuning.search import Search
from agents.engine.tuning.tuned import Tuned
from agents.policies.base import Agent, can_step, needs_a_split
from agents.policies.one_of_many import for_one_run
from agents.results.estimate import Estimate, estimate_of
from agents.specs.abilities import only_splits
from bandit_gym import Problem
from bandit_gym.core import checks as check
from bandit_gym.core.types import Floats, Ints
from bandit_gym.envs.transit import Part


class Frame(NamedTuple):
    """A choice, and what the agent knew as it made it. NaN is not known.

    `batch` holds the pulls that the choice gave each arm, `pulls` those whose rewards had arrived,
    and `waiting` those whose rewards had not.
    """

    problem: Problem
    step: int
    batch: Ints
    pulls: Ints
    waiting: Ints
    estimates: Floats
    indices: Floats
    means: Floats
    regret: float  # after the step

    @property
    def arm(self) -> int:
        """The arm that got most of the batch."""
        return int(self.batch.argmax())


class SingleRun:
    def __init__(self, env: Env, seed: int) -> None:
        self.env, self.bandit = env, core(env)
        self.streams = Streams(
            check.integer("seed", seed, low=0, high=check.MAX_SEED), Purpose.EVALUATION, 0
        )
        setting = self.bandit.setting
        self.instances = setting.draw(self.streams.rng(Stream.INSTANCES), block_size(setting))
        self._trace, rewards = new_trace(setting, 1, ["pulls"]), self.streams.rng(Stream.REWARDS)
        self.observation = begin_run(env, self.instances, 0, rewards, seed, self._trace)

    @property
    def played(self) -> Ints:
        """Each arm's pulls so far, whether or not their rewards have arrived."""
        return np.array(self._trace.pulls[0])

    def pull(self, arm: int) -> list[Part]:
        """Give the next batch to the arm, and return the rewards that arrive."""
        problem, before = self.bandit.problem, self.bandit.tally.left
        self.bandit.inbox = arrived = list[Part]()
        reward = self.env.step(as_weights(arm, problem.n_arms) if problem.split else arm)[1]
        at_once = [(arm, float(reward), before - self.bandit.tally.left)]
        return arrived if self.bandit.in_parts else at_once

    def frames(self, agent: Any, most: int) -> Iterator[Frame]:
        """Play the agent, and yield up to `most` of its choices: all the early ones, then fewer."""
        if isinstance(agent, Tuned):
            agent = Search(agent, self.env, self.streams.seed).run(1, True).agent
        problem = self.bandit.problem
        if only_splits(type(agent)) and not problem.split:
            raise needs_a_split(agent)
        if not can_step(agent := for_one_run(agent), problem):
            raise TypeError("to be watched, it must be one agent with reset, act and update")
        steps = len(problem.batch_sizes)
        spread = np.linspace(0, 1, most)
        shown = set(np.rint(1 + (most - 1) * spread + (steps - most) * spread**3 * (steps > most)))
        before = self._known()
        for step, _ in enumerate(
            play_run(agent, self.env, self.observation, self.streams.rng(Stream.AGENT)), 1
        ):
            if step in shown:
                played, pulls, estimates, means = before
                indices = np.array(
                    getattr(agent, "indices", np.full(len(means), np.nan)), dtype=float
                )
                if indices.shape != means.shape:
                    raise ValueError(
                        check.wrong("the agent's indices", indices, "one number per arm")
                    )
                yield Frame(
                    problem,
                    step,
                    self.played - played,
                    pulls,
                    played - pulls,
                    estimates,
                    indices,
                    means,
                    self.bandit.ledger.regret,
                )
            if step + 1 in shown:
                before = self._known()

    def replay(self, agent: Agent, runs: int) -> Estimate:
        """Return an agent's regret on this instance, over as many steps as have been played."""
        path = GymnasiumPath(agent, self.env, np.array([self.bandit.ledger.steps]))
        block, _ = path.play(self.instances.take([0] * runs), self.streams, runs)
        return estimate_of(block.regrets)

    def _known(self) -> tuple[Ints, Ints, Floats, Floats]:
        pulls = np.array(self.bandit.tally.pulls)
        estimates = np.where(pulls, self.bandit.tally.observation()[len(pulls) : -1], np.nan)
        return self.played, pulls, estimates, self.bandit.means
