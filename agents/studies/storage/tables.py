"""The store's format.

`about` holds JSON texts by key. `blocks` and `records` hold little-endian doubles, and a block's
`player` is the JSON of the library versions that played it. Each row ends in a checksum.

Format 2 has no players and no checksums. Format 1 has no `records` either, and its blocks' sums
lack the two rows of the reward curve.
"""

import sqlite3
import zlib
from collections.abc import Iterable, Sequence
from typing import Any

VERSION = 3
FILE = "results.sqlite"
APPLICATION = 0x42474D53  # marks the file as ours
PAGE = 4096  # bytes
_COLUMNS = {
    "about": "key TEXT, value TEXT, checksum INTEGER, PRIMARY KEY (key)",
    "blocks": "job TEXT, number INTEGER, runs INTEGER, regrets BLOB, sums BLOB, player TEXT, "
    "checksum INTEGER, PRIMARY KEY (job, number, runs)",
    "records": "job TEXT, number INTEGER, runs INTEGER, name TEXT, content BLOB, "
    "checksum INTEGER, PRIMARY KEY (job, number, runs, name)",
}
CREATION = {table: f"CREATE TABLE {table} ({columns})" for table, columns in _COLUMNS.items()}
KINDS = {  # of the columns before the checksum
    "about": (str, str),
    "blocks": (str, int, int, bytes, bytes, str),
    "records": (str, int, int, str, bytes),
}


def create(database: sqlite3.Connection) -> None:
    marks = f"PRAGMA application_id = {APPLICATION}; PRAGMA user_version = {VERSION}"
    tables = "; ".join(CREATION.values())
    database.executescript(f"PRAGMA page_size = {PAGE}; BEGIN; {tables}; {marks}; COMMIT")


def checksum(values: Sequence[Any]) -> int:
    """Return the CRC-32 of the values in turn: a blob as it is, and any other as UTF-8 text."""
    total = 0
    for value in values:
        total = zlib.crc32(value if isinstance(value, bytes) else str(value).encode(), total)
    return total


def is_whole(table: str, row: Sequence[Any]) -> bool:
    return tuple(map(type, row[:-1])) == KINDS[table] and row[-1] == checksum(row[:-1])


def insert(database: sqlite3.Connection, table: str, rows: Iterable[Sequence[Any]]) -> None:
    """The rows come without their checksums."""
    statement = f"INSERT OR REPLACE INTO {table} VALUES ({'?, ' * len(KINDS[table])}?)"
    database.executemany(statement, ((*row, checksum(row)) for row in rows))
