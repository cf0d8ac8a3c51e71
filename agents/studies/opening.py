"""Opens a study's store, whether it is new, of an earlier format or damaged, and loses nothing."""

import filecmp
import logging
import shlex
import shutil
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path

from agents.files.writing import LOCK, atomic
from agents.studies.migrations import OLD_COLUMN_TYPES, convert_store
from agents.studies.store import (
    APPLICATION,
    COLUMN_TYPES,
    FILE,
    SCHEMA,
    VERSION,
    Row,
    Store,
    checksum,
    create_tables,
)

_TYPES = OLD_COLUMN_TYPES | {VERSION: COLUMN_TYPES}
# SQLite's message may quote a damaged name, and a damaged length may be vast.
_UNREADABLE = (sqlite3.DatabaseError, UnicodeDecodeError, MemoryError)
_OUTSIDE_FAULTS = ("BUSY", "LOCKED", "IOERR", "FULL", "CANTOPEN", "READONLY", "PERM")


@contextmanager
def reading(folder: Path) -> Iterator[Store]:
    """Open a folder's store, and change nothing. A folder without one gives an empty store."""
    path = folder / FILE
    with _clear_errors(path), _connect(path if path.exists() else ":memory:") as database:
        database.execute("PRAGMA writable_schema = ON")  # lets SQLite read a file that is cut short
        version = _format_of(path, database)
        sound = version is None or _is_sound(database, version)
        if sound and version == VERSION:
            yield Store(database)
            return
        with _connect("") as temporary:
            create_tables(temporary)
            copy = Store(temporary, version or VERSION, damaged=not sound)
            if sound or version != 1:  # format 1 has no checksums to tell which rows are whole
                _copy_whole_rows(database, copy)
            database.close()  # so that the file can be replaced, on Windows too
            yield copy


@contextmanager
def writing(folder: Path) -> Iterator[Store]:
    """Open or start a folder's store, once no other command is writing to it."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK)
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        print(f"Waiting for another command that is using {folder}", file=sys.stderr)
        held = lock.acquire()
    with held:
        with reading(folder) as found:
            if found.version != VERSION:
                _set_old_store_aside(folder, found)
            elif found.damaged:
                _set_damaged_store_aside(folder, found)
        with _clear_errors(folder / FILE), _connect(folder / FILE) as database:
            database.execute("PRAGMA cache_spill = OFF")  # or an open transaction blocks readers
            if not database.execute("SELECT 1 FROM sqlite_master").fetchall():
                create_tables(database)
            try:
                yield Store(database)
            finally:
                database.commit()


def old_store_notice(folder: Path, version: int) -> str:
    """Return what to tell a user whose folder holds a store of an earlier format."""
    kept = _copy_path(folder, f"format{version}{{}}/{FILE}").parent
    return (
        f"{folder} holds results of an earlier release, whose random streams differ. A run keeps "
        f"them whole in {kept}, uses their trained agents, and plays every cell anew. From then "
        f"on, report the earlier results with: {shlex.join(['bandit-gym', 'report', str(kept)])}"
    )


def _set_old_store_aside(folder: Path, old: Store) -> None:
    notice = old_store_notice(folder, old.version)
    kept = _copy_aside(folder, f"format{old.version}{{}}/{FILE}").parent
    if (folder / "agents").is_dir():
        shutil.copytree(folder / "agents", kept / "agents", dirs_exist_ok=True)
    with _connect(":memory:") as database:
        create_tables(database)
        (new := Store(database)).set(source=old.get("source"), aliases=old.get("aliases"))
        _replace_file(folder, new)
    logging.getLogger(__name__).warning("%s", notice)


def _set_damaged_store_aside(folder: Path, whole_rows: Store) -> None:
    kept = _copy_aside(folder, "results.damaged{}.sqlite")
    _replace_file(folder, whole_rows)
    logging.getLogger(__name__).warning(
        "%s was damaged. What was whole is kept, and the rest is played again. "
        "The damaged file is now %s, which you may delete.",
        folder / FILE,
        kept,
    )


def _copy_path(folder: Path, pattern: str) -> Path:
    """Return the first numbered path at which a copy of the store replaces no other file."""
    paths = (folder / pattern.format(f"-{number}" if number > 1 else "") for number in count(1))
    return next(
        path for path in paths if not path.exists() or filecmp.cmp(path, folder / FILE, False)
    )


def _copy_aside(folder: Path, pattern: str) -> Path:
    path = _copy_path(folder, pattern)
    with atomic(path) as copy, (folder / FILE).open("rb") as original:
        shutil.copyfileobj(original, copy)
    return path


def _replace_file(folder: Path, store: Store) -> None:
    with atomic(folder / FILE) as file, _connect(file.name) as database:
        store.database.backup(database)


def _format_of(path: Path, database: sqlite3.Connection) -> int | None:
    """Return the format, or `None` before the first write. Raise if this release can't read it."""
    try:
        with database:  # one transaction, so that another command's first write can't fall inside
            database.execute("BEGIN")
            application, version, started = (
                int(database.execute(f"PRAGMA {name}").fetchone()[0])
                for name in ("application_id", "user_version", "schema_version")
            )
    except _UNREADABLE as error:
        _raise_if_outside_fault(error)
        raise ValueError(
            f"{path} is not a store of results, or its header is damaged ({error}). Choose another "
            "folder. Or move it, and leave an empty file of that name, to start anew here"
        ) from None
    if not (started or application or version):
        return None
    if application != APPLICATION or version < 1:
        raise ValueError(f"{path} belongs to another program; choose an empty or new folder")
    if version not in _TYPES:
        advice = "upgrade" if version > VERSION else "choose an empty or new folder"
        known = ", ".join(map(str, _TYPES))
        raise ValueError(f"{path} has format {version}, and this release reads {known}; {advice}")
    return version


def _is_sound(database: sqlite3.Connection, version: int) -> bool:
    try:
        database.execute("PRAGMA writable_schema = RESET")
        if database.execute("PRAGMA integrity_check(1)").fetchall() != [("ok",)]:
            return False
        schema = {sql for (sql,) in database.execute("SELECT sql FROM sqlite_master")}
        return (version != VERSION or schema.issuperset(SCHEMA)) and all(
            _is_whole(row, version, table)
            for table in _TYPES[version]
            for row in database.execute(f"SELECT * FROM {table}")
        )
    except _UNREADABLE as error:
        _raise_if_outside_fault(error)
        return False


def _is_whole(row: Row, version: int, table: str) -> bool:
    has_types = tuple(map(type, row)) == _TYPES[version][table]
    return has_types and (version == 1 or row[-1] == checksum(row[:-1]))


def _raise_if_outside_fault(error: Exception) -> None:
    """Raise the error if the disk or another command is to blame, and not what the file holds."""
    if getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_").startswith(_OUTSIDE_FAULTS):
        raise error


def _copy_whole_rows(source: sqlite3.Connection, target: Store) -> None:
    source.execute("PRAGMA writable_schema = ON")
    rows = partial(_whole_rows, source, target.version)
    with target.database:
        if target.version != VERSION:
            convert_store(rows, target)
            return
        for table in COLUMN_TYPES:
            for row in rows(table):
                target.insert(table, row)


def _whole_rows(source: sqlite3.Connection, version: int, table: str) -> Iterator[Row]:
    """Yield a table's undamaged rows, without their checksums.

    An error ends a query, so each row is read by itself, and three searches look for their numbers.
    """
    numbers = set[int]()
    for order in ("", "NOT INDEXED ORDER BY rowid", "NOT INDEXED ORDER BY rowid DESC"):
        numbers.update(row[0] for row in _readable(source, f"SELECT rowid FROM {table} {order}"))
    for number in sorted(each for each in numbers if isinstance(each, int)):
        for row in _readable(source, f"SELECT * FROM {table} WHERE rowid = {number}"):
            if _is_whole(row, version, table):
                yield row if version == 1 else row[:-1]


def _readable(source: sqlite3.Connection, query: str) -> Iterator[Row]:
    with suppress(*_UNREADABLE):
        yield from source.execute(query)


def _connect(path: Path | str) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(path, timeout=60))


@contextmanager
def _clear_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise OSError(
            f"cannot use {path}: {error}. Saved work is safe; check the disk's space and "
            "permissions, and run the same command again"
        ) from None
    except sqlite3.DatabaseError as error:
        raise ValueError(
            f"{path} is damaged ({error}); run the same command again to mend it"
        ) from None
