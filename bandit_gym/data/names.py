"""Arms' names, and those that differ so little that they may be one arm."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from bandit_gym.data.sheet import shown

_MARKS = r"""[\s_.,;:!?'"`\-\u2010-\u2015\u2018-\u201f\u3001\u3002]"""
_PUNCTUATION = re.compile(rf"(?<=\D){_MARKS}|{_MARKS}(?!\d)")  # but not that of -1 or 1.5
_ACCENTS = re.compile("[\u0300-\u036f]")


def arm_name(cell: object) -> str:
    return unicodedata.normalize("NFC", str(cell).strip())


def twin_notes(names: Iterable[str], role: str = "arm") -> list[str]:
    """Return a note if some of the names look like spellings of one another.

    >>> twin_notes(["1.5", "15", "-15"])
    []
    """
    groups = defaultdict(list)
    for name in names:
        groups[_skeleton(name) or name].append(name)
    twins = [group for group in groups.values() if len(group) > 1]
    if not twins:
        return []
    by_case = all(len({name.casefold() for name in group}) == 1 for group in twins)
    how = "letter case" if by_case else "punctuation, spacing or the form of their letters"
    listed = shown([name for group in twins for name in group])
    return [f"The {role}s {listed} differ only in {how}, and were kept apart."]


def _skeleton(name: str) -> str:
    letters = _ACCENTS.sub("", unicodedata.normalize("NFKD", name).casefold())
    visible = "".join(each for each in letters if unicodedata.category(each) != "Cf")
    return _PUNCTUATION.sub("", visible)
