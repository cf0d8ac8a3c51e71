"""Opens a study's store, whether it is new, of an earlier format or damaged."""

import logging
import shutil
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from agents.files.writing import LOCK, atomic, claim
from agents.studies.storage import salvage, tables
from agents.studies.storage.store import Store
from agents.studies.storage.tables import FILE, VERSION

DAMAGED = "results.damaged.sqlite"


@contextmanager
def reading(folder: Path) -> Iterator[Store]:
    """Open the store, and change nothing. A folder without one gives an empty store."""
    with _explained(folder), _usable(folder) as (store, _):
        yield store


@contextmanager
def writing(folder: Path) -> Iterator[Store]:
    """Open, start, convert or mend the store, once no other command is writing to it."""
    from filelock import FileLock, Timeout

    claim(folder, FILE)
    if not (folder / LOCK).exists():
        with reading(folder):  # refuses another program's file before the folder is touched
            folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        print(f"Waiting for another command that is using {folder}", file=sys.stderr)
        lock.acquire()
    try:
        with _explained(folder):
            _renew(folder)
            with _connect(folder / FILE) as database:
                if not database.execute("SELECT 1 FROM sqlite_master").fetchall():
                    tables.create(database)
                yield Store(folder, database)
    finally:
        lock.release()


def _renew(folder: Path) -> None:
    with _usable(folder) as (store, is_copy):
        if not is_copy:
            return
        if store.damaged:
            shutil.copyfile(folder / FILE, folder / DAMAGED)
        with atomic(folder / FILE) as file, _connect(file.name) as renewed:
            store.database.backup(renewed)
    if store.damaged:
        logging.getLogger(__name__).warning(
            "%s was damaged. What was whole is kept, and the rest is played again. "
            "The damaged file is now %s, which you may delete.",
            folder / FILE,
            folder / DAMAGED,
        )


@contextmanager
def _usable(folder: Path) -> Iterator[tuple[Store, bool]]:
    """Yield a sound store of today's format, and whether it is a copy of the folder's."""
    path = folder / FILE
    with _connect("") as spare:  # a temporary file
        tables.create(spare)
        with _connect(path if path.exists() else ":memory:") as database:
            version, refusal = _format_of(folder, database)
            if not (version or refusal):
                yield Store(folder, spare), False
                return
            sound = not refusal and salvage.is_sound(path, database, version)
            if sound and version == VERSION:
                yield Store(folder, database), False
                return
            salvage.copy_whole_rows(database, spare, old=0 < version < VERSION)
        if not sound:
            salvage.copy_behind_first_page(path, spare)
        store = Store(folder, spare, damaged=not sound)
        if refusal and store.is_empty:
            raise ValueError(refusal)
        yield store, True


def _format_of(folder: Path, database: sqlite3.Connection) -> tuple[int, str | None]:
    """Return the format, which is 0 before the first write, or why the file may not be a store."""
    try:
        # One statement, so that another command's first write can't fall between the three.
        application, version, started = database.execute(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_application_id, pragma_user_version"
        ).fetchone()
    except salvage.UNREADABLE as error:
        if salvage.is_outside_fault(error):
            raise
        return 0, (
            f"{folder / FILE} is not a store of results, or is too damaged to read ({error}); "
            "move it, or choose another folder"
        )
    if not (started or application or version):
        return 0, None
    if application != tables.APPLICATION or version < 1:
        return 0, f"{folder / FILE} belongs to another program; choose an empty or new folder"
    if version > VERSION:
        raise ValueError(
            f"{folder} has format {version}, and this release reads up to {VERSION}; upgrade"
        )
    return version, None


def _connect(path: Path | str) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(path, timeout=60))


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise OSError(
            f"cannot use {folder / FILE}: {error}. Saved work is safe; check the disk's space and "
            "permissions, and run the same command again"
        ) from None
    except sqlite3.DatabaseError as error:
        raise ValueError(
            f"{folder / FILE} is damaged ({error}); run the same command again to mend it"
        ) from None
