"""Templates for runs whose steps may pay several rewards, or none: under a delay, and in splits.

They draw random numbers, and call the hooks, in the order of the Gymnasium path.
"""

from typing import Any

import numpy as np
from numpy.random import Generator

from agents.engine.compiler.kernel import Game, highest
from agents.engine.metrics import Trace
from agents.policies.arm_state import ArmState, add_batch, next_to_open
from agents.policies.split_policy import apportion, open_equally
from bandit_gym.core.arrays import Floats

at_time: Any = None
learn: Any = None
plan: Any = None
score: Any = None
decide: Any = None
draw_noise: Any = None
draw: Any = None
pay: Any = None
take: Any = None
update_variance: Any = None
keep_indices: Any = None
show_indices: Any = None
note_part: Any = None
note_whole: Any = None


def play_late(
    policy: Any,
    opening: int,
    time_terms: Floats,
    game: Game,
    run: int,
    course: Floats,
    trace: Trace,
    reward_rng: Generator,
    agent_rng: Generator,
) -> None:
    """Give each batch to one arm. Step `seen` is the next whose reward will arrive."""
    arms, means, ring = policy.arms, game.means[run, 0], game.transit
    best, regret, rounds = highest(means), 0.0, opening // len(arms)
    seen, newest, oldest = 0, 0, 0
    for step in range(len(game.sizes)):
        pulls, chosen = game.sizes[step], next_to_open(arms, rounds) if rounds else -1
        if chosen < 0:
            rounds, policy = 0, at_time(policy, time_terms[seen])
            chosen = decide(policy, game.times[seen], agent_rng)
        arm = np.uint64(chosen)
        reward = pay(game, run, arm, pulls, reward_rng)
        arms[arm].awaited += 1
        ring.arms[np.uint64(newest)], ring.rewards[np.uint64(newest), 0] = chosen, reward
        keep_indices(arms, ring.indices[newest])
        newest = newest + 1 if newest + 1 < len(ring.arms) else 0
        note_part(trace, run, step, arm, reward, pulls)
        note_whole(trace, run, step, chosen, reward)
        while seen < _arrived_by(game, step):
            paid = arms[np.uint64(ring.arms[np.uint64(oldest)])]
            show_indices(arms, ring.indices[oldest])
            take(policy, paid, ring.rewards[np.uint64(oldest), 0], float(game.sizes[seen]))
            seen, oldest = seen + 1, oldest + 1 if oldest + 1 < len(ring.arms) else 0
        regret += pulls * (best - means[arm])
        point = np.uint64(game.points[step])
        course[point, 0], course[point, 1], course[point, 2] = regret, means[arm], best


def play_split(
    policy: Any,
    opening: int,
    time_terms: Floats,
    game: Game,
    run: int,
    course: Floats,
    trace: Trace,
    reward_rng: Generator,
    agent_rng: Generator,
) -> None:
    """The course's last column is the share of the batch that went to a best arm."""
    arms, means, ring = policy.arms, game.means[run, 0], game.transit
    best, regret, seen = highest(means), 0.0, 0
    for step in range(len(game.sizes)):
        pulls, slot = game.sizes[step], step % len(ring.arms)
        if not open_equally(arms, opening):
            policy = at_time(policy, time_terms[seen])
            plan(policy, float(pulls), game.times[step] - 1, agent_rng)
            for arm in arms:
                score(policy, arm, game.times[seen], agent_rng)
        apportion(arms, float(pulls), agent_rng)
        lost, played, on_best, paid, most = 0.0, 0.0, 0, 0.0, 0
        for at in range(len(arms)):
            ring.pulls[slot, at] = count = int(arms[at].next_pulls)
            if count:
                ring.rewards[slot, at] = reward = pay(game, run, at, count, reward_rng)
                note_part(trace, run, step, at, reward, count)
                lost, played = lost + count * (best - means[at]), played + count / pulls * means[at]
                on_best, paid = on_best + count * (means[at] == best), paid + reward
                most = at if count > ring.pulls[slot, most] else most
        note_whole(trace, run, step, most, paid)
        while seen < _arrived_by(game, step):
            seen, slot = seen + 1, seen % len(ring.arms)
            for at in range(len(arms)):
                if ring.pulls[slot, at]:
                    take(policy, arms[at], ring.rewards[slot, at], float(ring.pulls[slot, at]))
        regret, point = regret + lost, game.points[step]
        course[point, 0], course[point, 1], course[point, 2] = regret, played, on_best / pulls


def _arrived_by(game: Game, step: int) -> int:
    return step + 1 - (game.transit.delay if step + 1 < len(game.times) else 0)


def pay_part(game: Game, run: int, arm: int, pulls: int, rng: Generator) -> Any:
    source = np.uint64(game.sources[run, arm])
    own = game.parameters[game.starts[source] : game.starts[source + np.uint64(1)]]
    noise = draw_noise(rng, pulls, None)
    return draw(rng, game.kinds[source], game.means[run, 0, arm], own, pulls, noise)


def take_part(policy: Any, arm: ArmState, reward: float, pulls: float) -> None:
    arm.awaited -= 1
    add_batch(arm, reward, pulls)
    update_variance(arm, reward, pulls)
    learn(policy, arm, reward, pulls)


def store_indices(arms: list[ArmState], row: Floats) -> None:
    for arm in arms:
        row[arm.number] = arm.index


def recall_indices(arms: list[ArmState], row: Floats) -> None:
    for arm in arms:
        arm.index_then = row[arm.number]
