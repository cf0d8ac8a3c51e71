"""`evaluate` and `compare`."""

from collections.abc import Mapping, Sequence
from typing import Any

from agents.engine.entry import Entry, named, run_entries
from agents.engine.environment import Env, describe, plain_setting, resolve
from agents.results.comparison import Comparison
from agents.results.ranking import records_for
from agents.results.result import Result


def evaluate(
    agent: Any,
    env: Env | str,
    *,
    runs: int = 1000,
    seed: int = 0,
    workers: int = 1,
    compiled: bool = True,
    progress: bool = False,
    record: Sequence[str] = (),
) -> Result:
    """Play `runs` runs and return their regrets.

    Args:
        agent: A built-in agent, an `IndexPolicy`, an `Agent`, a `ManyAgent`, a `Tuned` or a
            Stable-Baselines3 model. A list holds several training seeds of one algorithm.
        env: An environment or its id. Neither it nor the agent is changed.
        runs: More runs leave the earlier ones as they were.
        seed: With the problem, it fixes every run's instance, whoever plays.
        workers: Parallel workers, or -1 for all cores. They never change the result.
        compiled: `False` makes an `IndexPolicy` step the environment, with the same result.
        progress: Whether to show a progress bar on a terminal.
        record: What to keep of each run, in `result.records`: any of `means`, `pulls`, `reward`,
            `switches`, `simple_regret`, `actions` and `rewards`. It changes no regret.
    """
    entry = Entry(agent, resolve(env), runs=runs, seed=seed, compiled=compiled, record=record)
    return run_entries([entry], workers, progress)[0]


def compare(
    agents: Mapping[str, Any] | Sequence[Any],
    env: Env | str,
    *,
    runs: int = 1000,
    seed: int = 0,
    workers: int = 1,
    compiled: bool = True,
    progress: bool = False,
    record: Sequence[str] = (),
    rank_by: str = "regret",
) -> Comparison:
    """Evaluate each agent on the same instances. `agents` is a dict by name, or a list.

    With `rank_by="simple_regret"` that is recorded, and the order, the differences and the plot
    follow it. The other arguments are those of `evaluate`.
    """
    players, made, record = named(agents), resolve(env), records_for(rank_by, record)
    entries = [
        Entry(agent, made, runs=runs, seed=seed, compiled=compiled, record=record)
        for agent in players.values()
    ]
    results = dict(zip(players, run_entries(entries, workers, progress), strict=True))
    return Comparison(results, describe(made), seed, plain_setting(made), rank_by)
