"""The project's sample mail, as bytes."""

import contextlib
import mailbox

from tests.servers.basics import CHECKOUT

FOLDER = CHECKOUT / "sample"


def _messages(label):
    with contextlib.closing(mailbox.mbox(FOLDER / label / f"{label}.mbox", create=False)) as box:
        return [box.get_bytes(key) for key in box.iterkeys()]


HAM, SPAM = _messages("ham"), _messages("spam")
