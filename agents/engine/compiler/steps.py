"""The tuned steps, as templates: each gives its whole batch to one arm, and is paid at once.

They draw random numbers in the order of the Gymnasium path. `steps_in_parts` has the other kinds.
"""

import math
from typing import Any

import numpy as np
from numpy.random import Generator

from agents.engine.compiler.kernel import Game, highest
from agents.engine.metrics import Trace
from agents.policies.arm_state import ArmState, add_batch, least_played, pick_among
from bandit_gym.core.arrays import Floats

at_time: Any = None
index: Any = None
choose: Any = None
learn: Any = None
score: Any = None
decide: Any = None
draw_noise: Any = None
draw: Any = None
update_variance: Any = None
note_step: Any = None
DRIFTS = False


def play_run(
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
    arms, means = policy.arms, game.means[run, 0]
    best, regret = highest(means), 0.0
    last, kind, own, played = -1, 0, game.parameters, 0.0
    arm: Any = np.uint64(0)  # unsigned indices skip Numba's test for negative ones
    for step in range(np.uint64(len(game.sizes))):
        pulls = game.sizes[step]
        noise = draw_noise(reward_rng, pulls, None)  # early, so a new arm need not wait for it
        if step < np.uint64(opening):
            chosen = least_played(arms)
        else:
            policy = at_time(policy, time_terms[step])
            chosen = decide(policy, game.times[step], agent_rng)
        # The arm seldom changes. With a branch here, the processor starts on the next reward
        # without waiting for the choice.
        if chosen != last:
            last, arm = chosen, np.uint64(chosen)
            source = np.uint64(game.sources[run, arm])
            own = game.parameters[game.starts[source] : game.starts[source + np.uint64(1)]]
            kind, played = game.kinds[source], means[arm]
        if DRIFTS:
            means = game.means[run, game.phases[step]]
            best, played = highest(means), means[arm]
        reward = draw(reward_rng, kind, played, own, pulls, noise)
        add_batch(arms[arm], reward, float(pulls))
        update_variance(arms[arm], reward, float(pulls))
        learn(policy, arms[arm], reward, float(pulls))
        note_step(trace, np.uint64(run), step, arm, reward, pulls)
        regret += pulls * (best - played)
        # Later steps overwrite these up to the point's own. A test for it would be mispredicted.
        point = np.uint64(game.points[step])
        course[point, 0], course[point, 1], course[point, 2] = regret, played, best


# Templates for `decide`.


def decide_by_largest(policy: Any, t: float, rng: Generator) -> int:
    """Do what the default `choose` does, while scoring.

    The loop finds the best pair of arms, which halves its chain of comparisons. An odd first arm
    stands alone.
    """
    arms = policy.arms
    odd, best, top, second = len(arms) & 1, 0, -math.inf, -math.inf
    if odd:
        top = score(policy, arms[0], t, rng)
    for pair in range(len(arms) >> 1):
        at = odd + 2 * pair
        one = score(policy, arms[np.uint64(at)], t, rng)
        other = score(policy, arms[np.uint64(at + 1)], t, rng)
        high = other if other > one else one
        beaten = high if high < top else top
        second = beaten if beaten > second else second
        best = at if high >= top else best
        top = high if high > top else top
    one, other = arms[np.uint64(best)].index, arms[np.uint64(best + 1)].index
    if second >= top or one == other:
        return pick_among(arms, top, rng)
    return best + int(other > one)


def decide_by_choice(policy: Any, t: float, rng: Generator) -> Any:
    for arm in policy.arms:
        score(policy, arm, t, rng)
    chosen = choose(policy, t, rng)
    if not 0 <= chosen < len(policy.arms):
        raise ValueError("there is no such arm")
    return chosen


# Templates for `score`.


def score_on_trust(policy: Any, arm: ArmState, t: float, rng: Generator) -> float:
    arm.index = index(policy, arm, t, rng)
    return float(arm.index)


def score_with_care(policy: Any, arm: ArmState, t: float, rng: Generator) -> float:
    arm.index = index(policy, arm, t, rng)
    if math.isnan(arm.index):
        raise ValueError("an index is NaN")
    return float(arm.index)
