"""Lists the files that a user's code reads, so that no kept grade or fitted agent goes stale.

Each file's state is kept with the work, which is used again only while every state is the same.
A student's process appends a line of JSON to a log for each file outside its own folder.
"""

import json
import os
import site
import sys
import sysconfig
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, wraps
from importlib.util import source_from_cache
from pathlib import Path
from stat import S_ISDIR
from traceback import walk_stack
from typing import Any

Reads = dict[str, Any]  # each file's state, by its path

_OURS = Path(__file__).parents[1]
_INSTALLED = tuple(
    os.path.join(folder, "")
    for folder in (
        str(_OURS),
        str(_OURS.with_name("bandit_gym")),
        sysconfig.get_path("stdlib"),
        site.getusersitepackages(),
        *site.getsitepackages(),
    )
)
_SYSTEM = ("/dev/", "/proc/", "/sys/")
_READING = frozenset({"open", "os.listdir", "os.scandir", "sqlite3.connect"})  # audit events
_UNSEEN = frozenset(
    {"subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "socket.connect"}
)
_IMPORTING = ("importlib", "bandit_gym.core.user_modules")
_UNKNOWN = {"": [0]}  # no file is ever in this state
_MAX_LOG_BYTES = 2**20
_stat = os.stat


def is_installed(path: str) -> bool:
    """Return whether the file belongs to Python, to a library or to Bandit Gym."""
    return path.startswith(_INSTALLED)


def state_of(path: str) -> list[int] | None:
    """Return numbers that change with a file, or with a folder's names. `None` means missing."""
    try:
        status = _stat(path)
    except (OSError, ValueError):
        return None
    if S_ISDIR(status.st_mode):
        with suppress(OSError):
            return [zlib.crc32(ascii(sorted(os.listdir(path))).encode())]
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def are_unchanged(reads: Reads) -> bool:
    return all(state_of(path) == state for path, state in reads.items())


def logged_reads(log: Path) -> Reads:
    """Return the state of each file in the log, as it was when it was first read."""
    if log.stat().st_size > _MAX_LOG_BYTES:
        return dict(_UNKNOWN)
    last_first = log.read_bytes().splitlines()[::-1]
    try:
        return {str(path): state for path, state in map(json.loads, last_first)}
    except (ValueError, TypeError, RecursionError):
        return dict(_UNKNOWN)


def log_reads(log: Path, own_folder: Path) -> None:
    """From now on, log each file that this process opens, lists or looks for."""
    descriptor = os.open(log, os.O_WRONLY | os.O_APPEND)

    def write(path: str, state: Any) -> None:
        os.write(descriptor, f"{json.dumps([path, state])}\n".encode())

    _watch(_Watcher(write, os.path.join(own_folder, "")))


@contextmanager
def files_read(*ignored: str, inputs_only: bool = False) -> Iterator[Reads]:
    """Yield a dict that gets the state of each file that this process reads meanwhile.

    Args:
        ignored: Folders whose files are left out.
        inputs_only: Leave out the files that it only writes, and the folders that imports search.
    """
    reads: Reads = {}
    watcher = _Watcher(reads.__setitem__, *(os.path.join(os.path.abspath(f), "") for f in ignored))
    watcher.inputs_only = inputs_only
    _watch(watcher)
    try:
        yield reads
    finally:
        _WATCHERS.remove(watcher)


class _Watcher:
    """Reports the state of each file once, when it is first read."""

    inputs_only = False

    def __init__(self, report: Callable[[str, Any], None], *ignored: str) -> None:
        self.report = report
        self._ignored = (*_INSTALLED, *_SYSTEM, *ignored)
        self._seen: set[str] = set()

    def note(self, file: Any, *, with_folders: bool) -> None:
        if not isinstance(file, str | bytes | os.PathLike):
            return
        path = os.path.abspath(os.fsdecode(file))
        if "__pycache__" in path and path.endswith(".pyc"):  # it is read in place of its source
            path = source_from_cache(path)
        is_new = path not in self._seen and not os.path.join(path, "").startswith(self._ignored)
        if is_new and (with_folders or not os.access(os.path.join(path, "."), os.F_OK)):
            self._seen.add(path)
            self.report(path, state_of(path))


_WATCHERS: list[_Watcher] = []


def _is_input(event: str, arguments: tuple[Any, ...]) -> bool:
    if event == "open":
        return not arguments[2] & os.O_WRONLY
    modules = (str(frame.f_globals.get("__name__")) for frame, _ in walk_stack(None))
    return not any(module.startswith(_IMPORTING) for module in modules)


def _watch(watcher: _Watcher) -> None:
    _install_hooks()
    _WATCHERS.append(watcher)


@cache  # an audit hook can't be removed, so there is one for all watchers
def _install_hooks() -> None:
    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _READING:
            for watcher in _WATCHERS:
                if not watcher.inputs_only or _is_input(event, arguments):
                    watcher.note(arguments[0], with_folders=event != "open")
        elif event in _UNSEEN:
            for watcher in _WATCHERS:
                watcher.report("", [time.time_ns()])  # a state that never comes again

    @wraps(_stat)
    def stat(path: Any, *arguments: Any, **options: Any) -> Any:
        for watcher in _WATCHERS:
            watcher.note(path, with_folders=False)
        return _stat(path, *arguments, **options)

    sys.addaudithook(audit)
    os.stat = stat  # which `exists` calls, and which raises no audit event
    for functions in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
        functions.add(stat)
