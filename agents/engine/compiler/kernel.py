"""The loop over a block's runs, as a template. `loops` binds the names below and compiles it.

It knows nothing of what a step is: `play_run` plays them, and fills the run's `course`. That has a
row for each point of the curves: the regret so far, the played true mean, and the best one or, if
the policy splits, the share that went to it.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from agents.engine.metrics import Trace
from agents.results.records import OPTIMAL, REGRET_SQUARES, REGRET_SUM, REWARD, REWARD_SQUARES
from bandit_gym.core.arrays import Floats, Ints

view_of: Any = None
forgetful_view_of: Any = None
time_term_at: Any = None
play_run: Any = None
end_run: Any = None
recommend: Any = None
SPLITS = False


class Transit(NamedTuple):
    """A ring with a slot for each step whose rewards have yet to arrive."""

    delay: int
    arms: Ints
    pulls: Ints  # by slot and arm, if the policy splits
    rewards: Floats  # the same, and otherwise in one column
    indices: Floats  # by slot and arm, if the policy asks what they were


class Game(NamedTuple):
    """A block's instances and their setting, as arrays."""

    sizes: Ints  # the pulls of each step
    times: Floats  # t at each step
    points: Ints  # the point of the curves that each step leads up to
    means: Floats  # by run, phase and arm
    phases: Ints  # of each step, where the means drift
    sources: Ints  # by run and arm
    kinds: Ints  # each source's family
    starts: Ints  # where each source's parameters start
    parameters: Floats
    transit: Transit


def play(
    values: Any,
    memory: NDArray[np.uint8],
    fresh_memory: NDArray[np.uint8],
    opening: int,
    game: Game,
    course: Floats,
    reward_rng: Generator,
    agent_rng: Generator,
    time_terms: Floats,
    regrets: Floats,
    sums: Floats,
    trace: Trace,
) -> None:
    """Play `len(regrets)` runs. All that the policy's `values` can change lies in `memory`."""
    policy = view_of(values)
    for step in range(opening, len(game.sizes)):
        time_terms[step] = time_term_at(forgetful_view_of(values), game.times[step])
    for run in range(len(regrets)):
        for at in range(len(memory)):
            memory[at] = fresh_memory[at]
        play_run(policy, opening, time_terms, game, run, course, trace, reward_rng, agent_rng)
        end_run(policy, trace, run)
        for point in range(len(course)):
            regret, played, best = course[point, 0], course[point, 1], course[point, 2]
            sums[REGRET_SUM, point] += regret
            sums[REGRET_SQUARES, point] += regret * regret
            sums[OPTIMAL, point] += best if SPLITS else played == best
            sums[REWARD, point] += played
            sums[REWARD_SQUARES, point] += played * played
        regrets[run] = course[-1, 0]


def note_recommendation(policy: Any, trace: Trace, run: int) -> None:
    trace.recommended[run] = arm = recommend(policy)
    if not 0 <= arm < len(policy.arms):
        raise ValueError("there is no such arm")


def highest(values: Floats) -> float:
    top = values[0]
    for value in values:
        top = max(top, value)
    return float(top)


def nothing(*arguments: Any) -> None:
    """Stand in for a part that this loop does without."""
