"""RL beside tuned UCB, and policies with their default constants."""

from agents import UCB1LT, BatchUCB, EpsilonGreedy, Pretrained, Thompson, Tuned, compare

agents = {
    "generalist": Pretrained("generalist"),  # one network for every problem
    "ppo": Pretrained("ppo"),  # trained on this very problem
    "tuned ucb": Tuned(runs=4000),  # an eighth of its usual runs, to be quick
    "tuned ucb1-lt": Tuned(UCB1LT, runs=4000),
    "untuned ucb1-lt": UCB1LT(),
    "untuned batch-ucb": BatchUCB(),
    "untuned thompson": Thompson(),
    "untuned epsilon-greedy": EpsilonGreedy(),
}

for env, path in [
    ("GaussianBandit-v0", "out/gaussian.png"),
    ("LightTailedBandit-v0", "out/light-tailed.png"),
]:
    comparison = compare(agents, env, runs=2000, seed=0, progress=True)
    comparison.plot(path)
    print(f"{comparison}\nSaved {path}\n")
