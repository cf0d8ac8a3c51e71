"""Holds a `Problem`'s prior, and notes when its values are read.

That is how a result knows whether its agent used a prior, with no word from the agent.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, NoReturn, Self


@dataclass
class PriorReads:
    """Says whether any prior's values have been read."""

    happened: bool = False


_READS: ContextVar[PriorReads] = ContextVar("prior_reads")


@contextmanager
def prior_reads() -> Iterator[PriorReads]:
    """Note this thread's reads inside the block. A block around this one does not see them.

    >>> prior = FrozenPrior(mean=0.0, std=1.0)
    >>> with prior_reads() as reads:
    ...     "std" in prior, reads.happened, prior["std"], reads.happened
    (True, False, 1.0, True)
    """
    token = _READS.set(reads := PriorReads())
    try:
        yield reads
    finally:
        _READS.reset(token)


def _reading(method: Callable[..., Any]) -> Any:
    def read(*arguments: Any) -> Any:
        if (reads := _READS.get(None)) is not None:
            reads.happened = True
        return method(*arguments)

    return read


class FrozenPrior(dict[str, float]):
    """A dict that can't be changed. Whatever depends on its values counts as a read."""

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("a Problem's prior cannot be changed")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    __getitem__ = _reading(dict.__getitem__)
    __eq__ = _reading(dict.__eq__)
    __ne__ = _reading(dict.__ne__)
    items = _reading(dict.items)
    values = _reading(dict.values)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def __iter__(self) -> Iterator[str]:
        return super().__iter__()  # with this, `dict`, `**`, `copy` and `|` use `__getitem__`

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)
