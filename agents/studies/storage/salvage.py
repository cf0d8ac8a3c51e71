"""Finds damage in a store, and copies what is whole into a new one, as it does an older format."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from agents.studies.storage import tables

# SQLite's message may quote a damaged name, and a damaged length may be vast.
UNREADABLE = (sqlite3.DatabaseError, UnicodeDecodeError, MemoryError)
_WRITE_VERSION = 18  # a place in SQLite's header, as is the next
_PAGE_COUNT = slice(28, 32)  # at 0, the file's size gives it


def is_sound(path: Path, database: sqlite3.Connection, version: int) -> bool:
    """Before format 3, only the file's structure can be checked."""
    with path.open("rb") as file:
        if file.read(_WRITE_VERSION + 1)[-1] > 2:  # SQLite would only refuse to write
            return False
    try:
        if database.execute("PRAGMA integrity_check(1)").fetchall() != [("ok",)]:
            return False
        layout = dict(database.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'"))
        if version < tables.VERSION:
            return layout.get("about") != tables.CREATION["about"]
        return layout.items() >= tables.CREATION.items() and all(
            tables.is_whole(table, row)
            for table in tables.KINDS
            for row in database.execute(f"SELECT * FROM {table}")
        )
    except UNREADABLE as error:
        if is_outside_fault(error):
            raise
        return False


def is_outside_fault(error: Exception) -> bool:
    """Whether the disk or another command is to blame, and not what the file holds."""
    name = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
    return name.startswith(("BUSY", "LOCKED", "IOERR", "FULL", "CANTOPEN", "READONLY", "PERM"))


def copy_whole_rows(source: sqlite3.Connection, target: sqlite3.Connection, *, old: bool) -> None:
    """`old` says that rows without checksums, as the formats before 3 have, are to be trusted."""
    source.text_factory = lambda text: text.decode(errors="replace")
    with target:
        for table in tables.KINDS:
            tables.insert(target, table, _whole_rows(source, table, old))


def copy_behind_first_page(path: Path, target: sqlite3.Connection) -> None:
    """The first page says where the tables are. It is alike in every store, so borrow one."""
    with TemporaryDirectory() as folder:
        with closing(sqlite3.connect(fresh := Path(folder, "fresh"))) as database:
            tables.create(database)
        page = bytearray(fresh.read_bytes()[: tables.PAGE])
        page[_PAGE_COUNT] = bytes(4)
        with (mended := shutil.copyfile(path, Path(folder, "mended"))).open("r+b") as file:
            file.write(page)
        with closing(sqlite3.connect(mended)) as source:
            copy_whole_rows(source, target, old=False)


def _whole_rows(source: sqlite3.Connection, table: str, old: bool) -> Iterator[tuple[Any, ...]]:
    """Each row is read by itself, since an error ends a query. Three searches find their places."""
    places = set[int]()
    for order in ("", "NOT INDEXED ORDER BY rowid", "NOT INDEXED ORDER BY rowid DESC"):
        places.update(place for (place,) in _rows(source, f"SELECT rowid FROM {table} {order}"))
    for place in sorted(each for each in places if isinstance(each, int)):
        for row in _rows(source, f"SELECT * FROM {table} WHERE rowid = {place}"):
            if tables.is_whole(table, row):
                yield row[:-1]
            elif old:
                row += ("null",) * (table == "blocks")  # its player
                if tuple(map(type, row)) == tables.KINDS[table]:
                    yield row


def _rows(source: sqlite3.Connection, query: str) -> Iterator[tuple[Any, ...]]:
    with suppress(*UNREADABLE):
        yield from source.execute(query)
