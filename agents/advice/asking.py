"""Replays the rewards so far to an agent, and asks it for the next batch."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from agents.policies.base import checked_split, code_of
from agents.policies.batch_ucb import BatchUCB
from agents.rl.networks import NETWORKS
from agents.rl.trained import TrainedAgent, checkpoint_of
from bandit_gym import Problem
from bandit_gym.core import checks as check
from bandit_gym.core.arrays import Floats, Ints
from bandit_gym.core.tally import Tally
from bandit_gym.data import Rewards


@dataclass(frozen=True)
class Question:
    """`pulls` are to be given out now. With a horizon, `coming` has all batches that are left."""

    seen: Rewards
    family: str
    variance: float | None
    pulls: int
    coming: tuple[int, ...] | None
    split: bool


class Answer(NamedTuple):
    pulls: Ints
    indices: Floats | None = None


class NoHorizonError(Exception):
    """The agent looked for a horizon, and there is none."""


class _OpenEnded(Problem):
    """A problem with no horizon. An agent that looks for one is stopped, and never misled."""

    def __init__(self, **known: Any) -> None:
        vars(self).update(known)

    def __getattribute__(self, name: str) -> Any:
        if name in ("horizon", "batch_sizes"):
            raise NoHorizonError
        return super().__getattribute__(name)

    def __repr__(self) -> str:
        return f"Problem(n_arms={self.n_arms}, with no horizon)"


def ask(agent: Any, question: Question, rng: Generator) -> Answer:
    """An agent that cannot split gives all the pulls to its arm."""
    problem, pulls = _problem(question), question.pulls
    observation = _observation(question)
    with code_of(agent):
        agent.reset(problem, rng)
        _replay(agent, question.seen, problem)
        action = agent.allocate(observation, pulls) if question.split else agent.act(observation)
        indices = getattr(agent, "indices", None)
    if question.split:
        given = checked_split("allocate", action, (problem.n_arms,), pulls)
    else:
        given = pulls * (np.arange(problem.n_arms) == check.arm_index(action, problem.n_arms))
    per_arm = isinstance(indices, np.ndarray | list | tuple) and len(indices) == problem.n_arms
    return Answer(given, np.array(indices, float) if per_arm else None)


def _problem(question: Question) -> Problem:
    n_arms, variance = len(question.seen.names), question.variance
    zeta = 0.25 if question.family == "bernoulli" else variance
    known: Any = {"variance": variance, "zeta": zeta, "u0": zeta and math.inf}
    known |= {"family": question.family, "split": question.split}
    if question.coming is None:
        return _OpenEnded(n_arms=n_arms, **known)
    sizes = (*question.seen.pulls.tolist(), *question.coming)
    return Problem(n_arms, sum(sizes), sizes, **known)


def _replay(agent: Any, seen: Rewards, problem: Problem) -> None:
    rows = [seen.arms, seen.rewards, seen.pulls]
    trained = isinstance(agent, TrainedAgent)
    recurrent = trained and NETWORKS[checkpoint_of(agent, problem).network].remembers
    if (trained and not recurrent) or (type(agent) is BatchUCB and agent.variance != "estimate"):
        # These keep only each arm's totals and the last step, so the other rows can go in as sums.
        head = Rewards(seen.names, seen.arms[:-1], seen.rewards[:-1], seen.pulls[:-1])
        pulls = head.by_arm(head.pulls).astype(np.int64)
        sums = np.flatnonzero(pulls), head.by_arm(head.rewards)[pulls > 0], pulls[pulls > 0]
        rows = [np.append(early, late[-1:]) for early, late in zip(sums, rows, strict=True)]
    for arm, reward, count in zip(*(column.tolist() for column in rows), strict=True):
        if recurrent:
            agent.act(None)  # which is when its memory moves on
        agent.update(arm, reward, count)


def _observation(question: Question) -> Floats:
    """Return what the environment would show. With no horizon, the next batch is the last."""
    seen = question.seen
    pulls, totals = seen.by_arm(seen.pulls), seen.by_arm(seen.rewards)
    done = int(pulls.sum())
    tally = Tally(len(pulls), done + sum(question.coming or [question.pulls]))
    tally.spend(done)
    for arm in range(len(pulls)):
        tally.add(arm, totals[arm], pulls[arm])
    return tally.observation()
