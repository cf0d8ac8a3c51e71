"""Tunes UCB on a new version of the suite. Run it as `python -m agents.scoring.retune`."""

import json
from pathlib import Path

from agents.engine.tuning.search import Search
from agents.engine.tuning.tuned import Tuned
from agents.files.writing import atomic
from agents.policies.ada_ucb import AdaUCB
from agents.policies.base import built_in_name
from agents.policies.batch_ucb import BatchUCB
from agents.policies.moss import MOSS
from agents.policies.ucb1 import UCB1
from agents.policies.ucb1_lt import UCB1LT
from agents.scoring.suite import CONSTANTS, VERSION, suite

RUNS = 128_000
SEED = 0
KINDS = (UCB1, BatchUCB, UCB1LT, MOSS, AdaUCB)  # suite 1's, of which none reads a prior


def retune(target: Path = CONSTANTS, runs: int = RUNS) -> None:
    """Write tuned UCB's constants to a new file. Scores depend on them, so none is replaced."""
    if target.exists():
        raise FileExistsError(f"{target} is frozen; raise the suite's VERSION to tune anew")
    chosen = {}
    for problem in suite(1).values():
        search = Search(Tuned(runs=runs), problem.make(), SEED, kinds=KINDS)
        print(f"{problem.name}: {search.run(-1, True).preparation}", flush=True)
        chosen[problem.name] = {
            "use": built_in_name(search.best.kind),
            "args": search.best.arguments,
        }
    content = {"suite": VERSION, "runs": runs, "seed": SEED, "problems": chosen}
    with atomic(target) as file:
        file.write(f"{json.dumps(content, indent=1)}\n".encode())


if __name__ == "__main__":
    retune()
