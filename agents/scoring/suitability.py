"""Which built-in agents can play a problem."""

from typing import Any

from agents.policies.base import BUILT_IN, UnsuitableError
from agents.policies.index_policy import prepared
from agents.rl.online import Online
from agents.rl.trained import TrainedAgent, fitted
from agents.specs.abilities import only_splits
from bandit_gym import Problem


def suits(agent: Any, problem: Problem) -> bool:
    """Whether a built-in agent plays the problem; for `ppo`, with its own weights."""
    if only_splits(type(agent)) and not problem.split:
        return False
    try:
        if isinstance(agent, TrainedAgent):
            return fitted(agent, problem)[1] is None
        if not isinstance(agent, Online):
            prepared(agent, problem)
    except UnsuitableError:
        return False
    return True


def suitable(problem: Problem) -> dict[str, Any]:
    """Return each built-in agent that suits the problem with its default arguments, by name."""
    agents = {name: kind() for name, kind in sorted(BUILT_IN.items())}
    return {name: agent for name, agent in agents.items() if suits(agent, problem)}
