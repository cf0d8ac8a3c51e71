"""The report as one HTML page that needs no other file and no script."""

from base64 import b64encode
from collections.abc import Sequence

from agents.reports.contents import Report


def page(report: Report, exports: Sequence[str]) -> str:
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("agents.reports", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["base64"] = lambda content: b64encode(content).decode()
    return templates.get_template("page.html").render(report=report, exports=exports)
