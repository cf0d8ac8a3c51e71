"""The report's figures, each as a PNG for the page and a PDF for a paper."""

from __future__ import annotations

import io
import re
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from agents.reports import limits
from agents.reports.spread import tail
from agents.results import plots
from agents.results.comparison import Comparison, draw_ranking, draw_regret, keeping, ranking
from agents.results.figure_options import Look
from agents.results.records import REGRET, in_words
from agents.results.sweep import Sweep, draw_sweep, measure_of
from agents.results.table import caption_of, title_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# A user's own settings might hand the labels to TeX.
_STYLE: Any = ["default", plots.EMBEDDED_FONTS]
_NO_GLYPH = "Characters that the plot's font lacks show as boxes; the tables have the names."


class Picture(NamedTuple):
    file: str
    caption: str
    alt: str
    png: bytes
    pdf: bytes


def point_pictures(comparison: Comparison, number: int, look: Look) -> list[Picture]:
    if not (names := limits.drawn(comparison, ranking(comparison), look)):
        return []
    best, total = keeping(comparison, names), len(names if look.agents else comparison)
    picture = partial(
        _picture, look=look, title=caption_of(best), agents=ranking(best), total=total
    )
    stem = f"point-{number}-{slug(title_of(best))}"
    first = []
    if best.rank_by != REGRET:
        caption = f"Mean {in_words(best.rank_by)}, with 95% intervals."
        first = [picture(partial(draw_ranking, best), f"{stem}-{slug(best.rank_by)}", caption)]
    return [
        *first,
        picture(
            partial(draw_regret, best), f"{stem}-regret", "Mean regret so far, with 95% bands."
        ),
        picture(
            partial(_draw_tail, best),
            f"{stem}-tail",
            "The share of runs that end with at least a given regret.",
        ),
    ]


def sweep_pictures(sweep: Sweep, number: int, look: Look) -> list[Picture]:
    if not (names := limits.drawn(sweep.comparisons[0], limits.by_worst_case(sweep), look)):
        return []
    picture = _picture(
        partial(draw_sweep, sweep),
        f"sweep-{number}-{slug(title_of(sweep))}",
        f"Mean {measure_of(sweep)} over {sweep.argument}, with 95% intervals.",
        look=replace(look, agents=names),
        title=caption_of(sweep),
        agents=names,
        total=len(names if look.agents else sweep.worst),
    )
    return [picture]


def slug(label: str) -> str:
    """Return a part of a file name that is safe everywhere. Different labels may share one.

    >>> slug("../Close arms (gap=3.5)")
    'close-arms-gap-3-5'
    """
    return "-".join(re.findall("[a-z0-9]+", label.lower()))[:48].rstrip("-")


def _draw_tail(comparison: Comparison, axes: Axes, look: Look) -> None:
    for position, (name, result) in enumerate(comparison.items()):
        style = {"marker": "o", **plots.style(position), "markersize": 4, "markevery": [-1]}
        axes.step(*tail(result), label=plots.literal(name, 36), **style)
    axes.set_xscale("log" if look.log_x else "linear")
    axes.set(xlabel="final regret", ylabel="share of runs with at least this", yscale="log")
    axes.set_ylim(min(0.08, axes.get_ylim()[0]), 1.25)
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    axes.tick_params(which="minor", labelleft=False)


def _picture(
    draw: Callable[[Axes, Look], None],
    stem: str,
    caption: str,
    *,
    look: Look,
    title: str,
    agents: list[str],
    total: int,
) -> Picture:
    from matplotlib import style

    png, pdf = io.BytesIO(), io.BytesIO()
    with style.context(_STYLE), warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph |Matplotlib currently does not support")
        figure, (axes,) = plots.new_figure()
        draw(axes, look)
        _frame(figure, axes, title, look)
        figure.savefig(png, format="png", dpi=150)
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    notes = limits.only_best(len(agents), total)
    if any(str(each.message).startswith("Glyph ") for each in caught):
        notes.append(_NO_GLYPH)
    return Picture(
        f"figures/{stem.rstrip('-').replace('--', '-')}.pdf",
        " ".join([caption, *notes]),
        f"{caption} {title}. It shows {', '.join(agents)}.",
        png.getvalue(),
        pdf.getvalue(),
    )


def _frame(figure: Figure, axes: Axes, title: str, look: Look) -> None:
    """Add the title, and the legend below, where a phone has room. The figure grows to fit them."""
    if look.size:
        look.frame(figure, axes, title)
        return
    parts = look.add_title(figure, title), plots.legend_below(figure, axes)
    boxes = [each.get_window_extent() for each in parts if each]
    figure.set_size_inches(
        max([figure.get_figwidth(), *(0.2 + box.width / figure.dpi for box in boxes)]),
        3.4 + sum(box.height for box in boxes) / figure.dpi,
    )
