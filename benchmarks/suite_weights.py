"""Trains the leaderboard's networks: three seeds of PPO on each problem that leaves RL some room.

Run it as `python -m benchmarks.suite_weights`, with the names of problems or groups to train only
those. It skips the files that exist, so it can be stopped and resumed.
"""

import sys
from pathlib import Path

from agents import suite, train

WEIGHTS = Path(__file__).with_name("weights")
GROUPS = ("linked", "drift", "batches")
SEEDS = (0, 1, 2)


def main(names):
    problems = suite(2).values()
    known = [*dict.fromkeys(name for each in problems for name in (each.group, each.name))]
    if unknown := set(names) - set(known):
        sys.exit(f"there is no {min(unknown)} in suite 2; choose from {', '.join(known)}")
    WEIGHTS.mkdir(exist_ok=True)
    for seed in SEEDS:
        for problem in problems:
            path = WEIGHTS / f"{problem.name}-{seed}.npz"
            if {problem.name, problem.group} & set(names) and not path.exists():
                agent = train(problem.make(), seed=seed)
                agent.save(path)
                print(f"{path.name}: {agent.recipe['cpu_seconds']:.0f} CPU-seconds", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or GROUPS)
