"""The folder that holds a study: one SQLite file of blocks, and the trained agents.

SQLite's transactions make each write all or nothing, through a kill or a full disk.
"""

import json
import sqlite3
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from agents.files.output_folder import LOCK, claim
from agents.results.block import REWARD, SUMS, Block
from agents.results.records import KINDS, Records, is_per
from bandit_gym.core.types import Floats

VERSION = 2
FILE = "results.sqlite"
_APPLICATION = 0x42474D53  # marks the file as ours
_FLUSH_SECONDS = 0.25
_RECORDS = """
CREATE TABLE records (
    job TEXT, number INTEGER, runs INTEGER, name TEXT, content BLOB NOT NULL,
    PRIMARY KEY (job, number, runs, name)
);"""
_FROM_FORMAT_1 = f"BEGIN; {_RECORDS} PRAGMA user_version = 2; COMMIT;"
_SCHEMA = f"""
BEGIN;
CREATE TABLE about (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE blocks (
    job TEXT, number INTEGER, runs INTEGER, regrets BLOB NOT NULL, sums BLOB NOT NULL,
    PRIMARY KEY (job, number, runs)
);
{_RECORDS}
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {VERSION};
COMMIT;
"""


class Store:
    """`about` holds JSON texts by key. `blocks` and `records` hold little-endian doubles.

    Format 1 has no `records`, and its blocks' sums lack the two rows of the reward curve.
    """

    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self.folder, self._database = folder, database
        self._format = _format_of(folder, database)

    def get(self, key: str) -> Any:
        row = self._database.execute("SELECT value FROM about WHERE key = ?", [key]).fetchone()
        return None if row is None else json.loads(row[0])

    def set(self, **values: Any) -> None:
        rows = [(key, json.dumps(value, default=repr)) for key, value in values.items()]
        with self._database:
            self._database.executemany("INSERT OR REPLACE INTO about VALUES (?, ?)", rows)

    def missing(
        self, job: str, wanted: Iterable[tuple[int, int]], record: Sequence[str]
    ) -> list[tuple[int, int]]:
        held = set(self._database.execute("SELECT number, runs FROM blocks WHERE job = ?", [job]))
        query = "SELECT number, runs FROM records WHERE job = ? AND name = ?"
        for name in record:
            held &= set(self._database.execute(query, [job, name]) if self._format > 1 else ())
        return [block for block in wanted if block not in held]

    def holds(self, job: str) -> bool:
        return bool(self._database.execute("SELECT 1 FROM blocks WHERE job = ?", [job]).fetchone())

    def block(self, job: str, number: int, runs: int, points: int, record: Sequence[str]) -> Block:
        place, where = [job, number, runs], "WHERE job = ? AND number = ? AND runs = ?"
        regrets, sums = self._doubles(f"SELECT regrets, sums FROM blocks {where}", place)
        if len(regrets) != runs or len(sums) not in (REWARD * points, SUMS * points):
            raise self._damaged()
        sums = np.append(sums, np.full(SUMS * points - len(sums), np.nan)).reshape(SUMS, points)
        records = Records()
        for name in record:
            query = f"SELECT content FROM records {where} AND name = ?"
            (values,) = self._doubles(query, [*place, name])
            if len(values) % runs:
                raise self._damaged()
            shape = (runs,) if is_per("run", name) else (runs, -1)
            records[name] = values.reshape(shape).astype(KINDS[name][1])
        return Block(regrets, sums, records)

    def add(self, finished: Iterable[tuple[str, int, Block]]) -> None:
        """Save blocks as they come, a few times a second, and also if their source fails."""
        blocks: list[tuple[Any, ...]] = []
        records: list[tuple[Any, ...]] = []
        flushed = -_FLUSH_SECONDS

        def flush() -> None:
            with self._database as database:
                database.executemany("INSERT OR REPLACE INTO blocks VALUES (?,?,?,?,?)", blocks)
                database.executemany("INSERT OR REPLACE INTO records VALUES (?,?,?,?,?)", records)
            blocks.clear()
            records.clear()

        try:
            for job, number, block in finished:
                place = job, number, len(block.regrets)
                records += [(*place, name, _blob(rows)) for name, rows in block.records.items()]
                blocks.append((*place, _blob(block.regrets), _blob(block.sums)))
                if time.monotonic() - flushed > _FLUSH_SECONDS:
                    flush()
                    flushed = time.monotonic()
        finally:
            flush()

    def _doubles(self, query: str, place: Sequence[Any]) -> list[Floats]:
        if (row := self._database.execute(query, place).fetchone()) is None:
            raise self._damaged()
        return [np.frombuffer(blob, "<f8") for blob in row]

    def _damaged(self) -> ValueError:
        return ValueError(f"{self.folder / FILE} is damaged: it lacks a block of results")


def _blob(values: Any) -> bytes:
    return np.asarray(values, "<f8").tobytes()


@contextmanager
def reading(folder: Path) -> Iterator[Store]:
    """Open the store. A folder without one gives an empty store, and is left untouched."""
    with _connected(folder) as database:
        if _format_of(folder, database):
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
            if (found := _format_of(folder, database)) < VERSION:
                database.executescript(_FROM_FORMAT_1 if found else _SCHEMA)
            yield Store(folder, database)
    finally:
        lock.release()


@contextmanager
def _connected(folder: Path, *, create: bool = False) -> Iterator[sqlite3.Connection]:
    path = folder / FILE
    try:
        with closing(
            sqlite3.connect(path if create or path.exists() else ":memory:", timeout=60)
        ) as database:
            yield database
    except sqlite3.OperationalError as error:
        raise OSError(
            f"cannot use {path}: {error}. Saved work is safe; check the disk's space and "
            "permissions, and run the same command again"
        ) from None
    except sqlite3.DatabaseError as error:
        raise ValueError(f"{path} is damaged or is not a store of results: {error}") from None


def _format_of(folder: Path, database: sqlite3.Connection) -> int:
    """Return the store's format, or 0 if it has not been started."""
    # One statement, so that another command's first write can't fall between the three.
    application, version, tables = database.execute(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
        "FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if not tables:
        return 0
    if application != _APPLICATION:
        raise ValueError(
            f"{folder / FILE} belongs to another program; choose an empty or new folder"
        )
    if not 1 <= version <= VERSION:
        raise ValueError(
            f"{folder} has format {version}, and this release reads up to {VERSION}; upgrade"
        )
    return int(version)
