"""Checks the options that every figure takes, and applies its size, title and legend."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypedDict

from agents.results import plots
from bandit_gym.core import checks as check

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.text import Text

_MAX_INCHES = 50


class FigureKeywords(TypedDict, total=False):
    """The keywords of every `plot`.

    Attributes:
        agents: The names of the agents to draw, in this order.
        size: The width and height in inches.
        title: Your own title, or `False` for none.
        log_x, log_y: Whether an axis is logarithmic. By default, x is over a grid of decades.
    """

    agents: Sequence[str] | None
    size: tuple[float, float] | None
    title: str | bool
    log_x: bool | None
    log_y: bool | None


@dataclass(frozen=True)
class FigureOptions:
    """The checked `FigureKeywords` of one figure, with their defaults."""

    agents: Sequence[str] | None = None
    size: tuple[float, float] | None = None
    title: str | bool = True
    log_x: bool | None = None
    log_y: bool | None = None

    def pick(self, names: Iterable[str]) -> list[str]:
        """Return those of `names` that are to be drawn."""
        known = list(names)
        return [check.choice("agent to draw", name, known) for name in self.agents or known]

    def add_title(self, figure: Figure, default: str) -> Text | None:
        if not self.title:
            return None
        width = round(12 * (self.size[0] if self.size else figure.get_figwidth()))
        text = plots.literal(default if self.title is True else self.title, width)
        return figure.suptitle(text, fontsize="medium")

    def finish(self, figure: Figure, axes: Axes, title: str) -> Figure:
        """Set the size, add the title and the legend of `axes`, and return the figure."""
        self.add_title(figure, title)
        if self.size is None:
            plots.side_legend(figure, axes)
        else:
            figure.set_size_inches(self.size)
            plots.legend_below(figure, axes, fontsize="small")
        return figure


DEFAULT_OPTIONS = FigureOptions()


def checked_options(options: Mapping[str, Any]) -> FigureOptions:
    """Return the checked options, or raise an error that names the bad one."""
    check.keywords("a figure", FigureOptions, options)
    given = {name: value for name, value in options.items() if value is not None}
    if (names := given.get("agents")) is not None:
        listed = [names] if isinstance(names, str) else check.items("agents", names, low=1)
        given["agents"] = list(dict.fromkeys(listed))
    if (size := given.get("size")) is not None:
        given["size"] = tuple(
            check.number("each side of size, in inches,", side, low=1, high=_MAX_INCHES)
            for side in check.items("size", size, high=2)
        )
    if not isinstance(given.get("title", True), str | bool):
        raise TypeError(check.wrong("title", given["title"], "text, or False for none"))
    for name in given.keys() & {"log_x", "log_y"}:
        check.flag(name, given[name])
    return FigureOptions(**given)
