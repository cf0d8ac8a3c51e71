"""The result of checking one agent, as text and as JSON."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

from agents.grading.faults import REMARKS, Fault
from agents.results.table import to_json


class Findings(list[Fault]):
    """What `check` found: a list that is empty for a clean agent, and prints in plain words.

    Each finding has a `kind`, a `message`, and the `lines` of code that it arose in.

    Attributes:
        played: Which agents played, with their constants.
        points: The points that it earned on an assignment, or `None` without one.
        out_of: The points that the assignment's public problems offer, or `None`.
    """

    def __init__(
        self,
        faults: Iterable[Fault],
        heading: str,
        played: Sequence[str],
        points: float | None = None,
        out_of: float | None = None,
        problems: Sequence[dict[str, Any]] = (),
    ) -> None:
        super().__init__(faults)
        self.played = list(played)
        self.points = points
        self.out_of = out_of
        self._heading = heading
        self._problems = problems

    @property
    def ok(self) -> bool:
        """Whether no finding is a mistake. A remark is none, and nor is a missed threshold."""
        return all(each.kind in REMARKS for each in self)

    def to_json(self) -> str:
        """Return the JSON that `check --json` prints."""
        return to_json(
            {
                "ok": self.ok,
                "played": self.played,
                "findings": [each._asdict() for each in self],
                "points": self.points,
                "out_of": self.out_of,
                "problems": self._problems,
            }
        )

    def __repr__(self) -> str:
        lines = [self._heading, *(f"  Played: {each}." for each in self.played)]
        for fault in self:
            lines += ["", fault.kind.capitalize()]
            lines += [f"  {line}" for line in textwrap.wrap(fault.message, 90)]
            lines += [f"    {line}" for line in fault.lines]
        return "\n".join(lines)
