"""`python -m benchmarks.generalist [PART ...]` sets the generalist against other agents."""

import itertools
import sys
import warnings

import gymnasium as gym
import numpy as np
from joblib import Parallel, delayed

from agents import PosteriorUCB, Pretrained, compare, evaluate
from benchmarks.drawn_problems import drawn_problem
from benchmarks.rl_results import SEED

OPTIONS = {"seed": SEED, "workers": -1}
GENERALIST = Pretrained("generalist")
HOMES = {
    "bernoulli": ("BernoulliBandit-v0", 100),
    "gaussian": ("GaussianBandit-v0", 1000),
    "light-tailed": ("LightTailedBandit-v0", 1000),
}
PROBLEMS = 200
PROBLEMS_SEED = 2027  # no choice of the features, the mixture or the settings saw its problems
WORK = 6 * 10**6  # for each agent on each problem: about its steps, and its choices times the arms
REPLAYED = 8  # the problems with the highest ratios


def drawn():
    """The generalist over posterior UCB. The targets are 1.00 overall, and 1.3 at worst."""
    beside_posterior_ucb(range(PROBLEMS), WORK, REPLAYED)


def search():
    """The same on five times as many other problems, with fewer runs, to find rarer failures."""
    beside_posterior_ucb(range(PROBLEMS, 6 * PROBLEMS), WORK / 6, 3 * REPLAYED)


def beside_posterior_ucb(numbers, work, replayed):
    pair = [GENERALIST, PosteriorUCB()]
    found = Parallel(-1)(delayed(ratios)(pair, number, work) for number in numbers)
    logs = np.log([ratio for ((ratio, _),) in found])
    for name, part in {"all": logs, "told a prior": logs[::2], "no prior": logs[1::2]}.items():
        middle = "{:.2f} to {:.2f}".format(*np.exp(np.quantile(part, [0.1, 0.9])))
        print(f"{name}: {geometric_mean(part)}; the middle 80% from {middle}")
    # The worst of many noisy ratios is too high, so those problems get new and more runs.
    worst = np.argsort(-logs)[:replayed].tolist()
    again = Parallel(-1)(delayed(ratios)(pair, numbers[at], 8 * work, numbers.stop) for at in worst)
    for at, (second,) in zip(worst, again, strict=True):
        print("{:.2f} ± {:.0%}, and on new runs {:.2f} ± {:.0%}:".format(*found[at][0], *second))
        spec = problem_of(numbers[at]).spec
        print(" ", spec.id, spec.kwargs, flush=True)


def constant():
    """Posterior UCB with other values of c, over its default."""
    agents = [*(PosteriorUCB(c=c) for c in (1, 1.4, 2.2, 3)), PosteriorUCB()]
    found = Parallel(-1)(delayed(ratios)(agents, number, 10**7 / 3) for number in range(PROBLEMS))
    for agent, own in zip(agents, np.array(found)[..., 0].T, strict=False):
        print(agent, geometric_mean(np.log(own)))


def problem_of(number):
    return drawn_problem(np.random.default_rng([PROBLEMS_SEED, number]), with_prior=number % 2 == 0)


def ratios(agents, number, work=WORK, seed=0):
    """Return each agent's regret over the last one's, on a problem that has a seed of its own."""
    env = problem_of(number)
    steps, n_arms = len(env.unwrapped.problem.batch_sizes), env.unwrapped.problem.n_arms
    runs = work / max(2000, 2 * steps + 3 * n_arms * min(steps, 60 + 20 * n_arms))
    options = {"runs": max(100, round(runs)), "seed": SEED + seed + number}
    *ours, theirs = (evaluate(each, env, **options) for each in agents)
    return [over(each, theirs) for each in ours]


def geometric_mean(logs):
    """Return it in words, with a 95% interval for other problems like these."""
    margin = 1.96 * logs.std(ddof=1) / len(logs) ** 0.5
    return "{:.3f} ({:.3f} to {:.3f})".format(*np.exp(logs.mean() + np.array([0, -margin, margin])))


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


if __name__ == "__main__":
    PARTS = {each.__name__: each for each in (drawn, search, constant, specialists)}
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
