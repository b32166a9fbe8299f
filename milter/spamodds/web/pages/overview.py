"""The first page: health, and the mail of the last day and month."""

from datetime import date, timedelta

from flask import Blueprint, render_template

from spamodds.decisions.totals import Volume, by_day, by_hour
from spamodds.web import charts
from spamodds.web.context import console, open_index, settings

DAYS = 30
# If the checks take longer, the browser fetches them afterwards.
PATIENCE_SECONDS = 0.05

blueprint = Blueprint("overview", __name__)


@blueprint.get("/")
def page() -> str:
    today = date.today()
    with open_index() as index:
        hours, days = by_hour(index, 24), by_day(index, today - timedelta(DAYS - 1), today)
    return render_template(
        "overview.html",
        counts=charts.counts(sum((hour.volume for hour in hours), Volume())),
        shadow=sum(hour.volume.shadow for hour in hours),
        hourly=charts.hourly(hours),
        daily=charts.by_period("Day", [(day.date, day.date, day.volume) for day in days]),
        warnings=index.warnings,
        findings=console().health.findings(settings(), PATIENCE_SECONDS),
    )


@blueprint.get("/health")
def health() -> str:
    return render_template("health.html", findings=console().health.findings(settings(), None))
