"""Tables with an entry for each step. A sweep has hundreds of problems, and plays one at a time.

So a long table that can be made again is kept here while it is in use, and not by its owner.
"""

import threading
from collections.abc import Callable, Hashable, Sized
from functools import cached_property
from typing import Any, TypeVar

Table = TypeVar("Table", bound=Sized)

_MOST_ENTRIES = 12_000_000  # 96 MB
_FEWEST_TABLES = 5  # all those of one problem, however long
_RECENT: dict[Hashable, Any] = {}
_LOCK = threading.RLock()


def step_table(
    key_of: Callable[[Any], Hashable | None],
) -> "Callable[[Callable[[Any], Table]], cached_property[Table]]":
    """Like `cached_property`, but owners with the same key, other than `None`, share the table."""

    class Shared(cached_property[Any]):
        def __get__(self, instance: Any, owner: Any = None) -> Any:
            if instance is None or (key := key_of(instance)) is None:
                return super().__get__(instance, owner)
            with _LOCK:
                if (table := _RECENT.pop((self, key), None)) is None:
                    _make_room(len(table := self.func(instance)))
                _RECENT[self, key] = table
            return table

    return Shared


def _make_room(entries: int) -> None:
    while len(_RECENT) >= _FEWEST_TABLES and (
        entries + sum(map(len, _RECENT.values())) > _MOST_ENTRIES
    ):
        del _RECENT[next(iter(_RECENT))]
