"""The speed and memory of `evaluate`."""

import os
import tempfile
from functools import partial

import gymnasium as gym
import numpy as np

from agents import UCB1, UCB1LT, BatchUCB, Thompson, evaluate
from benchmarks.timing import Row, in_new_process, peak_megabytes, rate_ratio

RUNS, HORIZON = 3000, 1000

MILLION_RUNS = """
import agents
agents.evaluate(agents.UCB1(), "GaussianBandit-v0", runs=10**6)
"""
COUNT_COMPILES = """
import agents
from numba.core import event
with event.install_recorder("numba:compile") as compiles:
    agents.compare([agents.UCB1(), agents.BatchUCB(), agents.Thompson()], "GaussianBandit-v0")
print(len(compiles.buffer) / 2)
"""


def evaluating(agent, n_arms, *, runs=RUNS, horizon=HORIZON, workers=1, record=(), **arguments):
    env = gym.make("GaussianBandit-v0", n_arms=n_arms, horizon=horizon, **arguments)
    return lambda: evaluate(agent, env, runs=runs, workers=workers, record=record), runs * horizon


def drawing(*, normals=1, exponentials=0):
    """Draw the random numbers of a million steps, into an array that stays in the cache."""
    rng, out = np.random.default_rng(0), np.empty(10_000)

    def work():
        for _ in range(100 * normals):
            rng.standard_normal(out=out)
        for _ in range(100 * exponentials):
            rng.standard_exponential(out=out)

    return work, 10**6


def rows():
    for n_arms, target in ((2, 0.50), (10, 0.35)):
        measure = f"UCB1, {n_arms} arms, over drawing normals"
        yield rate_ratio(measure, evaluating(UCB1(), n_arms), drawing(), at_least=target)
    close = evaluating(UCB1(), 10, means=[-arm / 10 for arm in range(10)])
    yield rate_ratio("UCB1, means 0 to -0.9, over drawing normals", close, drawing(), at_least=0.4)
    for n_arms in (2, 10):
        for agent, needs in (
            (BatchUCB(), {"exponentials": n_arms}),
            (UCB1LT(), {}),
            (Thompson(), {"normals": 1 + n_arms}),
        ):
            measure = f"{type(agent).__name__}, {n_arms} arms, over drawing its random numbers"
            yield rate_ratio(measure, evaluating(agent, n_arms), drawing(**needs), at_least=0.35)
    two, one = (evaluating(UCB1(), 10, runs=30_000, workers=workers) for workers in (2, 1))
    yield rate_ratio("two workers over one", two, one, at_least=1.7)
    heavy = gym.make("HeavyTailedBandit-v0", horizon=500_000, batch_size=100_000)
    two, one = ((partial(evaluate, UCB1(), heavy, runs=60, workers=each), 1) for each in (2, 1))
    yield rate_ratio(
        "the same on 60 runs of heavy tails, batches of 100,000", two, one, at_least=1.7
    )
    with tempfile.TemporaryDirectory() as folder:
        cold = os.environ | {"NUMBA_CACHE_DIR": folder}
        peak = peak_megabytes(MILLION_RUNS, cold)
        yield Row("peak MB, 1,000,000 runs", peak, at_most=300, detail="compiling included")
        first, second = (in_new_process(COUNT_COMPILES, cold) for _ in range(2))
        yield Row("compilations in a second process", second, at_most=0, detail=f"first: {first:g}")
