"""The project's sample mail, as bytes."""

import contextlib
import mailbox
import re

from testkit.basics import CHECKOUT

FOLDER = CHECKOUT / "sample"


def _messages(label):
    with contextlib.closing(mailbox.mbox(FOLDER / label / f"{label}.mbox", create=False)) as box:
        return [box.get_bytes(key) for key in box.iterkeys()]


HAM, SPAM = _messages("ham"), _messages("spam")
GTUBE = b"Subject: a test\n\nXJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X\n"


def numbered(message, number):
    """A message that reads the same, but is another one to the ledger."""
    return message.replace(b"\nSubject: ", b"\nSubject: [%d] " % number, 1)


def spam_headers(message):
    """The name and unfolded value of each X-Spam header, sorted."""
    head = re.split(rb"\r?\n\r?\n", message, maxsplit=1)[0].decode(errors="replace")
    found = re.findall(r"^(x-spam[^:\s]*)[ \t]*:(.*(?:\n[ \t].*)*)", head, re.IGNORECASE | re.MULTILINE)
    return sorted((name, " ".join(value.split())) for name, value in found)
