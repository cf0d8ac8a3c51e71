"""A policy and a prior of one's own, both on the compiled path. From a shell:

bandit-gym compare GaussianBandit-v0 -e prior=examples/own_policy.py:one_stands_out \\
    -a examples/own_policy.py:VarianceUCB -a batch-ucb -a ucb1-lt --runs 100000
"""

import math

import gymnasium as gym

from agents import UCB1LT, BatchUCB, IndexPolicy, compare


class VarianceUCB(IndexPolicy):
    a: float = 1.0
    b: float = 0.5

    def index(self, arm, t, rng):
        bonus = math.log(t) / arm.pulls
        return arm.mean + math.sqrt(self.a * arm.variance * bonus) + self.b * bonus


def one_stands_out(rng, n_arms):
    means = rng.normal(0, 0.1, n_arms)
    means[rng.integers(n_arms)] += 1
    return means


if __name__ == "__main__":
    env = gym.make("GaussianBandit-v0", prior=one_stands_out)
    players = [VarianceUCB(), BatchUCB(), UCB1LT()]
    print(compare(players, env, runs=10_000, record=["switches", "simple_regret"]))
