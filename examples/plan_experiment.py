"""Plan an experiment on your own rewards: what do 2, 4 or 8 batches cost, and what do they find?"""

from pathlib import Path

import gymnasium as gym

from agents import EqualSplit, SplitThompson, compare

DATA = Path(__file__).parent / "data" / "simulated-pulls.csv"  # yours: a row for each pull
VISITS = 240
RUNS = 200  # thousands repay the seconds that compiling takes

print(f"{VISITS:,} visits. Their regret is the money lost against always showing the best arm.")
print(f"{'batches':<9}{'split':<10}{'regret':<12}finds the best arm")
agents = {"equal": EqualSplit(), "thompson": SplitThompson()}
for batches in (2, 4, 8):
    env = gym.make("EmpiricalBandit-v0", data=DATA, horizon=VISITS, batches=batches, split=True)
    results = compare(agents, env, runs=RUNS, record="simple_regret", compiled=RUNS > 1000)
    for name, result in results.items():
        regret = f"{result.mean:,.0f} ± {result.interval[1] - result.mean:.0f}"
        found = (result.records["simple_regret"] == 0).mean()
        margin = 1.96 * (found * (1 - found) / RUNS) ** 0.5
        print(f"{batches:<9}{name:<10}{regret:<12}{found:.0%} ± {margin:.0%}")
