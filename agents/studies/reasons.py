"""Why a cell has runs to play, told from what the store remembers of it."""

from collections.abc import Mapping
from typing import Any

from agents.studies.cells import Cell, Point
from agents.studies.corrections import CORRECTIONS
from agents.studies.identity import key_of
from agents.studies.keeping import Keeper, what_changed

_CHANGES = {
    "agent": "the agent's code, arguments or weights have changed",
    "environment": "the environment's arguments or files have changed",
    "seed": "the seed has changed",
}


class Reasons:
    def __init__(self, keeper: Keeper) -> None:
        self.keeper, self.store = keeper, keeper.store
        points = (self.store.get("manifest") or {}).get("points", ())
        self._finished = {point["label"]: point for point in points}

    def __call__(self, point: Point, name: str, seed: int, cell: Cell) -> str:
        """`seed` counts the agent's training seeds."""
        place, job = self.keeper.place(cell), cell.job
        if cell.key in self.keeper.outdated:
            under = what_changed(self.keeper.outdated[cell.key])
            return f"its stored runs come out otherwise under {under}"
        jobs = self._finished.get(point.label, {}).get("agents", {}).get(name, [])
        before = jobs[seed] if seed < len(jobs) else None
        if before is not None and before["key"] == place:
            if self._finished[point.label]["runs"] != job.runs:
                return "the number of runs has changed"
            if set(job.record) - set(before.get("record", ())):
                return "a record was added"
            return "damage to the store took some of its runs"
        if self.store.first_block(place):
            return "it was not finished"
        if corrected := self._corrections(cell):
            return corrected
        return "new" if before is None else _changes(before.get("parts"), cell.parts)

    def _corrections(self, cell: Cell) -> str:
        reasons = {each.name: each.reason for each in CORRECTIONS}
        for count in reversed(range(len(cell.corrections))):
            if self.store.first_block(key_of(*cell.parts.values(), *cell.corrections[:count])):
                return "; ".join(reasons[name] for name in cell.corrections[count:])
        return ""


def _changes(before: Mapping[str, Any] | None, now: Mapping[str, Any]) -> str:
    """Release 0.1.0 did not store the parts of a key."""
    found = [text for part, text in _CHANGES.items() if before and before[part] != now[part]]
    return "; ".join(found) or "the agent, the environment or the seed has changed"
