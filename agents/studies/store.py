"""The folder that holds a study: one SQLite file of blocks, and the trained agents.

SQLite's transactions make each write all or nothing, through a kill or a full disk.
"""

import json
import sqlite3
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from agents.files.output_folder import LOCK, claim
from agents.results.block import Block

VERSION = 1
FILE = "results.sqlite"
_APPLICATION = 0x42474D53  # marks the file as ours
_FLUSH_SECONDS = 0.25
_SCHEMA = f"""
BEGIN;
CREATE TABLE about (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE blocks (
    job TEXT, number INTEGER, runs INTEGER, regrets BLOB NOT NULL, sums BLOB NOT NULL,
    PRIMARY KEY (job, number, runs)
);
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {VERSION};
COMMIT;
"""


class Store:
    """`about` holds JSON texts by key. `blocks` holds little-endian doubles by job and number."""

    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self.folder, self._database = folder, database

    def get(self, key: str) -> Any:
        row = self._database.execute("SELECT value FROM about WHERE key = ?", [key]).fetchone()
        return None if row is None else json.loads(row[0])

    def set(self, **values: Any) -> None:
        rows = [(key, json.dumps(value)) for key, value in values.items()]
        with self._database:
            self._database.executemany("INSERT OR REPLACE INTO about VALUES (?, ?)", rows)

    def missing(self, job: str, wanted: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
        held = set(self._database.execute("SELECT number, runs FROM blocks WHERE job = ?", [job]))
        return [block for block in wanted if block not in held]

    def holds(self, job: str) -> bool:
        return bool(self._database.execute("SELECT 1 FROM blocks WHERE job = ?", [job]).fetchone())

    def block(self, job: str, number: int, runs: int) -> Block:
        query = "SELECT regrets, sums FROM blocks WHERE job = ? AND number = ? AND runs = ?"
        row = self._database.execute(query, [job, number, runs]).fetchone()
        if row is None or len(row[0]) != 8 * runs:
            raise ValueError(f"{self.folder / FILE} is damaged: it lacks a block of results")
        return Block(np.frombuffer(row[0], "<f8"), np.frombuffer(row[1], "<f8").reshape(3, -1))

    def add(self, finished: Iterable[tuple[str, int, Block]]) -> None:
        """Save blocks as they come, a few times a second, and also if their source fails."""
        rows: list[tuple[Any, ...]] = []
        flushed = -_FLUSH_SECONDS

        def flush() -> None:
            with self._database:
                self._database.executemany("INSERT OR IGNORE INTO blocks VALUES (?,?,?,?,?)", rows)
            rows.clear()

        try:
            for job, number, block in finished:
                blobs = (part.astype("<f8").tobytes() for part in block)
                rows.append((job, number, len(block.regrets), *blobs))
                if time.monotonic() - flushed > _FLUSH_SECONDS:
                    flush()
                    flushed = time.monotonic()
        finally:
            flush()


@contextmanager
def reading(folder: Path) -> Iterator[Store]:
    """Open the store. A folder without one gives an empty store, and is left untouched."""
    with _connected(folder) as database:
        if _is_started(folder, database):
            yield Store(folder, database)
            return
    with closing(sqlite3.connect(":memory:")) as empty:
        empty.executescript(_SCHEMA)
        yield Store(folder, empty)


@contextmanager
def writing(folder: Path) -> Iterator[Store]:
    """Open or start the store, once no other command is writing to it."""
    from filelock import FileLock, Timeout

    claim(folder, FILE)
    with reading(folder):  # refuses another program's file before the folder is touched
        folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        print(f"Waiting for another command that is using {folder}", file=sys.stderr)
        lock.acquire()
    try:
        with _connected(folder, create=True) as database:
            if not _is_started(folder, database):
                database.executescript(_SCHEMA)
            yield Store(folder, database)
    finally:
        lock.release()


@contextmanager
def _connected(folder: Path, *, create: bool = False) -> Iterator[sqlite3.Connection]:
    path = folder / FILE
    try:
        with closing(
            sqlite3.connect(path if create or path.exists() else ":memory:", 60)
        ) as database:
            yield database
    except sqlite3.OperationalError as error:
        raise OSError(
            f"cannot use {path}: {error}. Saved work is safe; check the disk's space and "
            "permissions, and run the same command again"
        ) from None
    except sqlite3.DatabaseError as error:
        raise ValueError(f"{path} is damaged or is not a store of results: {error}") from None


def _is_started(folder: Path, database: sqlite3.Connection) -> bool:
    # One statement, so that another command's first write can't fall between the three.
    application, version, tables = database.execute(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
        "FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if not tables:
        return False
    if application != _APPLICATION:
        raise ValueError(
            f"{folder / FILE} belongs to another program; choose an empty or new folder"
        )
    if version != VERSION:
        raise ValueError(
            f"{folder} has format {version}, and this release reads {VERSION}; upgrade"
        )
    return True
