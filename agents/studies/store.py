"""Reads and writes the rows of a study's store, which is one SQLite file.

The table `about` holds JSON texts by key. `blocks` has a row for each block of runs, and `arrays`
holds that block's records, curve sums and use of the prior by name. Arrays are little-endian
doubles. Each row ends in a checksum.

SQLite's transactions make each write all or nothing, through a kill or a full disk.
"""

import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from agents.results.records import KINDS, Block, Records
from bandit_gym.core.arrays import Floats

VERSION = 4
FILE = "results.sqlite"
APPLICATION = 0x42474D53  # marks the file as ours
SCHEMA = [
    "CREATE TABLE about (key TEXT, value TEXT, checksum INTEGER, PRIMARY KEY (key))",
    "CREATE TABLE blocks (job TEXT, first INTEGER, runs INTEGER, regrets BLOB, pulls BLOB, "
    "instances TEXT, versions TEXT, checksum INTEGER, PRIMARY KEY (job, first, runs))",
    "CREATE TABLE arrays (job TEXT, first INTEGER, runs INTEGER, name TEXT, content BLOB, "
    "checksum INTEGER, PRIMARY KEY (job, first, runs, name))",
]
COLUMN_TYPES = {
    "about": (str, str, int),
    "blocks": (str, int, int, bytes, bytes, str, str, int),
    "arrays": (str, int, int, str, bytes, int),
}
_BLOCK = "job = ? AND first = ? AND runs = ?"
_USED_PRIOR = "used_prior"
_UNSAVED_SECONDS = 0.25  # the most finished work that a kill can cost

Row = tuple[Any, ...]


class PlayedBlock(NamedTuple):
    """A block to save, with a digest of its instances and the library versions that played it."""

    key: str
    runs: range
    block: Block
    instances: str
    versions: dict[str, str]
    seconds: float


class LostBlockError(ValueError):
    """The store lacks a block that was asked for."""


class Store:
    """Reads and writes an open store. Each job's blocks are under its key.

    Attributes:
        version: The format of the folder's file. An earlier one is read through a converted copy.
        damaged: Whether this is a copy of only those rows of the folder's file that are whole.
    """

    def __init__(
        self, database: sqlite3.Connection, version: int = VERSION, damaged: bool = False
    ) -> None:
        self.database = database
        self.version = version
        self.damaged = damaged
        self._unsaved_seconds = 0.0

    def get(self, key: str) -> Any:
        """Return the JSON value under `key`, or `None`."""
        rows = self._select("value FROM about WHERE key = ?", key)
        return json.loads(rows[0][0]) if rows else None

    def set(self, **values: object) -> None:
        """Save JSON values by key: all of them, or none."""
        with self.database:
            for key, value in values.items():
                self.insert("about", (key, json.dumps(value, default=repr)))

    def blocks(self, key: str) -> dict[range, str]:
        """Return a job's stored blocks in order, each with the digest of its instances."""
        rows = self._select("first, runs, instances FROM blocks WHERE job = ? ORDER BY 1, 2", key)
        return {range(first, first + runs): instances for first, runs, instances in rows}

    def missing(self, key: str, blocks: Sequence[range], record: Sequence[str]) -> list[range]:
        """Return the blocks that must be played to have the results of all of `blocks`."""
        stored = frozenset(self.blocks(key))
        for name in (*record, _USED_PRIOR):
            stored &= self.blocks_with(key, name)
        totals, sums = self.blocks_with(key, "totals"), self.blocks_with(key, "sums")
        summed = max((runs.stop for runs in blocks if runs in totals), default=0)
        return [
            runs
            for runs in blocks
            if runs not in stored or (runs.stop > summed and runs not in sums)
        ]

    def add(self, played: PlayedBlock) -> None:
        """Save a block. Blocks that were quick to play share a transaction."""
        place, block = _place(played.key, played.runs), played.block
        arrays = {"sums": block.sums, _USED_PRIOR: bool(block.used_prior), **block.records}
        for name, values in arrays.items():
            self.insert("arrays", (*place, name, _blob(values)))
        pulls = b"" if block.pulls is None else _blob(block.pulls)
        versions = json.dumps(played.versions)
        self.insert("blocks", (*place, _blob(block.regrets), pulls, played.instances, versions))
        self._unsaved_seconds += played.seconds
        if self._unsaved_seconds > _UNSAVED_SECONDS:
            self.database.commit()
            self._unsaved_seconds = 0.0

    def compact(self, key: str, jobs: Sequence[Sequence[range]]) -> None:
        """Replace the curve sums of finished jobs' blocks by a few running totals.

        Sums take 5 kB, even for a single run. Totals are added in order, so a job that goes on from
        one rounds as a fresh job does. They are kept for every large block, every tenth small one
        and the last two, so another number of runs costs ten blocks at most.
        """
        new = self.blocks_with(key, "sums")
        for blocks in jobs if new else ():
            kept = self.blocks_with(key, "totals")
            total: Floats | None = np.zeros(())
            for number, runs in enumerate(blocks, 1):
                if total is None or runs not in new:
                    total = self.array(key, runs, "totals") if runs in kept else None
                    continue
                total = total + self.array(key, runs, "sums")
                if len(runs) >= 100 or number % 10 == 0 or number >= len(blocks) - 1:
                    self.insert("arrays", (*_place(key, runs), "totals", _blob(total)))
        places = (_place(key, runs) for runs in new & set().union(*jobs))
        self.database.executemany(f"DELETE FROM arrays WHERE {_BLOCK} AND name = 'sums'", places)

    def block(self, key: str, runs: range, shapes: Mapping[str, tuple[int, ...]]) -> Block:
        """Return a block without its curve sums. `shapes` has each record's shape for one run."""
        rows = self._select(f"regrets, pulls FROM blocks WHERE {_BLOCK}", *_place(key, runs))
        if not rows:
            raise LostBlockError(f"{FILE} lacks a block of results")
        regrets, pulls = (np.frombuffer(blob, "<f8") for blob in rows[0])
        records = Records()
        for name, shape in shapes.items():
            values = self.array(key, runs, name).reshape(len(runs), *shape)
            records[name] = values.astype(KINDS[name][1])
        return Block(regrets, np.zeros(()), records, pulls.astype(np.int64) if len(pulls) else None)

    def used_prior(self, key: str, blocks: Iterable[range]) -> bool:
        """Return whether the agent read a prior in any of these blocks."""
        flags = [self.array(key, runs, _USED_PRIOR) for runs in blocks]
        return bool(np.any(flags))

    def versions(self, key: str, blocks: Iterable[range]) -> list[dict[str, str]]:
        """Return each set of library versions that played some of these blocks."""
        wanted = {(runs.start, len(runs)) for runs in blocks}
        rows = self._select("first, runs, versions FROM blocks WHERE job = ? ORDER BY rowid", key)
        texts = dict.fromkeys(row[2] for row in rows if row[:2] in wanted)
        # Format 1 kept one list for the whole store.
        found = ([own] if (own := json.loads(text)) else self.get("versions") for text in texts)
        return [versions for listed in found for versions in listed or ()]

    def insert(self, table: str, row: Row) -> None:
        """Write a row, followed by its checksum."""
        statement = f"INSERT OR REPLACE INTO {table} VALUES ({'?, ' * len(row)}?)"
        self.database.execute(statement, (*row, checksum(row)))

    def array(self, key: str, runs: range, name: str) -> Floats:
        """Return a block's flat array. Its "totals" are the curve sums of all runs to its end."""
        query = f"content FROM arrays WHERE {_BLOCK} AND name = ?"
        if not (rows := self._select(query, *_place(key, runs), name)):
            raise LostBlockError(f"{FILE} lacks the {name} of a block")
        return np.frombuffer(rows[0][0], "<f8")

    def blocks_with(self, key: str, name: str) -> frozenset[range]:
        """Return those of a job's blocks that have an array of this name."""
        rows = self._select("first, runs FROM arrays WHERE job = ? AND name = ?", key, name)
        return frozenset(range(first, first + runs) for first, runs in rows)

    def _select(self, query: str, *values: object) -> list[Row]:
        return self.database.execute(f"SELECT {query}", values).fetchall()


def _place(key: str, runs: range) -> Row:
    return key, runs.start, len(runs)


def _blob(values: Any) -> bytes:
    return np.asarray(values, "<f8").tobytes()


def checksum(values: Row) -> int:
    """Return the CRC-32 of the values in turn: a blob as it is, and any other as UTF-8 text."""
    total = 0
    for value in values:
        total = zlib.crc32(value if isinstance(value, bytes) else str(value).encode(), total)
    return total


def create_tables(database: sqlite3.Connection) -> None:
    """Make an empty database into an empty store."""
    marks = f"PRAGMA application_id = {APPLICATION}; PRAGMA user_version = {VERSION}"
    database.executescript(f"BEGIN; {'; '.join(SCHEMA)}; {marks}; COMMIT")


def manifest_jobs(manifest: Mapping[str, Any]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each job that a manifest describes, after its number of runs."""
    points = manifest["points"]
    for point in points:
        yield from ((point["runs"], job) for jobs in point["agents"].values() for job in jobs)
    for sweep in manifest["sweeps"]:
        fresh = sweep.get("fresh", {}).values()
        yield from ((points[sweep["points"][0]]["runs"], job) for jobs in fresh for job in jobs)
