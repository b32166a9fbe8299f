"""What the daemon notes about outgoing mail."""

from spamodds.daemon import counters
from spamodds.daemon.log import warn
from spamodds.decisions.bursts import Bursts
from spamodds.policy.decision import Envelope, ScanResult
from spamodds.settings.addresses import NULL_SENDER
from spamodds.settings.schema import Settings
from spamodds.state import StateFolder


class OutgoingMail:
    def __init__(self, settings: Settings, shared: counters.CounterRow) -> None:
        self._settings = settings
        self._counters = shared
        self._bursts = Bursts(StateFolder(settings.state))

    def is_in_burst(self, envelope: Envelope) -> bool:
        return self._bursts.has(login_of(envelope))

    def note(self, envelope: Envelope, scan: ScanResult, queue_id: str) -> None:
        if (login := login_of(envelope)) and scan.reaches(self._settings.outgoing.spam_score):
            self._count_spam(login, queue_id)

    def _count_spam(self, login: str, queue_id: str) -> None:
        self._counters.add(counters.OUTGOING_SPAM)
        if burst := self._bursts.count_spam(login, queue_id, self._settings.outgoing.burst_messages):
            self._counters.add(counters.BURSTS)
            fate = "is deferred from now on" if self._settings.defers_bursts else "still passes"
            warn(
                f"{queue_id}: the login {login} may be stolen: it sent a burst of {burst.messages} spam "
                f"within an hour. Its mail {fate}; see `spamodds bursts`"
            )


def login_of(envelope: Envelope) -> str:
    """A webmail or an internal server may not log in, and then the sender stands for the user."""
    return envelope.login or ("" if envelope.sender == NULL_SENDER else envelope.sender)
