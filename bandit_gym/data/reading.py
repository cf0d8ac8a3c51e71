"""The options and the limits for reading users' rewards."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bandit_gym.core import checks as check

MAX_BYTES = 200 * 10**6
MAX_ROWS = 5 * 10**6
MAX_CELLS = 10**8
TITLE_LINES = 50  # how far down to look for the header, to say which lines to skip
ROLES = ("arm", "reward", "pulls", "period")


def option(name: str, value: object = None) -> str:
    """Return an option as it is written on the command line and in Python, for a message.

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
    """The options that say how to read the data. `agents.advise` describes each."""

    arm_column: str | None = None
    reward_column: str | None = None
    pulls_column: str | None = None
    period_column: str | None = None
    arm_columns: str | Sequence[str] | None = None
    reward_is: str | None = None
    success: str | None = None
    sheet: str | None = None
    skip_incomplete: bool = False
    skip_rows: int = 0
    decimal: str | None = None
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        for role in ROLES:
            given = self.given(role)
            if given is not None and not (isinstance(given, str) and given.strip()):
                raise TypeError(check.wrong(option(f"{role}_column"), given, "a header's text"))
        if self.wide:
            check.absent(
                f"with {option('arm_columns')}, where each column is an arm's rewards",
                arm_column=self.arm_column,
                reward_column=self.reward_column,
            )
        if self.reward_is is not None:
            check.choice(option("reward_is"), self.reward_is, ("single", "sum", "mean"))
        for name, allowed in (("success", "an outcome's text"), ("sheet", "a sheet's name")):
            given = getattr(self, name)
            if given is not None and not (isinstance(given, str | int) and str(given).strip()):
                raise TypeError(check.wrong(option(name), given, allowed))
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
        """Return the header that the user gave for a role, such as `"arm"`, or None."""
        return getattr(self, f"{role}_column")

    def header(self, role: str) -> str:
        return str(self.given(role) or role)

    @property
    def wide(self) -> list[str]:
        """The headers of the arms, where each has a column of its own."""
        if (given := self.arm_columns) is None:
            return []
        name = option("arm_columns")
        listed = given.split(",") if isinstance(given, str) else check.items(name, given, low=1)
        headers = [str(each).strip() for each in listed]
        if not all(headers) or len({*map(folded, headers)}) < len(headers):
            raise ValueError(check.wrong(name, given, "different headers, such as 'A,B'"))
        return headers

    @property
    def reward_headers(self) -> set[str]:
        """The folded headers of the columns with rewards. They tell a header from a title."""
        return {*map(folded, self.wide or [self.header("reward")])}

    @property
    def roles(self) -> list[str]:
        """The roles of the columns to look for. Periods are read only when asked for."""
        return [*ROLES[2 if self.wide else 0 : 4 if self.period_column else 3]]
