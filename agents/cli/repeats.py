"""Warns of a flag that takes one value and is given several."""

import warnings
from collections import Counter
from typing import Any

from typer.core import TyperCommand, TyperOption


class Command(TyperCommand):
    """The last value counts, since scripts append a flag to override an earlier one."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values, _, given = self.make_parser(ctx).parse_args(list(args))
        for flag, count in Counter(given).items():
            if count > 1 and isinstance(flag, TyperOption) and not (flag.multiple or flag.is_flag):
                warnings.warn(
                    f"{flag.opts[0]} takes one value and is given {count} times; "
                    f"only the last, {values[flag.name or '']!r}, is used",
                    stacklevel=1,
                )
        return super().parse_args(ctx, args)
