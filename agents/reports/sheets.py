"""The CSV files, with unrounded figures."""

from typing import Any

from agents.reports import limits
from agents.reports.pairs import pair_records
from agents.reports.spread import spread
from agents.results.comparison import ranking
from agents.results.records import ranking_cells
from agents.results.table import to_csv
from agents.studies.results import Study, labelled_rows

Records = list[dict[str, Any]]


def sheets(study: Study) -> tuple[dict[str, bytes], list[str]]:
    """Return each file that has rows, by name, and notes on what they leave out."""
    pairs, notes = _pairs(study)
    records = {
        "results.csv": labelled_rows(study),
        "pairs.csv": pairs,
        "spread.csv": [
            {"point": label, "agent": name, **spread(comparison[name])}
            for label, comparison in study.items()
            for name in ranking(comparison)
        ],
        "worst-cases.csv": _worst_cases(study),
    }
    return {name: _encoded(rows) for name, rows in records.items() if rows}, notes


def _encoded(records: Records) -> bytes:
    return to_csv(records).encode("utf-8-sig")  # without the mark, Excel assumes a local code page


def _pairs(study: Study) -> tuple[Records, list[str]]:
    records: Records = []
    for done, (label, comparison) in enumerate(study.items()):
        if len(records) >= limits.EXPORTED_PAIRS:
            return records, [f"pairs.csv covers the first {done:,} of {len(study):,} points."]
        records += [{"point": label} | record for record in pair_records(comparison)]
    return records, []


def _worst_cases(study: Study) -> Records:
    return [
        {
            "sweep": label,
            "agent": name,
            "argument": sweep.argument,
            "value": worst.value,
            **ranking_cells(sweep.rank_by),
            "scaled": sweep.scaled,
            "worst": worst.regret.mean,
            "low": worst.regret.interval[0],
            "high": worst.regret.interval[1],
            "floor_name": sweep.floor and sweep.floor.name,
            "floor": sweep.floor and sweep.floor.value,
        }
        for label, sweep in study.sweeps.items()
        for name, worst in sweep.worst.items()
    ]
