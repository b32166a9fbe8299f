"""Keep mail and reports flowing into a site, and account for each afterwards."""

import contextlib
import itertools
import re
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from testkit.basics import wait_for
from testkit.sample import HAM, SPAM, numbered, spam_headers
from testkit.sites import Site
from testkit.spamc import exchange, report

SENDERS = 6
STRICT = "strict"
# What is sent in turn: the message, whether it is spam, and its recipient. Only STRICT refuses spam.
MIX = [(HAM[1], False, STRICT), (SPAM[1], True, "user"), (HAM[4], False, STRICT), (SPAM[0], True, STRICT)]
NUMBER = re.compile(rb"^X-Number: (\d+)$", re.MULTILINE)
PAUSE_SECONDS = 0.02


@dataclass
class Account:
    sent: int = 0
    delivered: int = 0
    spam_refused: int = 0
    deferred: int = 0
    # Delivered with no verdict, as while the model is rebuilt.
    unscored: int = 0
    reports: int = 0
    lost: int = 0
    doubled: int = 0
    wrongly_refused: int = 0
    # Delivered with the wrong verdict, with the sender's forged one, or with no status at all.
    misjudged: int = 0
    reports_lost: int = 0

    @property
    def harm(self) -> int:
        return self.lost + self.doubled + self.wrongly_refused + self.misjudged + self.reports_lost


class Load:
    def __init__(self, site: Site, spamd: Path) -> None:
        self._site = site
        self._spamd = spamd
        self._numbers = itertools.count()
        self._codes: dict[int, int] = {}
        self._acknowledged: list[bytes] = []
        self._done = threading.Event()

    @contextlib.contextmanager
    def flowing(self) -> Iterator[None]:
        with ThreadPoolExecutor(SENDERS + 1) as pool:
            tasks = [pool.submit(work) for work in [self._send_mail] * SENDERS + [self._send_reports]]
            try:
                yield
            finally:
                self._done.set()
            for task in tasks:
                task.result()

    def await_acceptance(self, count: int = 30) -> None:
        """Return once this many more messages have been accepted."""

        def accepted() -> int:
            return list(self._codes.values()).count(250)

        goal = accepted() + count
        wait_for(lambda: accepted() >= goal, "mail to flow", 60, self._site.spamodds.log)

    def _send_mail(self) -> None:
        while not self._done.is_set():
            number = next(self._numbers)
            message, _, user = MIX[number % len(MIX)]
            head = b"X-Number: %d\nX-Spam-Status: forged\n" % number
            self._codes[number] = code = self._site.send(head + message, [user]).code
            if code // 100 == 4:
                time.sleep(PAUSE_SECONDS)

    def _send_reports(self) -> None:
        for number in itertools.count():
            if self._done.wait(PAUSE_SECONDS):
                return
            label, sample = [("ham", HAM), ("spam", SPAM)][number % 2]
            request = report(numbered(sample[number // 2 % len(sample)], number), label)
            with contextlib.suppress(OSError):
                if b"DidSet" in exchange(self._spamd, request):
                    self._acknowledged.append(request)

    def account(self) -> Account:
        self._site.mta.drain(seconds=300)
        account = Account(sent=len(self._codes), reports=len(self._acknowledged))
        copies: Counter[int] = Counter()
        for message in self._site.mail():
            copies[number := int(NUMBER.search(message)[1])] += 1
            statuses = [
                value.split(",")[0] for name, value in spam_headers(message) if name == "X-Spam-Status"
            ]
            if statuses in (["Untrained"], ["Error"]):
                account.unscored += 1
            else:
                account.misjudged += statuses != ["Yes" if MIX[number % len(MIX)][1] else "No"]
        for number, code in self._codes.items():
            _, is_spam, user = MIX[number % len(MIX)]
            account.delivered += code == 250 and copies[number] == 1
            account.lost += code == 250 and copies[number] == 0
            # A deferred message is sent again, so a copy of it now would be one too many.
            account.doubled += copies[number] > (code == 250)
            account.deferred += code // 100 == 4
            account.spam_refused += code >= 500 and is_spam and user == STRICT
            account.wrongly_refused += code >= 500 and not (is_spam and user == STRICT)
        # A report that was kept changes nothing the second time.
        replies = [exchange(self._spamd, request) for request in self._acknowledged]
        account.reports_lost = sum(reply != b"SPAMD/1.1 0 EX_OK\r\n\r\n" for reply in replies)
        return account
