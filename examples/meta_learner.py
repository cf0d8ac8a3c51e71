"""A small NumPy network that learns to explore whatever problem it is given, through `fit_to`.

Run this file to see it beat tuned UCB on two mirrored coins, after some seconds of fitting. Or
score it on the whole suite: bandit-gym benchmark -a examples/meta_learner.py --quick
"""

import gymnasium as gym
import numpy as np

from agents import Tuned, compare, report_fit, suite

FEATURES, HIDDEN = 4, 6
COPIES, NOISE, LEARNING_RATE = 1000, 0.3, 0.15


class Network:
    """A `ManyAgent` that scores each arm with one hidden layer, and plays the highest score.

    `weights` is one network's, or has a network for each run along a first axis.
    """

    def __init__(self, weights, centre, spread):
        self.weights, self.centre, self.spread = weights, centre, spread

    def reset_many(self, problem, runs, rng):
        self.horizon = problem.horizon

    def act_many(self, observations):
        shares, means = np.split(observations[:, :-1], 2, axis=1)
        pulls, left = shares * self.horizon, observations[:, -1:]
        evidence = pulls * (means - self.centre) / self.spread  # that an arm is above the usual
        doubt = 1 / np.sqrt(pulls + 1)
        features = np.stack([evidence * doubt**2, np.arcsinh(evidence), doubt, doubt * left], -1)
        hidden = np.tanh(features @ self.weights[..., :-1, :] / 4)
        return (hidden * self.weights[..., -1:, :]).sum(axis=-1).argmax(axis=1)

    def update_many(self, arms, rewards, pulls):
        pass  # the observation holds all that it needs


class MetaLearner:
    """Trains a `Network` by evolution strategies: each copy of the problem tries other weights."""

    def __init__(self, generations=40):
        self.generations = generations

    def fit_to(self, env, seed):
        problem = env.unwrapped.problem
        steps = len(problem.batch_sizes)
        if problem.split or steps * problem.n_arms > 3000:
            raise ValueError("it learns only short problems whose batches go to one arm")
        rng = np.random.default_rng(seed)
        envs = gym.make_vec(env.spec, COPIES)
        envs.reset(seed=seed)
        scale = envs.means.mean(), envs.means.std()  # fitting may see the true means; play can't
        weights = rng.normal(0, NOISE, (FEATURES + 1, HIDDEN))
        for _ in range(self.generations):
            noise = rng.standard_normal((COPIES, *weights.shape))
            regrets = regrets_of(Network(weights + NOISE * noise, *scale), envs, rng)
            slope = np.tensordot(regrets - regrets.mean(), noise, axes=1)
            weights -= LEARNING_RATE * slope / (slope.std() + 1e-9)
        return report_fit(Network(weights, *scale), steps=self.generations * COPIES * steps)


def regrets_of(network, envs, rng):
    """Play one run in each copy of the environment, and return their regrets."""
    observations, info = envs.reset()
    network.reset_many(envs.problem, envs.num_envs, rng)
    for _ in envs.problem.batch_sizes:
        observations, _, _, _, info = envs.step(network.act_many(observations))
    return info["regret"]


if __name__ == "__main__":
    players = {"meta-learner": MetaLearner(), "tuned ucb": Tuned(runs=4000)}
    print(compare(players, suite()["mirrored"].make(), runs=10_000))
