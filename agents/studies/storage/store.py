"""Reads and writes the rows of an open store."""

import json
import math
import sqlite3
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from agents.results.records import KINDS, REWARD, SUMS, Block, Records, shape_per_run
from agents.studies.storage import tables
from bandit_gym import Problem
from bandit_gym.core.arrays import Floats

_FLUSH_SECONDS = 0.25


class Played(NamedTuple):
    """A block, its place, and the library versions that played it."""

    job: str
    number: int
    block: Block
    player: dict[str, str]


class LostBlockError(ValueError):
    pass


class Store:
    """`damaged` says that it holds only what was whole in the folder's file."""

    def __init__(self, folder: Path, database: sqlite3.Connection, damaged: bool = False) -> None:
        self.folder, self.database, self.damaged = folder, database, damaged

    @property
    def is_empty(self) -> bool:
        return not any(self._first(f"SELECT 1 FROM {table}") for table in tables.KINDS)

    def get(self, key: str) -> Any:
        row = self._first("SELECT value FROM about WHERE key = ?", key)
        return None if row is None else json.loads(row[0])

    def set(self, **values: Any) -> None:
        rows = [(key, json.dumps(value, default=repr)) for key, value in values.items()]
        with self.database:
            tables.insert(self.database, "about", rows)

    def missing(
        self, job: str, wanted: Iterable[tuple[int, int]], record: Sequence[str]
    ) -> list[tuple[int, int]]:
        held = set(self.database.execute("SELECT number, runs FROM blocks WHERE job = ?", [job]))
        query = "SELECT number, runs FROM records WHERE job = ? AND name = ?"
        for name in record:
            held &= set(self.database.execute(query, [job, name]))
        return [block for block in wanted if block not in held]

    def first_block(self, job: str) -> tuple[int, int] | None:
        """Return the number and the runs of the job's earliest block, if it has any."""
        query = "SELECT number, runs FROM blocks WHERE job = ? ORDER BY number, runs DESC"
        found: tuple[int, int] | None = self._first(query, job)
        return found

    def players(self, job: str, wanted: Iterable[tuple[int, int]]) -> list[dict[str, str]]:
        """Return each set of library versions that played these blocks."""
        rows = self.database.execute("SELECT number, runs, player FROM blocks WHERE job = ?", [job])
        places, found = set(wanted), list[dict[str, str]]()
        for text in dict.fromkeys(row[2] for row in rows if row[:2] in places):
            # The formats before 3 kept one list for the whole store.
            found += [player] if (player := json.loads(text)) else self.get("versions") or []
        return found

    def block(
        self, job: str, number: int, runs: int, points: int, record: Sequence[str], problem: Problem
    ) -> Block:
        place, where = [job, number, runs], "WHERE job = ? AND number = ? AND runs = ?"
        regrets, sums = self._doubles(f"SELECT regrets, sums FROM blocks {where}", place)
        if len(regrets) != runs or len(sums) not in (REWARD * points, SUMS * points):
            raise self._lost()
        sums = np.append(sums, np.full(SUMS * points - len(sums), np.nan)).reshape(SUMS, points)
        records = Records()
        for name in record:
            query = f"SELECT content FROM records {where} AND name = ?"
            (values,) = self._doubles(query, [*place, name])
            if len(values) != math.prod(shape := (runs, *shape_per_run(name, problem))):
                raise self._lost()
            records[name] = values.reshape(shape).astype(KINDS[name][1])
        return Block(regrets, sums, records)

    def add(self, finished: Iterable[Played]) -> None:
        """Save blocks as they come, a few times a second, and also if their source fails."""
        blocks: list[tuple[Any, ...]] = []
        records: list[tuple[Any, ...]] = []
        flushed = -_FLUSH_SECONDS

        def flush() -> None:
            with self.database:
                tables.insert(self.database, "blocks", blocks)
                tables.insert(self.database, "records", records)
            blocks.clear()
            records.clear()

        try:
            for job, number, block, player in finished:
                place = job, number, len(block.regrets)
                records += [(*place, name, _blob(rows)) for name, rows in block.records.items()]
                blocks.append((*place, _blob(block.regrets), _blob(block.sums), json.dumps(player)))
                if time.monotonic() - flushed > _FLUSH_SECONDS:
                    flush()
                    flushed = time.monotonic()
        finally:
            flush()

    def _first(self, query: str, *values: Any) -> Any:
        rows = self.database.execute(f"{query} LIMIT 1", values).fetchall()
        return rows[0] if rows else None

    def _doubles(self, query: str, place: Sequence[Any]) -> list[Floats]:
        if (row := self._first(query, *place)) is None:
            raise self._lost()
        return [np.frombuffer(blob, "<f8") for blob in row]

    def _lost(self) -> LostBlockError:
        return LostBlockError(
            f"{self.folder / tables.FILE} is damaged: it lacks a block of results"
        )


def _blob(values: Any) -> bytes:
    return np.asarray(values, "<f8").tobytes()
