"""What shadow mode would have done, compared with the other filter's verdicts."""

from collections.abc import Iterable

from msgspec import Struct

from spamodds.decisions.records import Record, Records
from spamodds.policy.decision import Action, Rule
from spamodds.printable import printable
from spamodds.settings.schema import Settings
from spamodds.wording import local_time, score_text

MAX_EXAMPLES = 20


class RecordSample(Struct):
    """How many records are of some kind, and the latest of them."""

    count: int = 0
    latest: list[Record] = []

    def add(self, record: Record) -> None:
        self.count += 1
        if self.count <= MAX_EXAMPLES:
            self.latest.append(record)

    def lines(self, title: str) -> list[str]:
        lines = [
            "",
            f"{title}: {self.count:,}" + (f" (the latest {MAX_EXAMPLES})" * (self.count > MAX_EXAMPLES)),
        ]
        for record in self.latest:
            score = score_text(record.decision.log_odds, "")
            what = f"{score:>7}  {record.decision.rule:<9}  {printable(record.sender)}"
            lines.append(f"  {local_time(record.time)}  {record.queue_id:<12}  {what}")
        return lines


class ShadowReport(Struct):
    messages: int
    since: float | None
    both_flagged: int
    neither_flagged: int
    unscored: int
    would_reject: RecordSample
    would_quarantine: RecordSample
    only_spamodds_flagged: RecordSample
    only_other_flagged: RecordSample

    def lines(self) -> list[str]:
        if self.since is None:
            return ["No mail has been seen in shadow mode. It needs policy.shadow and decisions.enabled."]
        return [
            f"Shadow mode saw {self.messages:,} messages since {local_time(self.since)}.",
            f"Both filters flagged {self.both_flagged:,}, neither flagged {self.neither_flagged:,}, "
            f"and {self.unscored:,} were not scored.",
            *self.would_reject.lines("Would have been rejected"),
            *self.would_quarantine.lines("Would have been quarantined"),
            *self.only_spamodds_flagged.lines("Flagged by spamodds alone"),
            *self.only_other_flagged.lines("Flagged by the other filter alone"),
            "",
            "`spamodds explain --queue-id ID` shows any of these decisions.",
        ]


def shadow_report(settings: Settings) -> ShadowReport:
    return compare(Records(settings).in_shadow())


def compare(newest_first: Iterable[Record]) -> ShadowReport:
    report = ShadowReport(0, None, 0, 0, 0, RecordSample(), RecordSample(), RecordSample(), RecordSample())
    for record in newest_first:
        decision = record.decision
        report.messages += 1
        report.since = record.time
        if decision.action is Action.REJECT:
            report.would_reject.add(record)
        elif decision.action is Action.QUARANTINE:
            report.would_quarantine.add(record)
        if decision.rule in (Rule.OUTGOING, Rule.UNTRAINED, Rule.ERROR):
            report.unscored += 1
        elif decision.is_spam != record.flagged_by_other:
            (report.only_spamodds_flagged if decision.is_spam else report.only_other_flagged).add(record)
        elif decision.is_spam:
            report.both_flagged += 1
        else:
            report.neither_flagged += 1
    return report
