"""Che and Namkoong: simple regret on ten Bernoulli arms from Beta(100, 100)."""

import math

from agents.engine.api import compare
from agents.engine.environment import make
from agents.policies.equal_split import EqualSplit
from agents.policies.rho import RHO
from agents.policies.split_thompson import SplitThompson
from agents.reproduce.common import Effort, Reproduction
from agents.results import plots
from agents.results.result import recorded_mean
from agents.results.table import Table

PROBLEM = {"n_arms": 10, "prior": {"alpha": 100, "beta": 100}, "horizon": 1000, "batches": 10}
PUBLISHED = {"equal split": 0.02315, "split Thompson": 0.01835, "RHO": 0.01663}
_STDERR = 0.0002  # our estimate for each of those


def reproduce(effort: Effort) -> Reproduction:
    agents = dict(zip(PUBLISHED, [EqualSplit(), SplitThompson(), RHO()], strict=True))
    env = make("BernoulliBandit-v0", split=True, **PROBLEM)
    comparison = compare(agents, env, record=["simple_regret"], **effort.options(50_000))
    ours = {name: recorded_mean(result, "simple_regret") for name, result in comparison.items()}
    rows = []
    for name, value in PUBLISHED.items():
        apart = abs(ours[name].mean - value) / math.hypot(ours[name].stderr, _STDERR)
        regret = comparison[name].estimate
        rows.append([name, format(ours[name]), str(value), f"{apart:.1f}", format(regret)])
    figure, (axes,) = plots.new_figure()
    means = [each.mean for each in ours.values()]
    errors = [each.interval[1] - each.mean for each in ours.values()]
    axes.bar(list(ours), means, 0.55, yerr=errors, color=plots.colour(5), label="ours")
    axes.plot(list(PUBLISHED.values()), "D", color=plots.colour(1), label="published")
    axes.set(title="Ten Bernoulli arms, 10 batches of 100", ylabel="simple regret")
    axes.legend(frameon=False)
    notes = [
        "± is a 95% interval. The published values are from the first author's results file.",
        "Its batch size is inferred, and its Thompson draws an arm for each pull.",
    ]
    header = ["policy", "simple regret", "published", "s.e. apart", "regret"]
    title = "Ten Bernoulli arms from Beta(100, 100), in 10 batches of 100"
    return Reproduction([Table(title, header, rows, notes)], figure)
