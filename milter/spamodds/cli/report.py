"""`spamodds report`: a period's mail, the users' corrections, the trend, and what to do next."""

import argparse
import os
import textwrap
import time
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

from spamodds.cli.dates import past_moment, period_end
from spamodds.cli.decisions import WIDTH, paragraph, print_warnings
from spamodds.cli.output import print_json
from spamodds.decisions.index.reader import DecisionIndex
from spamodds.decisions.report import DEFAULT_DAYS, Report, build_report, percent
from spamodds.decisions.totals import OUTCOMES, Volume
from spamodds.printable import printable
from spamodds.settings.schema import Settings

COLUMNS = ("Incoming", "Tagged", "Quarantined", "Refused", "Spam")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--since", type=past_moment, metavar="DATE", help=f"the first day (default: {DEFAULT_DAYS} days)")
    add("--until", type=period_end, metavar="DATE", help="the last day (default: today)")
    add("--domain", default="", metavar="DOMAIN", help="only the mail of this domain of yours")
    add("--html", type=Path, metavar="FILE", help="write it as one web page; - for standard output")
    add("--json", action="store_true", help="print it as JSON")


def run(args: argparse.Namespace, settings: Settings) -> int:
    last = (
        date.today() if args.until is None else date.fromtimestamp(min(time.time(), max(0, args.until - 1)))
    )
    first = last - timedelta(DEFAULT_DAYS - 1) if args.since is None else date.fromtimestamp(args.since)
    with DecisionIndex(settings) as index:
        report = build_report(index, first, last, args.domain)
    if args.html:
        from spamodds.decisions.report_page import as_html

        if str(args.html) == "-":
            print(as_html(report))
        else:
            args.html.write_text(as_html(report), "utf-8")
    if args.json:
        print_json(report)
    elif not args.html:
        print(*map(printable, lines(report)), sep="\n")
    elif str(args.html) != "-":
        print(printable(f"Wrote {args.html}."))
    print_warnings(index)
    return os.EX_OK


def lines(report: Report) -> Iterator[str]:
    yield from (f"{report.title}, {report.period}", "", *paragraph(report.summary))
    if report.incoming:
        yield ""
        for name in OUTCOMES.values():
            count = getattr(report.volume, name)
            yield f"{name.capitalize():<12}{count:>10,}{percent(count, report.incoming):>8}"
        yield from (f"{'Outgoing':<12}{report.volume.outgoing:>10,}", "")
        yield row(report.step.capitalize(), 10, *COLUMNS, "Missed", "Rescued")
        for span in report.trend():
            corrections = f"{span.corrections.missed_spam:,}", f"{span.corrections.false_positives:,}"
            yield row(str(span.first), 10, *cells(span.volume), *corrections)
    if len(report.domains) > 1:
        width = max(10, *map(len, report.domains))
        yield from ("", row("Domain", width, *COLUMNS))
        yield from (row(name, width, *cells(volume)) for name, volume in report.domains.items())
    yield from ("", "What to do next:")
    for advice in report.advice:
        yield from textwrap.wrap(advice, WIDTH, initial_indent="- ", subsequent_indent="  ")


def cells(volume: Volume) -> list[str]:
    counts = volume.incoming, volume.tagged, volume.quarantined, volume.refused
    return [*(f"{count:,}" for count in counts), percent(volume.spam, volume.incoming)]


def row(name: str, width: int, *figures: str) -> str:
    return name.ljust(width) + "".join(figure.rjust(12) for figure in figures)
