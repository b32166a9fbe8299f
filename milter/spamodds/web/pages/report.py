"""The report for a period and a domain, to read or to download."""

from datetime import date, timedelta

from flask import Blueprint, Response
from flask.typing import ResponseReturnValue

from spamodds.decisions.index.reader import DecisionIndex
from spamodds.decisions.report import DEFAULT_DAYS, Report, build_report
from spamodds.decisions.report_page import as_html
from spamodds.errors import UsageError
from spamodds.web import charts, fields
from spamodds.web.context import open_index

MAX_DAYS = 732

blueprint = Blueprint("report", __name__, url_prefix="/report")


@blueprint.get("")
def page() -> ResponseReturnValue:
    page = fields.FormPage("report.html")
    with page.checking(), open_index() as index:
        report = _report(index)
        periods = [(span.first, span.last, span.volume) for span in report.trend()]
        chart = charts.by_period(report.step.capitalize(), periods, report.domain)
        page.show(report=report, counts=charts.counts(report.volume), chart=chart, warnings=index.warnings)
    return page.render()


@blueprint.get("/download")
def download() -> Response:
    with open_index() as index:
        report = _report(index)
    disposition = f"attachment; filename=spamodds-{report.first}-{report.last}.html"
    return Response(as_html(report), headers={"Content-Disposition": disposition})


def _report(index: DecisionIndex) -> Report:
    last = fields.day("until") or date.today()
    first = fields.day("since") or last - timedelta(DEFAULT_DAYS - 1)
    if (last - first).days >= MAX_DAYS:
        raise UsageError("this page covers up to two years. For more, use `spamodds report`")
    return build_report(index, first, last, fields.text("domain"))
