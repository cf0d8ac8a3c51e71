"""`evaluate` and `compare`."""

from collections.abc import Mapping, Sequence
from typing import Any

from agents.engine.environment import Env, describe, plain_setting, resolve
from agents.engine.job import Job, check_together
from agents.engine.runner import run_jobs
from agents.policies.index_policy import IndexPolicy
from agents.results.comparison import Comparison
from agents.results.records import record_names
from agents.results.result import Result, over_seeds
from agents.rl.trained import TrainedAgent
from bandit_gym.core import checks as check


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
        agent: A built-in agent, an `IndexPolicy`, an `Agent`, a `ManyAgent` or a Stable-Baselines3
            model. A list holds several training seeds of one algorithm.
        env: An environment or its id. Neither it nor the agent is changed.
        runs: More runs leave the earlier ones as they were.
        seed: With the problem, it fixes every run's instance, whoever plays.
        workers: Parallel workers, or -1 for all cores. They never change the result.
        compiled: `False` makes an `IndexPolicy` step the environment, with the same result.
        progress: Whether to show a progress bar on a terminal.
        record: What to keep of each run, in `result.records`: any of `means`, `pulls`, `reward`,
            `switches`, `simple_regret`, `actions` and `rewards`. It changes no regret.
    """
    entry = jobs_for(agent, resolve(env), runs=runs, seed=seed, compiled=compiled, record=record)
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
) -> Comparison:
    """Evaluate each agent on the same instances. `agents` is a dict by name, or a list.

    The other arguments are those of `evaluate`.
    """
    players, made, record = named(agents), resolve(env), record_names(record)
    entries = [
        jobs_for(agent, made, runs=runs, seed=seed, compiled=compiled, record=record)
        for agent in players.values()
    ]
    results = run_entries(entries, workers, progress)
    return Comparison(
        dict(zip(players, results, strict=True)), describe(made), seed, plain_setting(made)
    )


def named(agents: Any) -> dict[str, Any]:
    allowed = "a dict of agents by name, or a list of agents, and not empty"
    if not isinstance(agents, Mapping | list | tuple):
        raise TypeError(check.wrong("agents", agents, allowed))
    if not agents:
        raise ValueError(check.wrong("agents", agents, allowed))
    if isinstance(agents, Mapping):
        for name in agents:
            if not isinstance(name, str):
                raise TypeError(check.wrong("an agent's name", name, "a string"))
        return dict(agents)
    names = [
        repr(each) if isinstance(each, IndexPolicy | TrainedAgent) else type(each).__name__
        for each in agents
    ]
    if len(set(names)) < len(names):
        raise ValueError(f"agents must have distinct names, not {names}; give a dict")
    return dict(zip(names, agents, strict=True))


def jobs_for(agent: Any, env: Env, **options: Any) -> list[Job]:
    """Return one job for the agent, or one for each of its training seeds."""
    seeds = agent if isinstance(agent, list | tuple) else [agent]
    if not seeds:
        raise ValueError("a list of training seeds must hold at least one agent")
    return [Job(each, env, **options) for each in seeds]


def run_entries(entries: Sequence[Sequence[Job]], workers: int, progress: bool) -> list[Result]:
    jobs = [job for entry in entries for job in entry]
    check_together(jobs)
    results = iter(run_jobs(jobs, workers, progress))
    return [over_seeds([next(results) for _ in entry]) for entry in entries]
