"""The speed of split batches and of late rewards."""

import math
import time

import gymnasium as gym

from agents import UCB1, BaSE, SplitPolicy, SplitThompson, evaluate
from benchmarks.engine import evaluating
from benchmarks.timing import Row, rate_ratio, time_ratio


def stepping(batch_size):
    env = gym.make("GaussianBandit-v0", horizon=300 * batch_size, batches=300, split=True)

    def work():
        env.reset(seed=0)
        for _ in range(300):
            env.step([0.1] * 10)

    return work


class Proportional(SplitPolicy):
    def index(self, arm, t, rng):
        return math.exp(arm.mean)


def splitting_among(n_arms):
    env = gym.make("GaussianBandit-v0", n_arms=n_arms, horizon=10**6, batches=10, split=True)
    return lambda: evaluate(Proportional(), env, runs=200)


def rows():
    env = gym.make(
        "GaussianBandit-v0", n_arms=5, prior={"mean": 0, "std": 0.1}, batches=10, split=True
    )
    for agent, most in ((SplitThompson(), 20), (BaSE(), 2)):
        evaluate(agent, env, runs=1)
        start = time.perf_counter()
        evaluate(agent, env, runs=100_000)
        measure = f"seconds for 100,000 runs of {type(agent).__name__}"
        yield Row(measure, time.perf_counter() - start, at_most=most)
    for n_arms in (2, 10):
        late, prompt = evaluating(UCB1(), n_arms, delay=100), evaluating(UCB1(), n_arms)
        yield rate_ratio(f"UCB1, {n_arms} arms, delay=100 over none", late, prompt, at_least=0.5)
    large, small = stepping(10**9), stepping(100)
    yield time_ratio("a split step of 10^9 pulls over one of 100", large, small, at_most=1.2)
    many, few = splitting_among(1000), splitting_among(100)
    yield time_ratio("a user's SplitPolicy on 1,000 arms over 100", many, few, at_most=11)
