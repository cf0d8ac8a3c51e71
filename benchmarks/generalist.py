"""`python -m benchmarks.generalist [PART ...]` prints the generalist's results."""

import sys
import warnings
from pathlib import Path

import numpy as np

from agents import Pretrained, Thompson, Tuned, benchmark, compare, load
from agents.scoring.suite import suite
from benchmarks.fixed_means import fixed_problem
from benchmarks.rl_results import SEED

OPTIONS = {"seed": SEED, "workers": -1}
GENERALIST = Pretrained("generalist")
OTHER_SEEDS = Path(__file__).with_name("weights")


def scorecard():
    card = benchmark({"generalist": GENERALIST, "thompson": Thompson()}, runs=20_000, **OPTIONS)
    print(card)
    for problem, ours in card["generalist"].ratios.items():
        tail, theirs = card["generalist"].tail_ratios[problem], card["thompson"].ratios[problem]
        print(f"{problem:<16}{shown(ours)}  tail {shown(tail)}  Thompson {shown(theirs)}")


def seeds():
    agents = {path.stem: load(path) for path in sorted(OTHER_SEEDS.glob("generalist-*.npz"))}
    print(benchmark(agents, runs=5000, **OPTIONS))


def fixed():
    """Each problem has a seed of its own, so that their errors are independent."""
    rng, logs, variances = np.random.default_rng(SEED), [], []
    for number in range(30):
        env = fixed_problem(rng)
        agents = {"generalist": GENERALIST, "ucb": Tuned()}
        results = compare(agents, env, runs=5000, seed=SEED + number, workers=-1)
        ours, theirs = (results[name].regrets for name in agents)
        logs.append(np.log(ours.mean() / theirs.mean()))
        variances.append(np.var(ours / ours.mean() - theirs / theirs.mean()) / len(ours))
        print(f"{np.exp(logs[-1]):.3f} ± {1.96 * variances[-1] ** 0.5:.3f}", env.spec.kwargs)
    margins = 1.96 * np.sqrt([np.mean(variances), np.var(logs, ddof=1)]) / np.sqrt(len(logs))
    print(f"Geometric mean {np.exp(np.mean(logs)):.3f}", end=" ")
    print("± {:.3f} on these problems, ± {:.3f} on others like them".format(*margins))


def specialists():
    """Set PPO's four sets of weights beside the generalist, on the suite."""
    warnings.filterwarnings("ignore", ".*outside its training range")
    own = {name: Pretrained("ppo", weights=name) for name in Pretrained("ppo").recipe}
    card = benchmark({"generalist": GENERALIST} | own, **OPTIONS)
    for problem in (each.name for each in suite()):
        ratios = {name: card[name].ratios.get(problem) for name in card}
        print(problem, {name: shown(ratio) for name, ratio in ratios.items() if ratio})


def shown(ratio):
    return "{:.3f} ({:.3f} to {:.3f})".format(*ratio)


if __name__ == "__main__":
    PARTS = {each.__name__: each for each in (scorecard, seeds, fixed, specialists)}
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
