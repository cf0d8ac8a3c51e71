"""`python -m benchmarks.generalist [PART ...]` prints the generalist's results."""

import itertools
import sys
import warnings
from pathlib import Path

import gymnasium as gym
import numpy as np

from agents import Pretrained, Thompson, Tuned, benchmark, compare, load
from benchmarks.fixed_means import fixed_problem
from benchmarks.rl_results import SEED

OPTIONS = {"seed": SEED, "workers": -1}
GENERALIST = Pretrained("generalist")
HOMES = {
    "bernoulli": ("BernoulliBandit-v0", 100),
    "gaussian": ("GaussianBandit-v0", 1000),
    "light-tailed": ("LightTailedBandit-v0", 1000),
}
OTHER_SEEDS = Path(__file__).with_name("weights")


def scorecard():
    card = benchmark({"generalist": GENERALIST, "thompson": Thompson()}, runs=10_000, **OPTIONS)
    print(card)
    for problem, ours in card["generalist"].ratios.items():
        tail, theirs = card["generalist"].tail_ratios[problem], card["thompson"].ratios[problem]
        print(f"{problem:<16}{shown(ours)}  tail {shown(tail)}  Thompson {shown(theirs)}")


def seeds():
    agents = {path.stem: load(path) for path in sorted(OTHER_SEEDS.glob("generalist-*.npz"))}
    print(benchmark(agents, runs=5000, **OPTIONS))


def fixed():
    """Each problem has a seed of its own, so that their errors are independent."""
    rng, found = np.random.default_rng(SEED), []
    for number in range(30):
        env = fixed_problem(rng)
        agents = {"generalist": GENERALIST, "ucb": Tuned()}
        results = compare(agents, env, runs=5000, seed=SEED + number, workers=-1)
        found.append(over(*(results[name] for name in agents)))
        print("{:.3f} ± {:.1%}".format(*found[-1]), env.spec.kwargs, flush=True)
    ratios, each = np.transpose(found)
    logs = np.log(ratios)
    margins = np.sqrt([np.mean(each**2), 1.96**2 * np.var(logs, ddof=1)]) / np.sqrt(len(logs))
    print(f"Geometric mean {np.exp(np.mean(logs)):.3f}", end=" ")
    print("± {:.3f} on these problems, ± {:.3f} on others like them".format(*margins))


def specialists():
    """PPO's own weights over the generalist, where only the arms, steps and batches are new."""
    warnings.filterwarnings("ignore", ".*outside its training range")
    for name, (env, steps) in HOMES.items():
        agents = {"own": Pretrained("ppo", weights=name), "generalist": GENERALIST}
        sizes = itertools.product((1, 20), (2, 5, 10, 30), (steps // 20, steps // 4, steps))
        for batch, n_arms, count in sizes:
            made = gym.make(env, n_arms=n_arms, horizon=count * batch, batch_size=batch)
            runs = min(20_000, 2 * 10**7 // (count * n_arms))
            results = compare(agents, made, runs=max(runs, 2000), **OPTIONS)
            ratio, margin = over(*(results[each] for each in agents))
            print(f"{name}, {n_arms} arms, {count} x {batch}: {ratio:.3f} ± {margin:.1%}")


def over(ours, theirs):
    """Return the ratio of two results' mean regrets, and the relative margin of its interval."""
    paired = ours.regrets / ours.mean - theirs.regrets / theirs.mean
    return ours.mean / theirs.mean, 1.96 * paired.std() / len(paired) ** 0.5


def shown(ratio):
    return "{:.3f} ({:.3f} to {:.3f})".format(*ratio)


if __name__ == "__main__":
    PARTS = {each.__name__: each for each in (scorecard, seeds, fixed, specialists)}
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
