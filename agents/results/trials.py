"""One candidate's runs in a tuning."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from agents.results.estimate import Estimate, estimate_of
from agents.results.tails import tail_terms
from bandit_gym.core.types import Floats


class Trial(NamedTuple):
    """`agent` is the name that was tuned, and `kind` the class: tuned UCB has five."""

    agent: str
    kind: str
    values: Mapping[str, Any]
    regrets: Floats
    chosen: bool

    @property
    def regret(self) -> Estimate:
        return estimate_of(self.regrets)

    @property
    def tail(self) -> Estimate:
        return estimate_of(tail_terms(self.regrets))

    @property
    def standing(self) -> tuple[bool, int, float]:
        """Less is better. A candidate that was dropped early has few runs, and may look lucky."""
        return not self.chosen, -len(self.regrets), float(self.regrets.mean())
