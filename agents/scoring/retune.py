"""Tunes UCB on a new version of the suite. Run it as `python -m agents.scoring.retune`."""

import json
from pathlib import Path

from agents.engine.tuning.search import Search
from agents.engine.tuning.tuned import Tuned
from agents.files.writing import atomic
from agents.policies.base import built_in_name
from agents.scoring.suite import CONSTANTS, VERSION, suite

RUNS = 128_000
SEED = 0


def retune(target: Path = CONSTANTS, runs: int = RUNS) -> None:
    """Write tuned UCB's constants to a new file. Scores depend on them, so none is replaced."""
    if target.exists():
        raise FileExistsError(f"{target} is frozen; raise the suite's VERSION to tune anew")
    chosen = {}
    for problem in suite():
        search = Search(Tuned(runs=runs), problem.make(), SEED)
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
