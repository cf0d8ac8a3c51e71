"""The one simulation loop, as a template. `compiler` binds the names below and compiles it."""

from typing import Any

import numpy as np
from numpy.random import Generator

from agents.policies.rule import State, highest, record, warm_up
from agents.results.block import OPTIMAL, REGRET, SQUARES
from bandit_gym.core.types import Floats, Ints

clock: Any = None
score: Any = None
choose: Any = None
learn: Any = None
draw: Any = None
draw_one: Any = None
draw_sum: Any = None
draw_other: Any = None
KIND = 0
DRIFTS = False
ARMS = 0  # 0 where the loop serves any number of arms


def play(
    p: Any,
    s: State,
    rounds: int,
    sizes: Ints,
    grid: Ints,
    means: Floats,
    phases: Ints,
    sources: Ints,
    kinds: Ints,
    starts: Ints,
    parameters: Floats,
    reward_rng: Generator,
    agent_rng: Generator,
    times: Floats,
    regrets: Floats,
    sums: Floats,
) -> None:
    """Play `len(regrets)` runs, drawing random numbers in the order of the Gymnasium path."""
    n_arms, done = len(s.indices), 0
    if ARMS and n_arms != ARMS:  # past this line LLVM knows the count, and unrolls loops over arms
        raise ValueError("this loop was compiled for another number of arms")
    for at in range(len(sizes)):
        times[at] = clock(p, done + 1.0)
        done += sizes[at]
    warm = np.uint64(rounds * n_arms)  # unsigned indices skip Numba's test for negative ones
    for run in range(len(regrets)):
        clear(s)
        mean = means[run, 0]
        best = highest(mean)
        start, regret = np.uint64(0), 0.0
        last, kind, own, true_mean = -1, 0, parameters, 0.0
        arm: Any = np.uint64(0)
        for point in range(len(grid)):
            for step in range(start, np.uint64(grid[point])):
                if step < warm:
                    chosen = warm_up(s, rounds)
                else:
                    now = times[step]
                    for each in range(n_arms):
                        s.indices[each] = score(p, s, each, now, agent_rng)
                    chosen = choose(p, s, now, agent_rng)
                # The arm seldom changes. With a branch here, the processor starts on the next
                # reward without waiting for the choice.
                if chosen != last:
                    last, arm = chosen, np.uint64(chosen)
                    source = sources[run, arm]
                    own = parameters[starts[source] : starts[source + 1]]
                    kind, true_mean = kinds[source], mean[arm]
                if DRIFTS:
                    mean = means[run, phases[step]]
                    best, true_mean = highest(mean), mean[arm]
                pulls = sizes[step]
                reward = draw(reward_rng, kind, true_mean, own, pulls)
                record(s, arm, reward, pulls)
                learn(p, s, arm, reward, pulls)
                regret += pulls * (best - true_mean)
            start = np.uint64(grid[point])
            sums[REGRET, point] += regret
            sums[SQUARES, point] += regret * regret
            sums[OPTIMAL, point] += true_mean == best
        regrets[run] = regret


def clear(s: State) -> None:
    for arm in range(len(s.indices)):
        s.pulls[arm] = s.steps[arm] = s.total[arm] = s.mean[arm] = s.indices[arm] = s.width[arm] = 0
    for row in range(s.extra.shape[0]):
        for column in range(s.extra.shape[1]):
            s.extra[row, column] = 0


# Templates for `draw`, which mirror `Arm._draw`.


def draw_in_one_go(rng: Generator, kind: int, mean: float, own: Floats, pulls: int) -> Any:
    return draw_sum(rng, mean, own, pulls, None)


def draw_pull_by_pull(rng: Generator, kind: int, mean: float, own: Floats, pulls: int) -> float:
    total = 0.0
    for _ in range(pulls):
        total += draw_one(rng, mean, own, None)
    return total


def draw_either_way(rng: Generator, kind: int, mean: float, own: Floats, pulls: int) -> Any:
    return draw_one(rng, mean, own, None) if pulls == 1 else draw_sum(rng, mean, own, pulls, None)


def draw_by_kind(rng: Generator, kind: int, mean: float, own: Floats, pulls: int) -> Any:
    if kind == KIND:
        return draw(rng, kind, mean, own, pulls)
    return draw_other(rng, kind, mean, own, pulls)
