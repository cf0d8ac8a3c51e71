"""What is noted as a block is played, and the records that follow from it. Every path uses this."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from agents.results.records import Records
from bandit_gym.core.arrays import Floats, Ints
from bandit_gym.core.user_code import users_code
from bandit_gym.envs.delay import Part
from bandit_gym.problems.setting import Instances, Setting


class Trace(NamedTuple):
    """Each array has a row for each run. Those by step have no columns unless they are wanted."""

    pulls: Ints
    totals: Floats
    last_arm: Ints
    switches: Ints
    recommended: Ints  # -1 where the agent gives none
    actions: Ints  # -1, and a reward of NaN, where a wrapper ended the run early
    rewards: Floats
    splits: Ints  # by run, step and arm; they are the actions where the problem splits


def new_trace(setting: Setting, runs: int, record: Sequence[str]) -> Trace:
    by_arm = (runs, setting.problem.n_arms) if record else (0, 0)
    by_step = (runs, len(setting.sizes) if {"actions", "rewards"} & set(record) else 0)
    split = setting.problem.split and "actions" in record
    return Trace(
        np.zeros(by_arm, np.int64),
        np.zeros(by_arm),
        np.full(runs, -1),
        np.full(runs, -1),  # the first step counts as one
        np.full(runs, -1),
        np.full(by_step, -1),
        np.full(by_step, np.nan),
        np.zeros((runs, by_step[1] * split, setting.problem.n_arms), np.int64),
    )


def note_step(trace: Trace, run: Any, step: int, arm: Any, reward: Any, pulls: Any) -> None:
    """This and the next two run on one run, on arrays of them, and compiled."""
    note_part(trace, run, step, arm, reward, pulls)
    note_whole(trace, run, step, arm, reward)


def note_part(trace: Trace, run: Any, step: int, arm: Any, reward: Any, pulls: Any) -> None:
    trace.pulls[run, arm] += pulls
    trace.totals[run, arm] += reward
    if trace.splits.shape[1]:
        trace.splits[run, step, arm] = pulls


def note_whole(trace: Trace, run: Any, step: int, arm: Any, reward: Any) -> None:
    """The arm of a split batch is the first of those with the most pulls."""
    trace.switches[run] += trace.last_arm[run] != arm
    trace.last_arm[run] = arm
    if trace.actions.shape[1]:
        trace.actions[run, step], trace.rewards[run, step] = arm, reward


def note_parts(trace: Trace, run: int, step: int, parts: list[Part]) -> None:
    main, paid = parts[0], 0.0
    for part in parts:
        note_part(trace, run, step, *part)
        main, paid = part if part[2] > main[2] else main, paid + part[1]
    note_whole(trace, run, step, main[0], paid)


def recommendation(agent: Any, record: Sequence[str], rng: Generator) -> Any:
    """Ask for the agent's own choice, if it is wanted. Later runs find `rng` as it was."""
    if not recommends(agent, record):
        return None
    state = rng.bit_generator.state
    with users_code():
        chosen = agent.recommend()
    rng.bit_generator.state = state
    if chosen is None:
        raise TypeError(f"{type(agent).__name__}.recommend must return an arm; got None")
    return chosen


def recommends(agent: Any, record: Sequence[str]) -> bool:
    return "simple_regret" in record and callable(getattr(agent, "recommend", None))


def records_of(
    trace: Trace, record: Sequence[str], setting: Setting, instances: Instances, ties: Generator
) -> Records:
    """The trace and the instances are of the same runs."""
    measures: dict[str, Callable[[], Any]] = {
        "means": lambda: instances.means[:, 0].copy(),
        "pulls": lambda: trace.pulls,
        "reward": lambda: trace.totals.sum(axis=1),
        "switches": lambda: trace.switches.clip(0),
        "simple_regret": lambda: _simple_regret(trace, setting, instances, ties),
        "actions": lambda: trace.splits if setting.problem.split else trace.actions,
        "rewards": lambda: trace.rewards,
    }
    return Records({name: measures[name]() for name in record})


def _simple_regret(trace: Trace, setting: Setting, instances: Instances, ties: Generator) -> Floats:
    """Where the means drift, the gap is that at the last step."""
    seen = np.where(trace.pulls, trace.totals / trace.pulls.clip(1), -np.inf)
    leaders = np.where(seen == seen.max(axis=1, keepdims=True), ties.random(seen.shape), -1)
    arms = np.where(trace.recommended < 0, leaders.argmax(axis=1), trace.recommended)
    runs, steps = np.arange(len(arms)), setting.pulls_before.searchsorted(trace.pulls.sum(axis=1))
    means = instances.means[runs, 0 if setting.drift is None else setting.drift.phases[steps - 1]]
    gaps: Floats = means.max(axis=1) - means[runs, arms]
    return gaps
