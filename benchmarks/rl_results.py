"""`python -m benchmarks.rl_results [tails] [stock] [outside]` prints the RL results."""

import sys
import time
import warnings

import gymnasium as gym
import numpy as np

from agents import BatchUCB, Estimate, Pretrained, Thompson, Tuned, compare, evaluate, sweep

SEED = 2026  # no choice of a recipe or a checkpoint saw it
CLOSE = "CloseGaussianBandit-v0"
GAPS = [1, 2, 2.5, 3, 3.5, 4, 5, 7, 10]
RUNS = {"BernoulliBandit-v0": 200_000, "GaussianBandit-v0": 200_000, "LightTailedBandit-v0": 60_000}
AGENTS = {
    "ppo": Pretrained(),
    "tuned-ucb": Tuned(),
    "batch-ucb": BatchUCB(),
    "thompson": Thompson(),
}
OUTSIDE = [
    (CLOSE, {"gap": 20}),
    (CLOSE, {"gap": 3.5, "horizon": 150_000}),
    ("GaussianBandit-v0", {"horizon": 20_000}),
    ("BernoulliBandit-v0", {"prior": {"low": 0, "high": 0.1}, "horizon": 3000}),
    ("LightTailedBandit-v0", {"family": "laplace"}),
]


def tails():
    for env, runs in {CLOSE: 200_000, **RUNS}.items():
        comparison = compare(AGENTS, env, runs=runs, seed=SEED, workers=-1)
        found = {
            name: f"{np.quantile(each.regrets, 0.99):.3g}" for name, each in comparison.items()
        }
        print(env, "99th percentiles:", found, flush=True)


def stock():
    import torch
    from stable_baselines3 import PPO

    torch.set_num_threads(1)
    for env in (CLOSE, *RUNS):
        start = time.process_time()
        model = PPO("MlpPolicy", gym.make(env), seed=0).learn(100_000)
        cost = time.process_time() - start
        if env == CLOSE:
            score = sweep([model], env, "gap", GAPS, runs=5000, seed=SEED).worst["PPO"].regret
        else:
            score = evaluate(model, env, runs=2000, seed=SEED)
        print(f"stock PPO on {env}: {shown(score)}, {cost:.0f} CPU-seconds", flush=True)


def outside():
    warnings.filterwarnings("ignore", ".*outside its training range")
    for env, arguments in OUTSIDE:
        runs = 2000 if arguments.get("horizon") == 20_000 else 10_000
        comparison = compare(AGENTS, gym.make(env, **arguments), runs=runs, seed=SEED, workers=-1)
        print(env, arguments, {name: shown(each) for name, each in comparison.items()}, flush=True)


def shown(score):
    margin = score.interval[1] - score.mean
    return str(score) if isinstance(score, Estimate) else f"{score.mean:.4g} ± {margin:.2g}"


if __name__ == "__main__":
    for part in sys.argv[1:] or ["tails", "stock", "outside"]:
        {"tails": tails, "stock": stock, "outside": outside}[part]()
