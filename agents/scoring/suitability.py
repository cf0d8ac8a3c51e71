"""Which built-in agents can play a problem."""

from typing import Any

from agents.policies.base import BUILT_IN, UnsuitableError
from agents.rl.trained import TrainedAgent, departures
from bandit_gym import Problem


def suits(agent: Any, problem: Problem) -> bool:
    """Whether a built-in agent plays the problem; for shipped weights, within their training."""
    if isinstance(agent, TrainedAgent):
        return not departures(agent._brain_for(problem), problem)
    try:
        agent._check(problem)
    except UnsuitableError:
        return False
    return True


def suitable(problem: Problem) -> dict[str, Any]:
    """Return each built-in agent that suits the problem with its default arguments, by name."""
    agents = {name: kind() for name, kind in sorted(BUILT_IN.items())}
    return {name: agent for name, agent in agents.items() if suits(agent, problem)}
