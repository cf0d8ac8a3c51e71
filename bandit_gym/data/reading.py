"""The options and the limits of reading."""

from dataclasses import dataclass
from typing import Any

from bandit_gym.core import checks as check

MAX_BYTES = 200 * 10**6
MAX_ROWS = 5 * 10**6
MAX_CELLS = 10**8


def option(name: str, value: object = None) -> str:
    """Spell an option for both the command line and Python.

    >>> option("skip_rows", 2)
    '--skip-rows 2 (skip_rows=2)'
    """
    flag = f"--{name.replace('_', '-')}"
    if value is None:
        return f"{flag} ({name}=)"
    return f"{flag}{'' if value is True else f' {value!r}'} ({name}={value!r})"


def folded(header: object) -> str:
    """Return a header as it is compared: without letter case or padding."""
    return " ".join(str(header).split()).casefold()


@dataclass(frozen=True, kw_only=True)
class Reading:
    arm_column: str | None = None
    reward_column: str | None = None
    pulls_column: str | None = None
    skip_incomplete: bool = False
    skip_rows: int = 0
    decimal: str | None = None
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        for role in ("arm", "reward", "pulls"):
            given = self.given(role)
            if given is not None and not (isinstance(given, str) and given.strip()):
                raise TypeError(check.wrong(option(f"{role}_column"), given, "a header's text"))
        check.flag("skip_incomplete", self.skip_incomplete)
        check.integer(option("skip_rows"), self.skip_rows, low=0, high=MAX_ROWS)
        if self.decimal not in (None, ".", ","):
            raise ValueError(check.wrong(option("decimal"), self.decimal, "'.' or ','"))
        try:
            "".encode(self.encoding)
        except (LookupError, TypeError):
            allowed = "a text encoding, such as utf-8, cp1252 or utf-16"
            raise ValueError(check.wrong(option("encoding"), self.encoding, allowed)) from None

    def given(self, role: str) -> Any:
        return getattr(self, f"{role}_column")

    def header(self, role: str) -> str:
        return str(self.given(role) or role)
