"""What a stream for each arm gains: the variance of a paired difference, beside release 0.2.0's."""

import statistics

from benchmarks.cases import PAIRING_PROBLEMS
from benchmarks.release import both_releases
from benchmarks.timing import Row


def rows():
    with both_releases() as (today, release):
        ratios = {
            name: today("paired_variance", name) / release("paired_variance", name)
            for name in PAIRING_PROBLEMS
        }
    yield Row(
        "variance of tuned UCB1 less tuned MOSS, over 0.2.0's",
        statistics.geometric_mean(ratios.values()),
        at_most=0.55,
        detail=", ".join(f"{name} {ratio:.2f}" for name, ratio in ratios.items()),
    )
