"""The measures that agents can be ranked by: regret, and simple regret."""

from typing import Any

from agents.results.records import record_names
from bandit_gym.core import checks as check

MEASURES = REGRET, SIMPLE_REGRET = "regret", "simple_regret"
SIMPLE_MEANING = "Simple regret is the gap of the arm that an agent recommends at the end."


def records_for(rank_by: Any, record: Any = ()) -> tuple[str, ...]:
    """Check both arguments, and return `record` with what the ranking needs.

    >>> records_for("regret", ["pulls"]), records_for("simple_regret", ["pulls"])
    (('pulls',), ('pulls', 'simple_regret'))
    """
    needed = [] if check.choice("rank_by", rank_by, MEASURES) == REGRET else [rank_by]
    return record_names([*record_names(record), *needed])


def in_words(measure: str) -> str:
    return measure.replace("_", " ")


def ranking_cells(rank_by: str) -> dict[str, str]:
    """Mark a row whose rank, differences and worst case are not of regret."""
    return {} if rank_by == REGRET else {"rank_by": rank_by}
