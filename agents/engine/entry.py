"""One agent of a comparison, on one environment: a job, or one for each training seed."""

from collections.abc import Mapping, Sequence
from typing import Any

from agents.engine.environment import Env
from agents.engine.job import Job, check_together
from agents.engine.runner import check_workers, run_jobs
from agents.engine.tuning.search import Search
from agents.engine.tuning.tuned import Tuned
from agents.policies.index_policy import IndexPolicy
from agents.results.result import Result, over_seeds
from agents.rl.online import Online
from agents.rl.trained import TrainedAgent
from bandit_gym.core import checks as check


class Entry:
    """Making one checks it, and does no work. `options` are those of a `Job`."""

    def __init__(self, agent: Any, env: Env, **options: Any) -> None:
        self.agent, self.env, self.options = agent, env, options
        self.jobs: list[Job] = []
        if isinstance(agent, Tuned):
            Job(Search(agent, env, options["seed"]).candidates[0].build(), env, **options)
            return
        seeds = agent if isinstance(agent, list | tuple) else [agent]
        if not seeds:
            raise ValueError("a list of training seeds must hold at least one agent")
        if any(isinstance(each, Tuned) for each in seeds):
            raise TypeError("a list holds training seeds; give a Tuned agent by itself")
        self.jobs = [Job(each, env, **options) for each in seeds]

    def tune(self, workers: int, progress: bool) -> list[Job]:
        """Let a `Tuned` choose, and return the job that this makes."""
        if not isinstance(self.agent, Tuned):
            return []
        self.agent = Search(self.agent, self.env, self.options["seed"]).run(workers, progress)
        self.jobs = [Job(self.agent, self.env, **self.options)]
        return self.jobs


def run_entries(entries: Sequence[Entry], workers: int, progress: bool) -> list[Result]:
    """Give the warnings, tune, and play."""
    check_workers(workers)
    check.flag("progress", progress)
    said = check_together(job for entry in entries for job in entry.jobs)
    check_together((job for entry in entries for job in entry.tune(workers, progress)), said)
    return play_entries(entries, workers, progress)


def play_entries(entries: Sequence[Entry], workers: int, progress: bool) -> list[Result]:
    results = iter(run_jobs([job for entry in entries for job in entry.jobs], workers, progress))
    return [over_seeds([next(results) for _ in entry.jobs]) for entry in entries]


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
    names = [_name_of(each) for each in agents]
    if len(set(names)) < len(names):
        raise ValueError(f"agents must have distinct names, not {names}; give a dict")
    return dict(zip(names, agents, strict=True))


def _name_of(agent: Any) -> str:
    if isinstance(agent, IndexPolicy | TrainedAgent | Online | Tuned):
        return repr(agent)
    return (agent if isinstance(agent, type) else type(agent)).__name__
