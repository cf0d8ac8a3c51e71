"""Draws the report's figures, each as a PNG for the page and a PDF for a paper."""

from __future__ import annotations

import io
import re
import warnings
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from agents.reports.tables import only_best
from agents.results import plots
from agents.results.comparison import Comparison, draw_ranking, draw_regret, ranking, subset
from agents.results.figure_options import FigureOptions
from agents.results.records import REGRET, in_words
from agents.results.result import Result, runs_by_seed
from agents.results.sweep import Sweep, by_worst_case, draw_sweep, measure_of
from agents.results.table import caption_of, title_of
from bandit_gym.core.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

DRAWN_AGENTS = 12
_TAIL_POINTS = 400
# A user's own settings might hand the labels to TeX.
_STYLE: Any = ["default", plots.EMBEDDED_FONTS]
_NO_GLYPH = "Characters that the plot's font lacks show as boxes; the tables have the names."


class RenderedFigure(NamedTuple):
    """One figure as PNG and PDF, with the PDF's path in the report and the figure's texts."""

    file: str
    caption: str
    alt: str
    png: bytes
    pdf: bytes


def point_figures(
    comparison: Comparison, number: int, options: FigureOptions
) -> list[RenderedFigure]:
    if not (names := _agents_to_draw(comparison, ranking(comparison), options)):
        return []
    best = subset(comparison, names)
    total = len(names if options.agents else comparison)
    render = partial(
        _render, options=options, title=caption_of(best), agents=ranking(best), total=total
    )
    stem = f"point-{number}-{slug(title_of(best))}"
    first = []
    if best.rank_by != REGRET:
        caption = f"Mean {in_words(best.rank_by)}, with 95% intervals."
        first = [render(partial(draw_ranking, best), f"{stem}-{slug(best.rank_by)}", caption)]
    return [
        *first,
        render(partial(draw_regret, best), f"{stem}-regret", "Mean regret so far, with 95% bands."),
        render(
            partial(_draw_tail, best),
            f"{stem}-tail",
            "The share of runs that end with at least a given regret.",
        ),
    ]


def sweep_figures(sweep: Sweep, number: int, options: FigureOptions) -> list[RenderedFigure]:
    if not (names := _agents_to_draw(sweep.comparisons[0], by_worst_case(sweep), options)):
        return []
    figure = _render(
        partial(draw_sweep, sweep),
        f"sweep-{number}-{slug(title_of(sweep))}",
        f"Mean {measure_of(sweep)} over {sweep.argument}, with 95% intervals.",
        options=replace(options, agents=names),
        title=caption_of(sweep),
        agents=names,
        total=len(names if options.agents else sweep.worst),
    )
    return [figure]


def _agents_to_draw(
    names: Collection[str], order: Sequence[str], options: FigureOptions
) -> list[str]:
    """Return the agents that were asked for, or else the best, in the experiment file's order."""
    if options.agents:
        return [name for name in options.agents if name in names]
    return [name for name in names if name in order[:DRAWN_AGENTS]]


def slug(label: str) -> str:
    """Return a part of a file name that is safe everywhere. Different labels may share one.

    >>> slug("../Close arms (gap=3.5)")
    'close-arms-gap-3-5'
    """
    return "-".join(re.findall("[a-z0-9]+", label.lower()))[:48].rstrip("-")


def survival_curve(result: Result) -> tuple[Floats, Floats]:
    """Return rising regrets, and the share of runs that reach each. They are denser at the top."""
    regrets = np.sort(runs_by_seed(result), axis=None)
    count = len(regrets)
    from_the_top = np.geomspace(count, 1, _TAIL_POINTS).round().astype(int)
    levels = np.unique(regrets[count - from_the_top])
    return levels, (count - np.searchsorted(regrets, levels)) / count


def _draw_tail(comparison: Comparison, axes: Axes, options: FigureOptions) -> None:
    for position, (name, result) in enumerate(comparison.items()):
        style = {"marker": "o", **plots.style(position), "markersize": 4, "markevery": [-1]}
        axes.step(*survival_curve(result), label=plots.literal(name, 36), **style)
    axes.set_xscale("log" if options.log_x else "linear")
    axes.set(xlabel="final regret", ylabel="share of runs with at least this", yscale="log")
    axes.set_ylim(min(0.08, axes.get_ylim()[0]), 1.25)
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    axes.tick_params(which="minor", labelleft=False)


def _render(
    draw: Callable[[Axes, FigureOptions], None],
    stem: str,
    caption: str,
    *,
    options: FigureOptions,
    title: str,
    agents: list[str],
    total: int,
) -> RenderedFigure:
    from matplotlib import style

    png, pdf = io.BytesIO(), io.BytesIO()
    with style.context(_STYLE), warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph |Matplotlib currently does not support")
        figure, (axes,) = plots.new_figure()
        draw(axes, options)
        _add_title_and_legend(figure, axes, title, options)
        figure.savefig(png, format="png", dpi=150)
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    notes = only_best(len(agents), total)
    if any(str(each.message).startswith("Glyph ") for each in caught):
        notes.append(_NO_GLYPH)
    return RenderedFigure(
        f"figures/{stem.rstrip('-').replace('--', '-')}.pdf",
        " ".join([caption, *notes]),
        f"{caption} {title}. It shows {', '.join(agents)}.",
        png.getvalue(),
        pdf.getvalue(),
    )


def _add_title_and_legend(figure: Figure, axes: Axes, title: str, options: FigureOptions) -> None:
    """Add the title, and the legend below, where a phone has room. The figure grows to fit them."""
    if options.size:
        options.finish(figure, axes, title)
        return
    parts = options.add_title(figure, title), plots.legend_below(figure, axes)
    boxes = [each.get_window_extent() for each in parts if each]
    figure.set_size_inches(
        max([figure.get_figwidth(), *(0.2 + box.width / figure.dpi for box in boxes)]),
        3.4 + sum(box.height for box in boxes) / figure.dpi,
    )
