"""TELL: learn or forget a message, and answer once that is durable."""

import os
import socket
import stat
from collections import deque

from spamodds.daemon.log import log
from spamodds.daemon.spamd.wire import ProtocolError, Request, SpamdConnection, success
from spamodds.errors import AccessError, DataError
from spamodds.filter.trainer import UNKNOWN_REPORTER, Trainer
from spamodds.label import Label
from spamodds.ledger.records import Outcome
from spamodds.mail import mime
from spamodds.mail.attached import unwrapped
from spamodds.mail.recipient import original_recipient
from spamodds.policy.lists import Networks
from spamodds.printable import printable
from spamodds.settings.spamd import SpamdSettings
from spamodds.sources.item import gather
from spamodds.sources.stream import peek

MAX_REPORTER_CHARS = 320


def tell(client: SpamdConnection, request: Request, trainer: Trainer, refusal: str) -> None:
    # Read all first: a client that is still writing would see a broken pipe instead of the reason.
    opening, chunks = peek(client.message(request))
    content = gather(chunks)
    deque(chunks, maxlen=0)
    if refusal:
        raise AccessError(refusal)
    label = label_of(request)
    if "content-length" not in request.headers:
        raise ProtocolError("TELL needs a Content-length header, so that a truncated message is not learned")
    if isinstance(content, bytes) and not content.strip():
        raise DataError("the message is empty")
    reporter = printable(request.headers.get("user", ""))[:MAX_REPORTER_CHARS] or UNKNOWN_REPORTER
    message = mime.parse(unwrapped(content)) if isinstance(content, bytes) else content
    outcome = trainer.report(message, label, reporter, original_recipient(opening))
    if outcome is Outcome.REFUSED:
        raise DataError("the GTUBE test message is never learned")
    log(f"report: label={label or 'none'} outcome={outcome} reporter={reporter}")
    client.send(success({"DidSet" if label else "DidRemove": "local"} if outcome.changed else {}))


def label_of(request: Request) -> Label | None:
    """None to forget. The "remote" databases of `spamc --reporttype` do not exist here."""
    sets, removes = ("local" in request.headers.get(name, "").lower() for name in ("set", "remove"))
    if sets == removes:
        raise ProtocolError("TELL needs either Set: local or Remove: local")
    try:
        return Label(request.headers.get("message-class", "").lower()) if sets else None
    except ValueError:
        raise ProtocolError("Message-class must be spam or ham") from None


def why_training_is_refused(link: socket.socket, settings: SpamdSettings) -> str:
    """Empty if this connection's client may train the filter."""
    if settings.tell == "never":
        return "learning is turned off by spamd.tell"
    if settings.tell == "anyone" or is_guarded(link):
        return ""
    if link.family == socket.AF_UNIX:
        return "learning needs a unix socket that is closed to other users; see spamd.tell"
    client = link.getpeername()[0]
    if Networks(settings.tell_networks).containing(client):
        return ""
    return f"{client} may not train the filter over TCP; see spamd.tell_networks"


def is_guarded(link: socket.socket) -> bool:
    # An abstract socket's name is bytes, and it has no permissions.
    if link.family != socket.AF_UNIX or not isinstance(path := link.getsockname(), str):
        return False
    return not os.stat(path).st_mode & stat.S_IWOTH  # noqa: PTH116
