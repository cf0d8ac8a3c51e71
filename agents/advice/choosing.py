"""Who chooses the next batch, and what stands in where an agent cannot."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from agents.advice.asking import Answer, NoHorizonError, Question, ask
from agents.advice.shares import by_chances
from agents.engine.tuning.tuned import Tuned
from agents.policies.base import (
    BUILT_IN,
    STEPPING,
    UnsuitableError,
    built_in_name,
    for_one_run,
    is_stock,
    lacks,
)
from agents.policies.split_policy import SplitPolicy
from agents.policies.split_thompson import SplitThompson
from agents.specs.agents import build_agent, split_spec
from bandit_gym.core import checks as check
from bandit_gym.core.arrays import Floats
from bandit_gym.core.problem import schedule
from bandit_gym.data import Rewards
from bandit_gym.data.reading import option


@dataclass(frozen=True)
class Chooser:
    """`agent` is None for split Thompson, which follows the very chances that the advice shows."""

    name: str
    agent: Any
    splits: bool

    def variance(self, given: float | None) -> float | None:
        """Return the known variance: the one given, or else a built-in agent's own."""
        own = getattr(self.agent, "variance", None) if self.is_ours else None
        if given is None:
            return own if isinstance(own, float) else None
        if own not in (None, given):
            raise ValueError(f"--variance {given:g} contradicts the agent's variance={own}")
        return given

    @property
    def is_ours(self) -> bool:
        return self.agent is None or is_stock(self.agent)


def chooser_of(given: Any, split: int | None) -> Chooser:
    if given is None:
        given = "batch-ucb" if split is None else "split-thompson"
    agent = build_agent(*split_spec(given)) if isinstance(given, str) else given
    if isinstance(agent, Tuned):
        raise ValueError(
            "advise has no environment to tune on. Run `bandit-gym tune EmpiricalBandit-v0 "
            "-e data=FILE -a NAME`, and give the constant that it chooses, as in --agent ucb1:c=0.5"
        )
    kind = type(agent)
    name = built_in_name(kind) if kind in BUILT_IN.values() else kind.__name__
    name, player = given if isinstance(given, str) else name, for_one_run(agent)
    if isinstance(agent, type) or lacks(player, STEPPING):
        raise TypeError(
            "--agent must be one agent, with the methods reset, act or allocate, and update"
        )
    acts = hasattr(agent, "act") or hasattr(agent, "act_many")
    if split is None and (isinstance(agent, SplitPolicy) or not acts):
        raise ValueError(f"{name} divides a batch; give its pulls with {option('split')}")
    if kind is SplitThompson and is_stock(agent) and (agent.variance, agent.power) == (None, 1):
        return Chooser(name, None, True)
    return Chooser(name, player, split is not None and callable(getattr(player, "allocate", None)))


def batches_to_come(
    seen: Rewards, horizon: int | None, batch_size: int | None, split: int | None
) -> tuple[int, ...] | None:
    done = sum(seen.pulls.tolist())
    check.integer("the pulls so far", done, low=0, high=check.MAX_HORIZON - 1)
    check.integer("--split", split or 1, low=1, high=check.MAX_HORIZON - done)
    if horizon is None:
        if batch_size is not None:
            raise ValueError("--batch-size divides the pulls left, so it needs --horizon")
        return None
    next_ones = "" if split is None else f" and the next {split:,}"
    name = f"--horizon, which counts the {done:,} pulls so far{next_ones},"
    left = check.integer(name, horizon, low=done + (split or 1), high=check.MAX_HORIZON) - done
    if batch_size is None:
        batch_size = split or (int(seen.pulls[-1]) if done else 1)
    if split is None:
        return schedule(left, batch_size)
    return (split, *(schedule(left - split, batch_size) if left > split else ()))


def choose(
    chooser: Chooser, question: Question, chances: Floats, done: int, rng: Generator
) -> Answer | None:
    """Return the next batch, or None if the agent needs a variance and none is known."""
    if chooser.agent is None:
        if question.variance is None:
            return None
        return Answer(by_chances(chances, question.pulls, rng), chances)
    try:
        try:
            return ask(chooser.agent, question, rng)
        except UnsuitableError:
            if question.variance:
                raise
            ask(chooser.agent, replace(question, variance=1.0), rng)  # raises for any other cause
            return None
    except NoHorizonError:
        raise ValueError(
            f"{type(chooser.agent).__name__} plans for a known end; give --horizon, the pulls in "
            f"all, counting the {done:,} so far"
        ) from None


def stand_in(means: Floats, split: int | None, rng: Generator) -> Answer:
    """Split equally, or name an untried arm, or else the one with the best mean."""
    if split is not None:
        return Answer(by_chances(np.full_like(means, np.nan), split, rng))
    return Answer((np.arange(len(means)) == means.argmax()).astype(np.int64))  # NaN comes first
