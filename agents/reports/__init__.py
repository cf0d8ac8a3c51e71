"""Writes a study as one HTML page, and exports its tables and figures."""

from agents.reports.api import write_report

__all__ = ["write_report"]
