"""Problems with fixed, shuffled means, as a course would set them.

They share no code with the generalist's training problems.
"""

import gymnasium as gym
import numpy as np

import bandit_gym  # noqa: F401


def fixed_problem(rng):
    family = rng.choice(
        ["gaussian", "bernoulli", "exponential", "poisson"], p=[0.4, 0.3, 0.15, 0.15]
    )
    n_arms = int(rng.choice([2, 3, 4, 5, 8, 10, 15]))
    steps, batch = int(rng.choice([100, 300, 1000, 3000])), 1
    if rng.random() < 1 / 3:
        steps, batch = int(rng.choice([20, 50, 100])), int(rng.choice([5, 20, 100]))
    if family == "gaussian":
        means = rng.normal(rng.normal(0, 10), np.exp(rng.uniform(np.log(0.1), 0)), n_arms)
    else:
        top = np.exp(rng.uniform(*np.log((0.1, 0.95) if family == "bernoulli" else (1, 20))))
        means = top * (1 - rng.uniform(0.2, 0.9) * rng.random(n_arms))
    arguments = {
        "means": means.round(3).tolist(),
        "shuffle": True,
        "horizon": steps * batch,
        "batch_size": batch,
    }
    if family in ("gaussian", "bernoulli"):
        return gym.make(f"{family.title()}Bandit-v0", **arguments)
    return gym.make("LightTailedBandit-v0", family=str(family), **arguments)
