"""The speed of the policies that work from posteriors."""

import time

from agents import IDS, UCB1, PosteriorUCB, evaluate
from benchmarks.engine import evaluating
from benchmarks.timing import Row, rate_ratio

IDS_RUNS = 500


def rows():
    ours, plain = evaluating(PosteriorUCB(), 10), evaluating(UCB1(), 10)
    yield rate_ratio("PosteriorUCB over UCB1, 10 arms", ours, plain, at_least=0.15)
    evaluate(IDS(), "GaussianBandit-v0", runs=1)  # compiles
    start = time.process_time()
    evaluate(IDS(), "GaussianBandit-v0", runs=IDS_RUNS)
    seconds = (time.process_time() - start) * 10_000 / IDS_RUNS
    measure = "CPU seconds for 10,000 runs of IDS on the testbed"
    yield Row(measure, seconds, at_most=120, detail=f"from {IDS_RUNS} runs")
