"""A period's mail for a manager: the volume, what was stopped, the corrections, the trend and what to do."""

from collections.abc import Iterator
from datetime import date, timedelta
from itertools import islice

from msgspec import Struct

from spamodds.decisions.corrections import Corrections, corrections_by_day
from spamodds.decisions.index.reader import DecisionIndex
from spamodds.decisions.index.series import domain_of
from spamodds.decisions.totals import Volume, by_day, by_domain
from spamodds.errors import UsageError
from spamodds.settings.addresses import canonical_address
from spamodds.settings.schema import Settings
from spamodds.wording import counted

EARLIEST = date(2000, 1, 1)
DEFAULT_DAYS = 30
MAX_DOMAINS = 20
# The trend has a step for each day, week or month: the shortest that gives no more steps than this.
MAX_STEPS = 45
# Fewer messages or corrections than these support no conclusion.
ENOUGH_MAIL, ENOUGH_CORRECTIONS = 200, 5
# Advice is given above these shares of the good mail and of the spam.
MANY_FALSE_POSITIVES, MANY_MISSES = 0.005, 0.1


class Span(Struct):
    first: date
    last: date
    volume: Volume
    corrections: Corrections


class Report(Struct):
    """Dates are local, and both ends count."""

    first: date
    last: date
    domain: str
    incoming: int
    volume: Volume
    corrections: Corrections
    # The period of the same length just before.
    previous: Span
    days: list[Span]
    # The busiest ones, unless the report is on one domain.
    domains: dict[str, Volume]
    summary: list[str] = []
    advice: list[str] = []
    warnings: list[str] = []

    @property
    def title(self) -> str:
        return f"Mail filtering report{self.domain and ' for ' + self.domain}"

    @property
    def period(self) -> str:
        return " to ".join(f"{day.day} {day:%B %Y}" for day in sorted({self.first, self.last}))

    @property
    def step(self) -> str:
        days = len(self._days_with_mail())
        return "day" if days <= MAX_STEPS else "week" if days <= 7 * (MAX_STEPS - 1) else "month"

    def trend(self) -> list[Span]:
        """The days, joined into steps."""
        steps: dict[object, list[Span]] = {}
        step = self.step
        for span in self._days_with_mail():
            day = span.first
            key = {"day": day, "week": day.isocalendar()[:2], "month": (day.year, day.month)}[step]
            steps.setdefault(key, []).append(span)
        return [*map(_joined, steps.values())]

    def _days_with_mail(self) -> list[Span]:
        """The days before the first mail were most likely before the filter."""
        busy = (at for at, day in enumerate(self.days) if day.volume != Volume() or day.corrections.total)
        return self.days[next(busy, 0) :]


def build_report(index: DecisionIndex, first: date, last: date, domain: str = "") -> Report:
    first, last = max(first, EARLIEST), min(last, date.today())
    if last < first:
        raise UsageError("the period ends before it begins")
    domain = domain.strip() and domain_of(canonical_address("@" + domain.strip().rpartition("@")[2]))
    length = (last - first).days + 1
    start = first - timedelta(length)
    corrections = corrections_by_day(index, start, last, domain)
    spans = [
        Span(day.date, day.date, day.volume, corrections.get(day.date, Corrections()))
        for day in by_day(index, start, last, domain)
    ]
    whole, previous = _joined(spans[length:]), _joined(spans[:length])
    domains = {} if domain else by_domain(index, first, last)
    busiest = {name: volume for name, volume in islice(domains.items(), MAX_DOMAINS) if volume.incoming}
    volume = whole.volume
    report = Report(
        first, last, domain, volume.incoming, volume, whole.corrections, previous, spans[length:], busiest
    )
    # A filter that was installed during the earlier period would seem to show a rise.
    is_comparable = previous.volume.incoming >= ENOUGH_MAIL and any(
        span.volume.incoming for span in spans[: 1 + length // 10]
    )
    report.warnings = index.warnings
    report.summary = [*_summary(report), *(_trend(report) if is_comparable and volume.incoming else [])]
    report.advice = [*_advice(report, index.settings)] or ["Nothing needs to be done."]
    return report


def percent(part: int, whole: int) -> str:
    """Never 0% for something, nor 100% for less than all."""
    if not whole:
        return "-"
    share = 100 * part / whole
    if 0 < share < 0.01:
        return "<0.01%"
    return f"{share:.2g}%" if share < 10 else ">99%" if 99 < share < 100 else f"{share:.0f}%"


def _joined(spans: list[Span]) -> Span:
    volume = sum((span.volume for span in spans), Volume())
    corrections = sum((span.corrections for span in spans), Corrections())
    return Span(spans[0].first, spans[-1].last, volume, corrections)


def _summary(report: Report) -> Iterator[str]:
    volume, corrections = report.volume, report.corrections
    if not volume.incoming:
        yield "No incoming mail was recorded in this period."
    else:
        spam = f"{volume.spam:,} ({percent(volume.spam, volume.incoming)})"
        yield f"{counted(volume.incoming)} came in, and the filter judged {spam} to be spam."
    if volume.shadow:
        yield (
            f"The filter only watched {counted(volume.shadow)} in shadow mode. They were all delivered, "
            "and are counted by what it would have done."
        )
    if corrections.total:
        yield (
            f"Users reported {counted(corrections.missed_spam, 'spam message')} that got through, "
            f"and rescued {counted(corrections.false_positives, 'good message')} from Junk."
        )
    elif report.domain and volume.incoming:
        yield "No corrections came from users whose login is an address in this domain."
    if volume.released:
        yield f"Administrators released {counted(volume.released)} that had been quarantined or refused."


def _trend(report: Report) -> Iterator[str]:
    now, before, days = report.volume, report.previous.volume, len(report.days)
    earlier = "the day before" if days == 1 else f"the {days:,} days before"
    shares = percent(before.spam, before.incoming), percent(now.spam, now.incoming)
    spam = f"stayed at {shares[0]}" if shares[0] == shares[1] else f"went from {shares[0]} to {shares[1]}"
    if report.last == date.today() and days < 28:
        # Today is not over, so the volume would seem to fall.
        yield f"Compared with {earlier}, the share of spam {spam}."
    else:
        change = now.incoming / before.incoming - 1
        moved = f"{'rose' if change > 0 else 'fell'} by {abs(change):.0%}"
        mail = "was steady" if abs(change) < 0.05 else moved
        yield f"Compared with {earlier}, the volume {mail}, and the share of spam {spam}."
    old, new = report.previous.corrections.total, report.corrections.total
    if max(old, new) >= ENOUGH_CORRECTIONS:
        rates = f"{1000 * old / before.incoming:.1f} to {1000 * new / now.incoming:.1f}"
        yield f"Corrections went from {rates} per 1,000 messages."


def _advice(report: Report, settings: Settings) -> Iterator[str]:
    volume, missed = report.volume, report.corrections.missed_spam
    rescued = report.corrections.false_positives + volume.released
    latest = next((day.volume for day in reversed(report.days) if day.volume.incoming), Volume())
    if not settings.decisions.enabled:
        yield "Decisions are not recorded, so new mail is not counted. Turn on `decisions.enabled`."
    elif not volume.incoming and report.domain:
        yield "Check the spelling of the domain. A report without one lists the busiest domains."
    elif not volume.incoming:
        yield "If mail did arrive, the mail server may not be using the filter. Run `spamodds check`."
    if latest.untrained:
        yield (
            f"{counted(volume.untrained)} passed unfiltered, because too little mail had been learned. "
            "If `spamodds status` still says so, run `spamodds sweep` or `spamodds learn`."
        )
    if volume.failed:
        yield f"{counted(volume.failed)} could not be scored. Run `spamodds check`, and read the log."
    if volume.released:
        yield (
            "Good mail was quarantined or refused, and had to be released. If that keeps happening, add its "
            "senders to `policy.allow`, or raise `thresholds.quarantine` and `thresholds.reject`."
        )
    if rescued >= ENOUGH_CORRECTIONS and rescued > MANY_FALSE_POSITIVES * (volume.delivered + rescued):
        yield (
            f"About {percent(rescued, volume.delivered + rescued)} of the good mail had to be rescued. "
            "Learn more good mail with `spamodds sweep`. If that does not help, raise `thresholds.tag` by 1."
        )
    if missed >= ENOUGH_CORRECTIONS and missed > MANY_MISSES * (volume.spam + missed):
        yield (
            f"About {percent(missed, volume.spam + missed)} of the spam got through and was reported. "
            "Label the most doubtful messages with `spamodds review` each day."
        )
    if volume.incoming >= ENOUGH_MAIL and not (missed or rescued or report.domain or report.warnings):
        yield (
            "No corrections reached the filter, so its mistakes are not known. Ask users to move mail into "
            "and out of Junk, and make sure that `spamodds sweep` runs or that the IMAP server reports moves."
        )
    if latest.shadow and settings.policy.shadow:
        yield "Read `spamodds status --shadow`. If you agree with its verdicts, turn off `policy.shadow`."
    if volume.quarantined and not volume.shadow and settings.kept.enabled:
        yield "Look through the quarantined mail with `spamodds kept list` before it expires."
