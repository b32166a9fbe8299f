"""An IMAP account, read and left exactly as it was found."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import Any

from imapclient import exceptions

from spamodds.chunks import chunked
from spamodds.errors import TemporaryError, UnavailableError
from spamodds.label import Label
from spamodds.mail import limits, mime
from spamodds.mail.delivery import OWN_HEADERS
from spamodds.sources.account.store import Folder, ListedMessage, moved_meanwhile
from spamodds.sources.item import Entry, Item, Problem, gather

# Servers limit the length of a command, and a reply is held whole.
FETCH_MESSAGES = 500
FETCH_BYTES = 4 * 1024 * 1024
SEARCH_MESSAGES = 20_000
# Enough to halve a fetch down to the few messages that make it fail.
MAX_FAILURES_IN_A_ROW = 20
FAILURES = (OSError, exceptions.IMAPClientError)


class Imap:
    def __init__(self, source: str, log_in: Callable[[], Any]) -> None:
        self.log_in = log_in
        self.client = log_in()
        self.source = source
        self.failures = 0
        self.validity: dict[Folder, int] = {}

    def close(self) -> None:
        # This logs out, or failing that closes the socket.
        self.client.__exit__(None, None, None)

    @contextmanager
    def reporting_failure(self) -> Iterator[None]:
        try:
            yield
        except (*FAILURES, UnavailableError) as error:
            raise TemporaryError(
                f"lost the IMAP server: {error}\nrun the command again to continue"
            ) from error

    def folders(self) -> list[Folder]:
        with self.reporting_failure():
            listed = self.client.list_folders()
            _, *others = self.client.namespace() if self.client.has_capability("NAMESPACE") else [()]
        shared_prefixes = tuple(prefix for spaces in others for prefix, _ in spaces or () if prefix)
        found = []
        for attributes, separator, name in listed:
            flags = lower_case(attributes)
            if not flags & {"\\noselect", "\\nonexistent"}:
                path = tuple(name.split(separator.decode())) if separator else (name,)
                found.append(Folder(name, path, flags, shared=name.startswith(shared_prefixes)))
        return found

    def examine(self, folder: Folder) -> int:
        """Open the folder read-only, and count its messages."""
        state = self.client.select_folder(folder.place, readonly=True)
        if self.validity.setdefault(folder, state[b"UIDVALIDITY"]) != state[b"UIDVALIDITY"]:
            raise exceptions.IMAPClientAbortError(f"the server renumbered {folder.name}")
        return int(state[b"EXISTS"])

    def messages(self, folder: Folder) -> list[ListedMessage] | Problem:
        with self.reporting_failure():
            try:
                count = self.examine(folder)
            except exceptions.IMAPClientAbortError:
                raise
            except exceptions.IMAPClientError as error:
                return Problem(folder.name, str(error))
            spans = (
                f"{at + 1}:{min(at + SEARCH_MESSAGES, count)}" for at in range(0, count, SEARCH_MESSAGES)
            )
            uids = sorted({uid for span in spans for uid in self.client.search(span)})
            return [
                ListedMessage(
                    str(uid),
                    f"{self.validity[folder]}.{uid}",
                    lower_case(reply[b"FLAGS"]),
                    reply[b"INTERNALDATE"].timestamp() if reply[b"INTERNALDATE"] else 0,
                    reply[b"RFC822.SIZE"],
                )
                for uid, reply in self.fetch(uids, "FLAGS", "INTERNALDATE", "RFC822.SIZE")
                if b"INTERNALDATE" in reply
            ]

    def fetch(self, uids: Sequence[int], *wanted: str) -> Iterator[tuple[int, dict[bytes, Any]]]:
        for some in chunked(uids, FETCH_MESSAGES):
            replies = self.client.fetch(some, wanted)
            yield from ((uid, replies.get(uid, {})) for uid in some)

    def sections(self, messages: Sequence[ListedMessage], section: str) -> Iterator[bytes]:
        """That section of each message. PEEK keeps the server from marking it as read."""
        for _, reply in self.fetch([int(message.place) for message in messages], f"BODY.PEEK{section}"):
            yield next((data for name, data in reply.items() if name.startswith(b"BODY[") and data), b"")

    def own_verdicts(self, folder: Folder, messages: Sequence[ListedMessage]) -> Iterator[str]:
        with self.reporting_failure():
            self.examine(folder)
            for headers in self.sections(messages, f"[HEADER.FIELDS ({' '.join(OWN_HEADERS)})]"):
                yield mime.parse(headers).own_verdict

    def read(
        self, folder: Folder, messages: Sequence[ListedMessage], label: Label
    ) -> Iterator[tuple[ListedMessage, Entry]]:
        with self.reporting_failure():
            self.examine(folder)
            for batch in batches(messages):
                yield from zip(batch, self.entries(folder, batch, label), strict=True)

    def entries(self, folder: Folder, batch: list[ListedMessage], label: Label) -> Iterator[Entry]:
        """A server hangs up on a message that it cannot read, which must not keep us from the others."""
        names = [f"{folder.name}:{message.place}" for message in batch]
        try:
            if batch[0].size > FETCH_BYTES:
                contents = [gather(self.in_pieces(batch[0]))]
            else:
                contents = [gather([raw]) for raw in self.sections(batch, "[]")]
        except FAILURES as error:
            self.failures += 1
            if self.failures > MAX_FAILURES_IN_A_ROW:
                raise
            self.close()
            self.client = self.log_in()
            self.examine(folder)
            if len(batch) == 1:
                yield Problem(names[0], f"the server did not send it: {error}", os.EX_TEMPFAIL)
                return
            for half in (batch[: len(batch) // 2], batch[len(batch) // 2 :]):
                yield from self.entries(folder, half, label)
            return
        self.failures = 0
        for name, content in zip(names, contents, strict=True):
            yield Item(name, label, content) if content else moved_meanwhile(name)

    def in_pieces(self, message: ListedMessage) -> Iterator[bytes]:
        # Some servers only estimate the size, so it is a short piece that marks the end.
        for start in range(0, limits.MAX_MESSAGE_BYTES + 1, FETCH_BYTES):
            [piece] = self.sections([message], f"[]<{start}.{FETCH_BYTES}>")
            yield piece
            if len(piece) < FETCH_BYTES:
                return


def lower_case(flags: Sequence[bytes | int]) -> frozenset[str]:
    return frozenset(flag.decode(errors="replace").lower() for flag in flags if isinstance(flag, bytes))


def batches(messages: Sequence[ListedMessage]) -> Iterator[list[ListedMessage]]:
    """A large message comes alone, as it is fetched in pieces."""
    for large, run in groupby(messages, lambda message: message.size > FETCH_BYTES):
        yield from chunked(run, 1 if large else FETCH_MESSAGES, lambda message: message.size, FETCH_BYTES)
