"""Templates that draw rewards in compiled code, as `Sampler.draw` does in Python.

`build` binds the names that are `None` here.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from agents.engine.seeding import KEY_WORDS, STATE_WORDS, Words, hashed_word
from bandit_gym.arms.families import poisson_sum
from bandit_gym.core.arrays import Floats, Ints
from bandit_gym.problems.setting import Setting

Family = tuple[Any, Any]  # a sampler's `one` and `sum`

draw: Any = None
draw_one: Any = None
draw_sum: Any = None
draw_other: Any = None
FAMILY = 0


class ArmTable(NamedTuple):
    """A setting's samplers as arrays, by source."""

    families: Ints  # each one's position in `families_of`
    starts: Ints  # where each one's parameters start
    parameters: Floats


def families_of(setting: Setting) -> tuple[Family, ...]:
    return tuple(dict.fromkeys((each.one, each.sum) for each in setting.samplers))


def arm_table(setting: Setting) -> ArmTable:
    samplers, families = setting.samplers, families_of(setting)
    return ArmTable(
        np.array([families.index((each.one, each.sum)) for each in samplers]),
        np.cumsum([0, *(len(each.parameters) for each in samplers)]),
        np.concatenate([each.parameters for each in samplers], dtype=float),
    )


def start_stream(state: Words, key: Words, run: int, arm: int) -> None:
    """Write the first state of a stream, as `Streams.states` does."""
    for word in range(KEY_WORDS):
        state[word] = hashed_word(key[word], np.uint64(run), np.uint64(arm))
    for word in range(KEY_WORDS, STATE_WORDS):
        state[word] = 0


def copy_state(source: Words, target: Words) -> None:
    """Copy all but the last word, which no sampler of ours uses.

    Words go one by one, as the generator wrote them. One wide load would stall the processor.
    """
    target[0] = source[0]
    target[1] = source[1]
    target[2] = source[2]
    target[3] = source[3]


def draw_from_stream(
    rng: Generator,
    state: Words,
    stream: Words,
    table: ArmTable,
    source: Any,
    mean: float,
    pulls: int,
) -> Any:
    """Return a batch's sum, and move its `stream` on. `state` is that of `rng`."""
    copy_state(stream, state)
    parameters = table.parameters[table.starts[source] : table.starts[source + np.uint64(1)]]
    reward = draw(rng, table.families[source], mean, parameters, pulls)
    copy_state(state, stream)
    return reward


def draw_steps(
    rng: Generator,
    state: Words,
    streams: Words,
    table: ArmTable,
    sources: Ints,
    cells: Ints,
    means: Floats,
    pulls: Ints,
    rewards: Floats,
) -> None:
    """Fill `rewards` with the next step of each cell's stream."""
    for at in range(len(cells)):
        cell = np.uint64(cells[at])
        source = np.uint64(sources[cell])
        rewards[at] = draw_from_stream(
            rng, state, streams[cell], table, source, means[at], pulls[at]
        )


# Templates for `draw`.


def draw_in_one_go(rng: Generator, family: int, mean: float, parameters: Floats, pulls: int) -> Any:
    return draw_sum(rng, mean, parameters, pulls, None)


def draw_by_pull(rng: Generator, family: int, mean: float, parameters: Floats, pulls: int) -> Any:
    total = 0.0
    for _ in range(pulls):
        total += draw_one(rng, mean, parameters, None)
    return total


def draw_either_way(
    rng: Generator, family: int, mean: float, parameters: Floats, pulls: int
) -> Any:
    if pulls == 1:
        return draw_one(rng, mean, parameters, None)
    return draw_sum(rng, mean, parameters, pulls, None)


def draw_by_family(rng: Generator, family: int, mean: float, parameters: Floats, pulls: int) -> Any:
    if family == FAMILY:
        return draw(rng, family, mean, parameters, pulls)
    return draw_other(rng, family, mean, parameters, pulls)


def exact_poisson_sum(rng: Generator, mean: float, parameters: Any, pulls: int, size: Any) -> float:
    """Return what NumPy's Poisson sampler does. Numba's rounds negative proposals up to 0.

    Small rates multiply uniform numbers. From 10 on, the method is transformed rejection, PTRS:
    Hörmann, "The transformed rejection method for generating Poisson random variables" (1993).
    """
    rate = mean * pulls
    if rate == 0:
        return 0.0
    if rate < 10:
        count, product, least = 0.0, rng.random(), math.exp(-rate)
        while product > least:
            count, product = count + 1, product * rng.random()
        return count
    b = 0.931 + 2.53 * math.sqrt(rate)
    a = -0.059 + 0.02483 * b
    while True:
        u = rng.random() - 0.5
        v = rng.random()
        edge = 0.5 - abs(u)
        count = float(np.floor((2 * a / edge + b) * u + rate + 0.43))
        if edge >= 0.07 and v <= 0.9277 - 3.6224 / (b - 2):
            return count
        if count >= 0 and (edge >= 0.013 or v <= edge):
            scale = math.log(1.1239 + 1.1328 / (b - 3.4))
            proposed = math.log(v) + scale - math.log(a / (edge * edge) + b)
            if proposed <= -rate + count * math.log(rate) - _log_gamma(count + 1):
                return count


def _log_gamma(x: float) -> float:
    """Return log Γ(x). At large x, where rounding can decide a draw, it rounds as NumPy's does."""
    if x < 1000:
        return math.lgamma(x)
    series = (1 / 12 - 1 / (360 * x * x)) / x
    return series + 0.5 * math.log(2 * math.pi) + (x - 0.5) * math.log(x) - x


REPLACEMENTS = {poisson_sum: exact_poisson_sum}
