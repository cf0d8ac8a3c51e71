"""A plain torch network, trained on a vector environment and scored as a `ManyAgent`.

It needs torch, and trains for some fifteen seconds.
"""

import gymnasium as gym
import numpy as np
import torch
from torch import nn

from agents import UCB1, Gittins, Thompson, compare

ENV, OPTIONS = "BernoulliBandit-v0", {"horizon": 40}


def features(observations, problem):
    """Return a row for each arm, so that one small network serves them all."""
    shares, means = np.split(observations[:, :-1], 2, axis=1)
    pulls, left = shares * problem.horizon, observations[:, -1:]
    belief, doubt = (means * pulls + 1) / (pulls + 2), 1 / np.sqrt(pulls + 2)
    columns = [belief - belief.max(axis=1, keepdims=True), belief, doubt, doubt * left]
    return torch.tensor(4 * np.stack(columns, axis=-1), dtype=torch.float32)


def trained_network(updates=120, copies=256):
    """REINFORCE. A step's reward is minus its regret, which only training is shown."""
    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(4, 16), nn.ReLU(), nn.Linear(16, 1), nn.Flatten())
    optimiser = torch.optim.Adam(network.parameters(), lr=0.03)
    envs = gym.make_vec(ENV, copies, **OPTIONS)
    for update in range(updates):
        observations, info = envs.reset(seed=update)
        log_chances, regrets = [], [info["regret"]]
        for _ in envs.problem.batch_sizes:
            policy = torch.distributions.Categorical(
                logits=network(features(observations, envs.problem))
            )
            arms = policy.sample()
            observations, _, _, _, info = envs.step(arms.numpy())
            log_chances.append(policy.log_prob(arms))
            regrets.append(info["regret"])
        to_come = torch.tensor(regrets[-1] - np.array(regrets[:-1]))
        loss = (torch.stack(log_chances) * (to_come - to_come.mean(dim=1, keepdim=True))).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return network


class NetworkAgent:
    """These three methods make it play a whole block of runs in one forward pass a step."""

    def __init__(self, network):
        self.network = network

    def reset_many(self, problem, runs, rng):
        self.problem = problem

    def act_many(self, observations):
        with torch.no_grad():
            return self.network(features(observations, self.problem)).argmax(dim=1).numpy()

    def update_many(self, arms, rewards, pulls):
        pass  # the observation holds all that it needs


if __name__ == "__main__":
    torch.set_num_threads(1)
    players = [NetworkAgent(trained_network()), Gittins(), Thompson(), UCB1(c=0.3), UCB1()]
    print(compare(players, gym.make(ENV, **OPTIONS), runs=20_000))
