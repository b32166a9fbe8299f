"""What the daemon notes about outgoing mail: the spam of each login, and to whom users write."""

import time

from spamodds.daemon import counters
from spamodds.daemon.log import warn
from spamodds.daemon.transaction import Transaction
from spamodds.decisions.bursts import Bursts
from spamodds.filter.correspondents.links import SentLink, burst_link, links_of_sent
from spamodds.filter.correspondents.pending import SentNote
from spamodds.filter.correspondents.relations import links_of_list_mail
from spamodds.filter.scorer import Scorer
from spamodds.mail.conversation import list_address
from spamodds.mail.message import Message
from spamodds.policy.decision import Envelope, ScanResult
from spamodds.settings.addresses import NULL_SENDER
from spamodds.settings.schema import Settings
from spamodds.state import StateFolder

# A sender can be made up for each message, and must not fill the state folder.
MAX_SENDERS_COUNTED = 1000


class OutgoingMail:
    def __init__(self, settings: Settings, scorer: Scorer, shared: counters.CounterRow) -> None:
        self._settings = settings
        self._scorer = scorer
        self._counters = shared
        self._bursts = Bursts(StateFolder(settings.state))
        # For each login in a burst, the last hour that this worker has marked.
        self._marked: dict[str, SentLink] = {}

    def is_in_burst(self, envelope: Envelope) -> bool:
        return self._bursts.has(login_of(envelope))

    def note(self, transaction: Transaction, message: Message, scan: ScanResult, queue_id: str) -> None:
        envelope = transaction.envelope
        if not (login := login_of(envelope)):
            return
        is_spam = scan.reaches(self._settings.outgoing.spam_score)
        begins_burst = is_spam and self._count_spam(envelope, queue_id)
        if envelope.in_burst:
            if self._marked.get(login) != (hour := burst_link(login, time.time())):
                self._marked[login] = hour
                self._mark_burst(envelope)
        elif not (begins_burst or scan.gtube) and is_senders_own(transaction, scan.author):
            # Where the model mistakes a question for spam, it will mistake the answer too. If this is
            # spam after all, the burst undoes it.
            links = links_of_sent(message, [envelope.sender, login], envelope.recipients)
            if links:
                self._scorer.pending.add(SentNote(login, time.time(), links, self._bursts.has_spam(login)))

    def note_list_mail(self, envelope: Envelope, message: Message) -> None:
        """Incoming mail may show that what a user sent has been published."""
        if list_address(message) and (known := self._scorer.known_links()):
            for recipient in envelope.recipients:
                if links := links_of_list_mail(recipient, message, known):
                    self._scorer.pending.add(SentNote(links[0].user, time.time(), links))

    def _count_spam(self, envelope: Envelope, queue_id: str) -> bool:
        """Whether this one makes a burst."""
        login = login_of(envelope)
        self._counters.add(counters.OUTGOING_SPAM)
        is_new_sender = not (envelope.login or self._bursts.has_spam(login))
        if is_new_sender and self._bursts.logins_with_spam() >= MAX_SENDERS_COUNTED:
            return False
        if burst := self._bursts.count_spam(login, queue_id, self._settings.outgoing.burst_messages):
            self._counters.add(counters.BURSTS)
            fate = "is deferred from now on" if self._settings.defers_bursts else "still passes"
            warn(
                f"{queue_id}: the login {login} may be stolen: it sent a burst of {burst.messages} spam "
                f"within an hour. Its mail {fate}; see `spamodds bursts`"
            )
            self._mark_burst(envelope, burst.started)
        return bool(burst)

    def _mark_burst(self, envelope: Envelope, started: float | None = None) -> None:
        """Tell the sweep of any host to pass over what lies in Sent from this time."""
        login, now = login_of(envelope), time.time()
        links = {
            burst_link(user, moment) for user in (login, envelope.sender) for moment in (started or now, now)
        }
        self._scorer.pending.add(SentNote(login, now, sorted(links), burst_from=started))


def is_senders_own(transaction: Transaction, author: str) -> bool:
    """A bounce has no sender. Redirected mail has been delivered before, or keeps a stranger's From."""
    envelope = transaction.envelope
    if "@" not in envelope.sender or transaction.incoming_headers.was_delivered:
        return False
    return author in ("", envelope.login) or author.rpartition("@")[2] == envelope.sender.rpartition("@")[2]


def login_of(envelope: Envelope) -> str:
    """A webmail or an internal server may not log in, and then the sender stands for the user."""
    return envelope.login or ("" if envelope.sender == NULL_SENDER else envelope.sender)
