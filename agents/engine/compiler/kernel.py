"""Templates of the compiled loop, which calls the hooks in the order that Python does.

`build` binds the names that are `None` here, and the flags. A part that a job doesn't need is bound
to `nothing`, and costs nothing. `play` knows nothing of what a step is: a `play_run` plays them.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from agents.engine.compiler.sampling import ArmTable, copy_state, start_stream
from agents.engine.metrics import Trace
from agents.engine.seeding import Words
from agents.policies.arm_state import ArmState, add_batch, next_to_open, pick_among
from agents.policies.split_policy import apportion, open_equally
from agents.results.records import OPTIMAL, REGRET_SQUARES, REGRET_SUM, REWARD, REWARD_SQUARES
from bandit_gym.core.arrays import Floats, Ints

# The policy, and its hooks.
policy_of: Any = None
policy_without_memory_of: Any = None
at_time: Any = None
time_term_at: Any = None
index: Any = None
choose: Any = None
plan: Any = None
learn: Any = None
recommend: Any = None

# The parts of the loop.
play_run: Any = None
end_run: Any = None
decide: Any = None
draw: Any = None
draw_from_stream: Any = None
update_variance: Any = None
keep_indices: Any = None
show_indices: Any = None
note_part: Any = None
note_step: Any = None

SPLITS = DELAYS = DRIFTS = CHECKS_INDICES = CHECKS_REWARDS = False


class DelayBuffer(NamedTuple):
    """A ring with a slot for each step whose rewards have yet to arrive."""

    delay: int
    arms: Ints
    pulls: Ints  # by slot and arm, if the policy splits
    rewards: Floats  # the same, and otherwise in one column
    indices: Floats  # by slot and arm, if the policy asks what they were


class KernelInputs(NamedTuple):
    """A block's problem, instances and streams as arrays, and the loop's working memory."""

    sizes: Ints  # the pulls of each step
    times: Floats  # t at each step
    points: Ints  # the point of the curves that each step leads up to
    phases: Ints  # of each step, where the means drift
    means: Floats  # by run, phase and arm
    sources: Ints  # by run and arm
    arms: ArmTable
    opening_rounds: int
    opening_steps: int
    reward_range: tuple[float, float]
    first_run: int
    reward_key: Words
    agent_key: Words
    reward_state: Words  # of the generator that draws rewards
    agent_state: Words
    arm_states: Words  # each arm's stream in this run
    time_terms: Floats
    curves: Floats  # by point: the regret, the mean played, and the best mean or a split's share
    first_indices: Floats  # by point: arm 0's index, for the check against Python
    delayed: DelayBuffer


def play(
    values: Any,
    memory: NDArray[np.uint8],
    fresh_memory: NDArray[np.uint8],
    inputs: KernelInputs,
    reward_rng: Generator,
    agent_rng: Generator,
    regrets: Floats,
    sums: Floats,
    trace: Trace,
) -> None:
    """Play `len(regrets)` runs. All that the policy's `values` can change lies in `memory`."""
    curves = inputs.curves
    for step in range(inputs.opening_steps, len(inputs.sizes)):
        inputs.time_terms[step] = time_term_at(policy_without_memory_of(values), inputs.times[step])
    for run in range(len(regrets)):
        for at in range(len(memory)):
            memory[at] = fresh_memory[at]
        start_stream(inputs.agent_state, inputs.agent_key, inputs.first_run + run, 0)
        for arm in range(len(inputs.arm_states)):
            start_stream(inputs.arm_states[arm], inputs.reward_key, inputs.first_run + run, arm)
        policy = play_run(policy_of(values), inputs, run, trace, reward_rng, agent_rng)
        end_run(policy, trace, run)
        for point in range(len(curves)):
            regret, played, best = curves[point, 0], curves[point, 1], curves[point, 2]
            sums[REGRET_SUM, point] += regret
            sums[REGRET_SQUARES, point] += regret * regret
            sums[OPTIMAL, point] += best if SPLITS else played == best
            sums[REWARD, point] += played
            sums[REWARD_SQUARES, point] += played * played
        regrets[run] = curves[-1, 0]


def play_whole_batches(
    policy: Any, inputs: KernelInputs, run: int, trace: Trace, rng: Generator, agent_rng: Generator
) -> Any:
    """Give each batch to one arm, and return the policy as the run leaves it."""
    arms, means, ring = policy.arms, inputs.means[run, 0], inputs.delayed
    best, regret = highest(means), 0.0
    rounds, table = inputs.opening_rounds, inputs.arms
    arrived = newest = oldest = 0  # the steps whose rewards have come, and slots of the ring
    last: Any = np.int64(-1)  # a literal would have its callees compiled twice
    family, parameters, played = 0, table.parameters, 0.0  # those of the arm in play
    arm: Any = np.uint64(0)  # unsigned indices skip Numba's test for negative ones
    copy_state(inputs.arm_states[arm], inputs.reward_state)
    for step in range(np.uint64(len(inputs.sizes))):
        pulls = inputs.sizes[step]
        chosen = next_to_open(arms, rounds, last) if rounds else -1
        if chosen < 0:
            rounds, now = 0, np.uint64(arrived) if DELAYS else step
            policy = at_time(policy, inputs.time_terms[now])
            chosen = decide(policy, inputs.times[now], agent_rng)
        # The arm seldom changes. With a branch here, the processor starts on the next reward
        # without waiting for the choice.
        if chosen != last:
            copy_state(inputs.reward_state, inputs.arm_states[arm])
            last, arm = chosen, np.uint64(chosen)
            copy_state(inputs.arm_states[arm], inputs.reward_state)
            source = np.uint64(inputs.sources[run, arm])
            parameters = table.parameters[
                table.starts[source] : table.starts[source + np.uint64(1)]
            ]
            family, played = table.families[source], means[arm]
        if DRIFTS:
            means = inputs.means[run, inputs.phases[step]]
            best, played = highest(means), means[arm]
        reward = draw(rng, family, played, parameters, pulls)
        note_part(trace, np.uint64(run), step, arm, reward, pulls)
        note_step(trace, np.uint64(run), step, chosen, reward)
        if DELAYS:
            arms[arm].awaited += 1
            ring.arms[np.uint64(newest)], ring.rewards[np.uint64(newest), 0] = chosen, reward
            keep_indices(arms, ring.indices[newest])
            newest = newest + 1 if newest + 1 < len(ring.arms) else 0
            while arrived < steps_arrived(inputs, int(step)):
                slot = np.uint64(oldest)
                paid = arms[np.uint64(ring.arms[slot])]
                show_indices(arms, ring.indices[slot])
                update(policy, inputs, paid, ring.rewards[slot, 0], float(inputs.sizes[arrived]))
                arrived, oldest = arrived + 1, oldest + 1 if oldest + 1 < len(ring.arms) else 0
        else:
            update(policy, inputs, arms[arm], reward, float(pulls))
        regret += pulls * (best - played)
        # Later steps overwrite these up to the point's own. A test for it would be mispredicted.
        curves, point = inputs.curves, np.uint64(inputs.points[step])
        curves[point, 0], curves[point, 1], curves[point, 2] = regret, played, best
        if CHECKS_INDICES and len(inputs.means) == 1:  # only lone runs are checked
            inputs.first_indices[point] = arms[0].index
    return policy


def play_split_batches(
    policy: Any, inputs: KernelInputs, run: int, trace: Trace, rng: Generator, agent_rng: Generator
) -> Any:
    """Divide each batch among the arms, and return the policy as the run leaves it."""
    arms, means, ring = policy.arms, inputs.means[run, 0], inputs.delayed
    best, regret, arrived = highest(means), 0.0, 0
    for step in range(len(inputs.sizes)):
        pulls, slot = inputs.sizes[step], step % len(ring.arms)
        if not open_equally(arms, inputs.opening_rounds):
            policy = at_time(policy, inputs.time_terms[arrived])
            plan(policy, float(pulls), inputs.times[step] - 1, agent_rng)
            for arm in arms:
                score(policy, arm, inputs.times[arrived], agent_rng)
        apportion(arms, float(pulls), agent_rng)
        lost = played = paid = 0.0
        on_best = most = 0
        for at in range(len(arms)):
            ring.pulls[slot, at] = count = int(arms[at].next_pulls)
            if count:
                source, stream = np.uint64(inputs.sources[run, at]), inputs.arm_states[at]
                reward = draw_from_stream(
                    rng, inputs.reward_state, stream, inputs.arms, source, means[at], count
                )
                ring.rewards[slot, at] = reward
                note_part(trace, run, step, at, reward, count)
                lost += count * (best - means[at])
                played += count / pulls * means[at]
                on_best += count * (means[at] == best)
                paid += reward
                most = at if count > ring.pulls[slot, most] else most
        note_step(trace, run, step, most, paid)
        while arrived < steps_arrived(inputs, step):
            arrived, slot = arrived + 1, arrived % len(ring.arms)
            for at in range(len(arms)):
                if ring.pulls[slot, at]:
                    update(
                        policy,
                        inputs,
                        arms[at],
                        ring.rewards[slot, at],
                        float(ring.pulls[slot, at]),
                    )
        regret += lost
        curves, point = inputs.curves, inputs.points[step]
        curves[point, 0], curves[point, 1], curves[point, 2] = regret, played, on_best / pulls
        inputs.first_indices[point] = arms[0].index
    return policy


def steps_arrived(inputs: KernelInputs, step: int) -> int:
    """Return how many steps have paid once this one is played. The last delivers the rest."""
    return step + 1 - (inputs.delayed.delay if step + 1 < len(inputs.times) else 0)


def update(policy: Any, inputs: KernelInputs, arm: ArmState, reward: float, pulls: float) -> None:
    """Tell the policy of a reward, as `IndexPolicy.update` does."""
    low, high = inputs.reward_range
    if CHECKS_REWARDS and not low * pulls <= reward <= high * pulls:
        raise ValueError("a reward is outside reward_range")
    if DELAYS or SPLITS:
        arm.awaited -= 1
    add_batch(arm, reward, pulls)
    update_variance(arm, reward, pulls)
    learn(policy, arm, reward, pulls)


def score(policy: Any, arm: ArmState, t: float, rng: Generator) -> float:
    arm.index = index(policy, arm, t, rng)
    return float(arm.index)


def refuse_nan(one: float, other: float) -> None:
    """Raise if either index is NaN. The processor tests two at once."""
    if CHECKS_INDICES and math.isnan(one) | math.isnan(other):
        raise ValueError("an index is NaN")


def decide_by_largest(policy: Any, t: float, rng: Generator) -> int:
    """Return the arm that the default `choose` would, while scoring the arms.

    The loop finds the best pair of arms, which halves its chain of comparisons. An odd first arm
    stands alone.
    """
    arms = policy.arms
    odd, best = len(arms) & 1, 0
    top = second = -math.inf
    if odd:
        top = score(policy, arms[0], t, rng)
        refuse_nan(top, top)
    for pair in range(len(arms) >> 1):
        at = odd + 2 * pair
        one = score(policy, arms[np.uint64(at)], t, rng)
        other = score(policy, arms[np.uint64(at + 1)], t, rng)
        refuse_nan(one, other)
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
        refuse_nan(score(policy, arm, t, rng), 0.0)
    chosen = choose(policy, t, rng)
    if not 0 <= chosen < len(policy.arms):
        raise ValueError("there is no such arm")
    return chosen


def note_recommendation(policy: Any, trace: Trace, run: int) -> None:
    trace.recommended[run] = arm = recommend(policy)
    if not 0 <= arm < len(policy.arms):
        raise ValueError("there is no such arm")


def store_indices(arms: list[ArmState], row: Floats) -> None:
    for arm in arms:
        row[arm.number] = arm.index


def recall_indices(arms: list[ArmState], row: Floats) -> None:
    for arm in arms:
        arm.index_then = row[arm.number]


def highest(values: Floats) -> float:
    top = values[0]
    for value in values:
        top = max(top, value)
    return float(top)


def nothing(*arguments: Any) -> None:
    """Stand in for a part that this loop does without."""
