"""How format-2.sqlite.gz was made: python -m tests.ledger.format_2

Once a release has written format 2 ledgers, the file must never be made again.
"""

import gzip
import tempfile
from pathlib import Path
from unittest import mock

from spamodds.ledger import contacts
from spamodds.ledger.records import Batch, Kind
from spamodds.strength import Strength
from testkit import sample
from testkit.ledger import HAM, SPAM, Host
from tests.ledger.format_1 import CORRECTED, FORGOTTEN

PATH = Path(__file__).with_name("format-2.sqlite.gz")
ANN, BOB, PARTNER = "ann@example.org", "bob", "partner@example.net"
ALIAS = "info@example.org"
NEWSLETTER = (
    b"Received: from mail.example.com (mail.example.com [192.0.2.7]) by mx.example.org with ESMTP id 1\n"
    b"From: news@example.com\nList-Id: <news.example.com>\nSubject: News\n\nhttps://example.com/1\n"
)
# Late enough that every later release finds nothing expired.
LEARNED, EXPIRES = 9e9, 1e10


def make(folder):
    host = Host(folder)
    host.sweep(ANN, Strength.READ, HAM, *sample.HAM[:55], FORGOTTEN)
    host.sweep(BOB, Strength.UNCHALLENGED, SPAM, *sample.SPAM[:55])
    host.learn(HAM, CORRECTED, source="/srv/mail/ham")
    host.move(BOB, SPAM, CORRECTED)
    host.forget(FORGOTTEN)
    host.trainer.report(NEWSLETTER, HAM, ANN, ALIAS)
    host.move("carl", SPAM, NEWSLETTER)
    with host.trainer.ledger.writing() as writer:
        contact = contacts.Contact(ANN, PARTNER, writer.site_key.hash("fixture", ANN, PARTNER), EXPIRES)
        contacts.remember(writer, Batch(Kind.SENT, "milter", ANN), [contact])
    host.trainer.close()
    PATH.write_bytes(gzip.compress((host.state / "ledger.sqlite").read_bytes(), mtime=0))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, mock.patch("time.time", return_value=LEARNED):
        make(Path(name))
