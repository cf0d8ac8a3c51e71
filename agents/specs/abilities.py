"""What kind of play an agent's class offers."""

from typing import Any

from agents.policies.base import STEPPING, STEPPING_MANY, lacks
from agents.policies.split_policy import SplitPolicy


def stepping_methods(kind: type[Any]) -> int:
    """Return how many of an agent's three methods it has, for one run or for many."""
    return max(len(names) - len(lacks(kind, names)) for names in (STEPPING, STEPPING_MANY))


def only_splits(kind: type[Any]) -> bool:
    """Whether it divides batches, and has no way to play one whole."""
    splits = hasattr(kind, "allocate") or hasattr(kind, "allocate_many")
    acts = hasattr(kind, "act") or hasattr(kind, "act_many")
    return issubclass(kind, SplitPolicy) or (splits and not acts)
