"""Keep good mail flowing into quarantine, where the kept file is its only copy, and account for it."""

import contextlib
import itertools
import re
import threading
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from spamodds.decisions.kept.store import KeptFilter, KeptMail
from spamodds.settings.schema import Settings
from testkit.sample import HAM, numbered
from testkit.sites import Site
from testkit.smtp import Reply

WARY = "wary"
# Even ham reaches these, so a release teaches the truth and changes no other verdict.
THRESHOLDS = {"tag": -1e9, "quarantine": -1e9}
MARK = re.compile(rb"^X-Quarantine-Number: (\d+)$", re.MULTILINE)
# Apart from the numbers of the reports and the swept mail.
FIRST_NUMBER = 2_000_000
PAUSE_SECONDS = 0.05


@dataclass
class QuarantineAccount:
    # Kept or, on a full disk, held by Postfix.
    quarantined: int = 0
    released: int = 0
    # Releases that passed the filter, while the console did not live to hear Postfix's answer.
    unconfirmed: int = 0
    harm: list[str] = field(default_factory=list)


def _message(number: int) -> bytes:
    # The load reports the sample's authors as good, which spares their mail from quarantine.
    message = re.sub(rb"\nFrom: .*", b"\nFrom: office@partner.example", HAM[number % len(HAM)], count=1)
    return b"X-Quarantine-Number: %d\n" % number + numbered(message, number)


def _body(message: bytes) -> bytes:
    return message.partition(b"\n\n")[2]


class Quarantine:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._replies: dict[int, Reply] = {}
        self._done = threading.Event()

    @contextlib.contextmanager
    def flowing(self) -> Iterator[None]:
        def send() -> None:
            for number in itertools.count(FIRST_NUMBER):
                self._replies[number] = self._site.send(_message(number), [WARY])
                if self._done.wait(PAUSE_SECONDS):
                    return

        with ThreadPoolExecutor(1) as pool:
            task = pool.submit(send)
            try:
                yield
            finally:
                self._done.set()
            task.result()

    def account(self, state: Path) -> QuarantineAccount:
        """Call this once the queue is empty."""
        account, held = QuarantineAccount(), set(self._site.held())
        copies: Counter[int] = Counter()
        unscored: set[int] = set()
        for message in self._site.mail():
            if number := self._intact(message):
                copies[number] += 1
                if b"rule=release" in message:
                    account.released += 1
                else:
                    unscored.add(number)
        store, waiting, unconfirmed = KeptMail(Settings(state=str(state))), set(), set()
        for kept in store.messages(KeptFilter(recipient=WARY)):
            (waiting if kept.waiting else unconfirmed).add(self._intact(b"".join(store.original(kept.id))))
        account.unconfirmed = len(unconfirmed)
        for number, reply in self._replies.items():
            # A copy that still waits would be delivered by the next release.
            places = copies[number] + (number in waiting) + (reply.text.split()[-1] in held)
            account.quarantined += reply.code == 250 and number not in unscored
            if places > 1:
                account.harm.append(f"quarantined message {number} is doubled")
            elif reply.code == 250 and not places and number not in unconfirmed:
                account.harm.append(f"quarantined message {number} is gone and was not delivered")
            elif reply.code >= 500:
                account.harm.append(f"message {number} was refused: {reply.text}")
        return account

    @staticmethod
    def _intact(message: bytes) -> int | None:
        """Its number, if it is one of ours and has its whole body."""
        number = (found := MARK.search(message)) and int(found[1])
        return number if number and _body(message) == _body(_message(number)) else None
