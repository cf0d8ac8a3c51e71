"""The files of saved agents: `ppo.zip`, or `ppo-*.zip:vec_normalize=statistics-*.pkl`."""

import glob
import re
from pathlib import Path
from typing import Any

STATISTICS = "vec_normalize"
_WILDCARD = re.compile(r"\*|\?|\[.+?\]")


def saved_seeds(source: str, statistics: Any, folder: Path) -> list[tuple[Path, Any]]:
    """Return the named file, or those that match a pattern, each with its `vec_normalize`."""
    matches = [] if (folder / source).exists() else sorted(glob.glob(source, root_dir=folder))
    if not isinstance(statistics, str):
        return [(folder / name, statistics) for name in matches or [source]]
    if not matches or (len(matches) == 1 and not _WILDCARD.search(statistics)):
        return [(folder / (matches or [source])[0], folder / statistics)]
    if _WILDCARD.findall(statistics) != _WILDCARD.findall(source):
        raise ValueError(
            f"each seed has statistics of its own, so {STATISTICS} needs the wildcards of "
            f"{source}; got {statistics!r}"
        )
    return [(folder / name, folder / _partner(name, source, statistics)) for name in matches]


def _partner(name: str, pattern: str, other: str) -> str:
    """Fill `other`'s wildcards with what they stand for in `name`. Sorting might pair them wrongly.

    >>> _partner("runs/7/ppo-10.zip", "runs/?/ppo-*.zip", "runs/?/*_statistics.pkl")
    'runs/7/10_statistics.pkl'
    """
    first, *rest = map(re.escape, _WILDCARD.split(pattern := Path(pattern).as_posix()))
    groups = ["(.*)" if each == "*" else "(.)" for each in _WILDCARD.findall(pattern)]
    expression = first + "".join(group + text for group, text in zip(groups, rest, strict=True))
    found = re.fullmatch(expression, Path(name).as_posix(), re.IGNORECASE)
    assert found is not None
    texts = iter(found.groups())
    return _WILDCARD.sub(lambda _: next(texts), other)
