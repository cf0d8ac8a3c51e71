"""The choices whose rewards have not come, where `act` is called again before `update`."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from agents.policies.arm_state import ArmState
from bandit_gym.core import checks as check


@dataclass(eq=False)
class _Choice:
    arm: ArmState
    indices: list[float] | None = None  # kept only once the policy learns from another reward


class Waiting(deque[_Choice]):
    """A reward answers the oldest choice of its arm."""

    def add(self, chosen: Any, arms: Sequence[ArmState]) -> None:
        arm = arms[check.arm_index(chosen, len(arms))]
        arm.awaited += 1
        self.append(_Choice(arm))

    @contextmanager
    def answered(self, arm: ArmState, arms: Sequence[ArmState]) -> Iterator[None]:
        """While the policy learns, show each arm's index as it was at that choice."""
        latest = [each.index for each in arms]
        for choice in reversed(self):
            if choice.indices is not None:
                break
            choice.indices = latest
        own = next((choice for choice in self if choice.arm is arm), None)
        if own is not None:
            self.remove(own)
            arm.awaited -= 1
            for each, index in zip(arms, own.indices or latest, strict=True):
                each.index_then = index
        try:
            yield
        finally:
            for each in arms:
                each.index_then = -1.0
