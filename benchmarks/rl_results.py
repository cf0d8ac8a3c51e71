"""`python -m benchmarks.rl_results [PART ...]` prints RL results beyond the leaderboard's."""

import sys
import time

import gymnasium as gym
import numpy as np
from joblib import Parallel, delayed

from agents import (
    RHO,
    UCB1,
    BatchUCB,
    Estimate,
    Online,
    PosteriorUCB,
    Pretrained,
    Sampled,
    Thompson,
    Tuned,
    compare,
    evaluate,
    load,
    suite,
    sweep,
    train,
)
from benchmarks.suite_weights import WEIGHTS

SEED = 2026  # no choice of a recipe or a checkpoint saw it
CLOSE = "CloseGaussianBandit-v0"
GAPS = [1, 2, 2.5, 3, 3.5, 4, 5, 7, 10]
RUNS = {"BernoulliBandit-v0": 200_000, "GaussianBandit-v0": 200_000, "LightTailedBandit-v0": 60_000}
BASELINES = {"tuned-ucb": Tuned(), "batch-ucb": BatchUCB(), "thompson": Thompson()}
AGENTS = {"generalist": Pretrained("generalist"), "posterior-ucb": PosteriorUCB()} | BASELINES
OUTSIDE = [
    (CLOSE, {"gap": 20}),
    (CLOSE, {"gap": 3.5, "horizon": 150_000}),
    ("GaussianBandit-v0", {"means": [0, 1.2], "shuffle": True, "horizon": 3000}),
    ("LightTailedBandit-v0", {"means": [1, 5], "shuffle": True}),
]
ONLINE = [
    ("GaussianBandit-v0", {}),
    ("BernoulliBandit-v0", {"horizon": 2000}),
    ("GaussianBandit-v0", {"means": [10, 10.5, 11], "shuffle": True, "horizon": 3000}),
]
FIVE_ARMS = {"n_arms": 5, "prior": {"mean": 0, "std": 0.1}, "horizon": 1000, "batch_size": 100}


def tails():
    for env, runs in {CLOSE: 200_000, **RUNS}.items():
        comparison = compare(
            {"ppo": Pretrained()} | BASELINES, env, runs=runs, seed=SEED, workers=-1
        )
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
        for way, agent in {"deterministic": model, "sampled": Sampled(model)}.items():
            if env == CLOSE:
                over_gap = sweep({way: agent}, env, "gap", GAPS, runs=5000, seed=SEED)
                score = over_gap.worst[way].regret
            else:
                score = evaluate(agent, env, runs=2000, seed=SEED)
            print(f"stock PPO on {env}, {way}: {shown(score)}, {cost:.0f} CPU-seconds", flush=True)


def outside():
    for env, arguments in OUTSIDE:
        made = gym.make(env, **arguments)
        problem = made.unwrapped.problem
        runs = max(1000, min(10_000, 2 * 10**8 // len(problem.batch_sizes) // problem.n_arms))
        comparison = compare(AGENTS, made, runs=runs, seed=SEED, workers=-1)
        print(env, arguments, {name: shown(each) for name, each in comparison.items()}, flush=True)


def online():
    agents = {"online dqn": Online("dqn"), "online ppo": Online("ppo"), "ucb1": UCB1()}
    agents |= {name: AGENTS[name] for name in ("batch-ucb", "generalist")}
    for env, arguments in ONLINE:
        comparison = compare(agents, gym.make(env, **arguments), runs=50, seed=SEED, workers=-1)
        print(env, arguments, {name: shown(each) for name, each in comparison.items()}, flush=True)


def observed():
    """Train three seeds with each reward, and with the same settings otherwise."""
    settings = {"steps": 1_500_000, "evaluations": 2}
    for env in ("BernoulliBandit-v0", "GaussianBandit-v0"):
        agents = {
            reward: Parallel(-1)(
                delayed(train)(env, seed=seed, settings=settings | {"reward": reward})
                for seed in range(3)
            )
            for reward in ("regret", "observed")
        }
        print(compare(agents, env, runs=4000, seed=SEED, workers=-1), flush=True)


def simple():
    env = gym.make("GaussianBandit-v0", split=True, **FIVE_ARMS)
    ours = {f"seed {seed}": train(env, objective="simple_regret", seed=seed) for seed in range(2)}
    agents = ours | {"rho": RHO()}
    print(compare(agents, env, runs=100_000, seed=SEED, rank_by="simple_regret"), flush=True)


def hint():
    """Leave out each part of the linked network's training. All take the same number of steps."""
    env = suite(2)["hint"].make()
    ways = {
        "no cheap exploration": {"cheap_exploration": 0},
        "no pretraining": {"pretraining": 0},
        "symmetric": {"features": "invariant", "steps": 3_000_000, "evaluations": 3},
    }
    trained = Parallel(-1)(delayed(train)(env, settings=each) for each in ways.values())
    agents = {"default": load(WEIGHTS / "hint-0.npz"), **dict(zip(ways, trained, strict=True))}
    print(compare(agents, env, runs=10_000, seed=SEED), flush=True)


def shown(score):
    margin = score.interval[1] - score.mean
    return str(score) if isinstance(score, Estimate) else f"{score.mean:.4g} ± {margin:.2g}"


if __name__ == "__main__":
    PARTS = {
        each.__name__: each for each in (tails, stock, outside, online, observed, simple, hint)
    }
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
