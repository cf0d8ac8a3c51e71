"""Decides which stored runs still stand, and says why the others don't.

A key can't see an edit to this package, a library or a module from elsewhere. So when any of those
has changed, a cell's first runs are played again. If they differ, it starts anew in another place.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from agents.engine.job import Job
from agents.studies import software
from agents.studies.cells import Cell
from agents.studies.identity import key_of
from agents.studies.sampling import are_same, batch_draws, runs_to_check
from agents.studies.storage.store import LostBlockError, Store

_CELL = "cell "


class Keeper:
    """Finds the place of each cell's blocks.

    The store notes a cell's places, the latest first, each with the `batch_draws` of its time.

    Attributes:
        outdated: For each key whose stored runs no longer repeat, the versions that played them.
    """

    def __init__(self, store: Store) -> None:
        self.store, self.fingerprint = store, software.fingerprint()
        self.outdated: dict[str, list[dict[str, str]]] = {}
        self._notes: dict[str, dict[str, Any]] = {}

    def place(self, cell: Cell) -> str:
        if cell.key not in self._notes:
            note = self.store.get(_CELL + cell.key) or {"places": {cell.key: None}}
            if note.get("fingerprint") != self.fingerprint:
                draws = batch_draws(cell.job.setting)
                place = self._find(cell, note["places"], draws)
                others = {key: each for key, each in note["places"].items() if key != place}
                note = {"places": {place: draws, **others}, "fingerprint": self.fingerprint}
            self._notes[cell.key] = note
        return str(next(iter(self._notes[cell.key]["places"])))

    def knows(self, cell: Cell) -> bool:
        """Whether the store has held this cell, even before a correction."""
        keys = (cell.key, key_of(*cell.parts.values()))
        return any(self.store.get(_CELL + key) or self.store.first_block(key) for key in keys)

    def save(self) -> None:
        """It must come before any block is saved in a new place."""
        self.store.set(**{_CELL + key: note for key, note in self._notes.items()})

    def _find(self, cell: Cell, places: Mapping[str, Any], draws: list[float]) -> str:
        held = {place: first for place in places if (first := self.store.first_block(place))}
        for place, first in held.items():
            draws_alike = places[place] is None or are_same(draws, places[place])
            if draws_alike and self._repeats(cell.job, place, *first):
                return place
        if not held:
            return next(iter(places))
        place, first = next(iter(held.items()))
        self.outdated[cell.key] = self.store.players(place, [first])
        return key_of(cell.key, self.fingerprint, *places)

    def _repeats(self, job: Job, place: str, number: int, runs: int) -> bool:
        block = [(number, runs)]
        record = [name for name in job.record if not self.store.missing(place, block, [name])]
        try:
            stored = self.store.block(
                place, number, runs, len(job.grid), record, job.setting.problem
            )
        except LostBlockError:  # its curves have another length
            return False
        now = job.play(number, count := runs_to_check(job, runs))
        pairs = [(now.regrets, stored.regrets[:count])]
        pairs += [(now.records[name], stored.records[name][:count]) for name in record]
        return all(are_same(*pair) for pair in pairs + [(now.sums, stored.sums)] * (count == runs))


def what_changed(players: Iterable[Mapping[str, str]]) -> str:
    """Say how today's software differs from that which played stored runs."""
    now = software.versions()
    changes = dict.fromkeys(
        f"{name} {now[name]} (was {then})"
        for player in players
        for name, then in player.items()
        if now.get(name, then) != then
    )
    return ", ".join(changes) or "the code as it is now"
