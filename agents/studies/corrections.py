"""The corrections that changed seeded results. Each one's name joins the keys of its cells.

The golden tests fail if results change where none applies, or stay the same where one does. Add new
ones at the end, and never rename or remove one.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from agents.engine.job import Chosen
from agents.policies.discounted_ucb import DiscountedUCB
from agents.policies.sliding_window_ucb import SlidingWindowUCB
from agents.rl.loading import GENERALIST, Pretrained
from bandit_gym.problems.setting import Setting


class Correction(NamedTuple):
    name: str
    reason: str
    applies: Callable[[Any, Setting], bool]


def _forgets_by_default(agent: Any, setting: Setting) -> bool:
    by_default = (isinstance(agent, DiscountedUCB) and agent.discount is None) or (
        isinstance(agent, SlidingWindowUCB) and agent.window is None
    )
    return by_default and len(setting.sizes) < setting.problem.horizon


def _is_away_from_home(agent: Any, setting: Setting) -> bool:
    is_ppo = isinstance(agent, Pretrained) and agent.algo == "ppo"
    return is_ppo and agent.weights_for(setting.problem) == GENERALIST


CORRECTIONS = [
    Correction(
        "ppo away from home",
        "ppo now plays the generalist on problems that its own weights were not trained on",
        _is_away_from_home,
    ),
    Correction(
        "memory in steps", "its default memory now allows for the batch size", _forgets_by_default
    ),
]


def corrections_of(agent: Any, setting: Setting) -> list[str]:
    agent = agent.agent if isinstance(agent, Chosen) else agent
    return [each.name for each in CORRECTIONS if each.applies(agent, setting)]
