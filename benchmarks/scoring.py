"""The time that tuning and the scorecard take, after compiling."""

import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from agents import UCB1, Pretrained, Thompson, Tuned, benchmark, evaluate
from benchmarks.timing import Row, seconds

PLAIN = f"{Path(__file__).parents[1] / 'examples' / 'own_agent.py'}"


def scorecard(agent, *flags):
    """Return the seconds that the command takes, from its start to its picture."""
    command = [sys.executable, "-m", "agents.cli", "benchmark", "-a", agent, "--workers", "2"]
    with tempfile.TemporaryDirectory() as folder:
        picture = ["--plot", f"{folder}/card.png", "--no-keep"]
        return seconds(
            lambda: subprocess.run([*command, *picture, *flags], check=True, capture_output=True)
        )


def rows():
    evaluate(UCB1(), "GaussianBandit-v0", runs=1)
    start = time.process_time()
    evaluate(Tuned(UCB1), "GaussianBandit-v0")
    yield Row("Tuned(UCB1) on the testbed, CPU-seconds", time.process_time() - start, at_most=15)
    scorecard("thompson", "--runs", "2")  # compiles, for the best classical policies too
    for name, agent, limit, quick_limit in [
        ("Thompson", "thompson", 60, 3),
        ("PPO", "ppo", 60, 3),
        ("a plain agent", PLAIN, 300, 30),
    ]:
        yield Row(f"scorecard of {name}, seconds", scorecard(agent), at_most=limit)
        quick = statistics.median(scorecard(agent, "--quick") for _ in range(3))
        yield Row("  in quick mode", quick, at_most=quick_limit)
    for name, agent in [("Thompson", Thompson()), ("PPO", Pretrained())]:
        work = partial(benchmark, [agent], quick=True, workers=2)
        work()
        quick = statistics.median(seconds(work) for _ in range(3))
        yield Row(f"quick scorecard of {name}, without start-up or picture", quick, at_most=3)
