"""Notices when a built-in agent plays for a student's: as its base class, or from inside it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from agents.policies.base import BUILT_IN


@contextmanager
def noting_built_ins(names: list[str]) -> Iterator[None]:
    """Add the name of each one whose methods run meanwhile. That is slow, so keep it short."""
    kinds = set(BUILT_IN.values())

    def note(frame: FrameType, event: str, _: Any) -> None:
        if event == "call" and frame.f_code.co_argcount:
            owner = frame.f_locals.get(frame.f_code.co_varnames[0])
            for kind in kinds.intersection(type(owner).__mro__):
                if kind.__name__ not in names:
                    names.append(kind.__name__)

    sys.setprofile(note)
    try:
        yield
    finally:
        sys.setprofile(None)
