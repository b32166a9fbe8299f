"""The report as one page that loads nothing and runs no script."""

import math
from importlib.resources import files

import jinja2

from spamodds.decisions.report import Report, percent

GRID_LINES = 4


def as_html(report: Report) -> str:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["n"] = "{:,}".format
    template = environment.from_string(files(__package__).joinpath("report.html").read_text("utf-8"))
    return template.render(report=report, trend=report.trend(), step=report.step, percent=percent, grid=grid)


def grid(highest: int) -> range:
    """Round numbers for a chart's axis, from 0 to at least `highest`."""
    power = 10 ** int(math.log10(max(1, highest / GRID_LINES)))
    step = next(each * power for each in (1, 2, 5, 10) if each * power * GRID_LINES >= highest)
    return range(0, max(1, highest) + step, step)
