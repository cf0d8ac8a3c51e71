"""RL beside UCB on the ten-armed testbed: with both told the prior, and then with neither."""

import gymnasium as gym

from agents import UCB1, BatchUCB, PosteriorUCB, Pretrained, Thompson, Tuned, compare

agents = {
    "generalist": Pretrained("generalist"),  # one network for every problem
    "posterior ucb": PosteriorUCB(),  # one formula for every problem
    "tuned ucb1": Tuned(UCB1, runs=4000),  # an eighth of its usual runs, to be quick
    "untuned batch-ucb": BatchUCB(),
    "untuned thompson": Thompson(),
}

for told, path in [({}, "out/told.png"), ({"prior": None}, "out/hidden.png")]:
    env = gym.make("GaussianBandit-v0", told=told)
    comparison = compare(agents, env, runs=5000, seed=0, progress=True)
    comparison.plot(path)
    print(f"{comparison}\nSaved {path}\n")
