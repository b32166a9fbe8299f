"""How format-1.sqlite.gz was made: python -m tests.ledger.format_1

Once a release has written format 1 ledgers, the file must never be made again.
"""

import gzip
import tempfile
from pathlib import Path

from spamodds.ledger.records import Kind
from testkit import sample
from testkit.ledger import HAM, SPAM, Host

PATH = Path(__file__).with_name("format-1.sqlite.gz")
# Kept here, since the sample mail may change.
CORRECTED = (
    b"From: a@example.org\nSubject: =?utf-8?q?caf=C3=A9?=\nMessage-ID: <1@example.org>\n\nSee you at ten.\n"
)
FORGOTTEN = b"From: b@example.org\nSubject: private\n\nThis was erased.\n"


def make(folder):
    host = Host(folder)
    host.learn(HAM, *sample.HAM[:55], FORGOTTEN, kind=Kind.MAILBOX, source="/home/ann/Maildir")
    host.learn(SPAM, *sample.SPAM[:55], CORRECTED, source="/srv/mail/spam")
    host.trainer.report(CORRECTED, HAM, "ann@example.org")
    host.forget(FORGOTTEN)
    host.learn(SPAM, *sample.SPAM[55:58], source="/srv/mail/more")
    # Long enough that every later release finds this undo's messages still kept.
    host.trainer.limits = host.trainer.limits._replace(keep_seconds=1e10)
    host.undo()
    host.trainer.close()
    PATH.write_bytes(gzip.compress((host.state / "ledger.sqlite").read_bytes(), mtime=0))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        make(Path(name))
