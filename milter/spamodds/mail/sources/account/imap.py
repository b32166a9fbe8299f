"""An IMAP account, read over verified TLS and left exactly as it was found."""

import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from imapclient import IMAPClient, exceptions

from spamodds.errors import AccessError, NoInputError, TemporaryError, UnavailableError, UsageError
from spamodds.label import Label
from spamodds.mail import mime
from spamodds.mail.delivery import OWN_HEADERS
from spamodds.mail.sources.account.store import Folder, Stored, moved_meanwhile
from spamodds.mail.sources.item import Entry, Item, Problem, gather

PORTS = {"imaps": 993, "imap": 143}
TIMEOUT_SECONDS = 60
# Servers limit the length of a command, and a reply is held whole.
FETCH_MESSAGES = 500
FETCH_BYTES = 4 * 1024 * 1024
SEARCH_MESSAGES = 20_000


class Address(NamedTuple):
    scheme: str
    user: str
    host: str
    port: int

    @classmethod
    def parse(cls, url: str) -> "Address":
        # No message here repeats the address, as there may be a password in it.
        shape = "write the mailbox as imaps://USER@HOST[:PORT], or imap://... for STARTTLS"
        try:
            parts = urlsplit(url)
            port = parts.port
        except ValueError:
            raise UsageError(shape) from None
        if parts.password is not None:
            raise UsageError("other users can see a password in the address; use --password-file")
        if parts.scheme not in PORTS or not (parts.username and parts.hostname) or parts.path.strip("/"):
            raise UsageError(shape)
        return cls(parts.scheme, unquote(parts.username), parts.hostname, port or PORTS[parts.scheme])

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{self.user}@{host}" + (
            "" if self.port == PORTS[self.scheme] else f":{self.port}"
        )


@contextmanager
def connect(address: Address, password: str, ca_file: str | None) -> Iterator["Imap"]:
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise NoInputError(f"cannot read certificates from {ca_file}: {error.strerror}") from error
    implicit = address.scheme == "imaps"
    with opening(address):
        client = IMAPClient(
            address.host, address.port, ssl=implicit, ssl_context=context, timeout=TIMEOUT_SECONDS
        )
    with client:
        with opening(address):
            if not implicit:
                client.starttls(context)
            # LOGIN cannot carry a password that is not ASCII.
            (client.plain_login if client.has_capability("AUTH=PLAIN") else client.login)(
                address.user, password
            )
        yield Imap(client, str(address))


@contextmanager
def opening(address: Address) -> Iterator[None]:
    try:
        yield
    except ssl.SSLCertVerificationError as error:
        raise UnavailableError(
            f"{address}: the server's certificate is not trusted: {error.verify_message}\n"
            "if it is your own, give it or its authority with --ca-file"
        ) from error
    except exceptions.LoginError as error:
        raise AccessError(f"{address}: the server refused the login: {error}") from error
    except exceptions.CapabilityError as error:
        raise UnavailableError(f"{address}: the server offers no TLS, so no password was sent") from error
    except ssl.SSLError as error:
        raise UnavailableError(
            f"{address}: TLS failed ({error.reason}); a STARTTLS port needs imap://"
        ) from error
    except (OSError, UnicodeError, exceptions.IMAPClientError) as error:
        raise UnavailableError(f"{address}: cannot connect: {error}") from error


class Imap:
    def __init__(self, client: Any, source: str) -> None:
        self.client = client
        self.source = source
        self.validity: dict[Folder, int] = {}

    @contextmanager
    def talking(self) -> Iterator[None]:
        try:
            yield
        except (OSError, exceptions.IMAPClientError) as error:
            raise TemporaryError(f"{self.source}: {error}\nrun the command again to carry on") from error

    def folders(self) -> list[Folder]:
        with self.talking():
            listed = self.client.list_folders()
            _, *others = self.client.namespace() if self.client.has_capability("NAMESPACE") else [()]
        foreign = tuple(prefix for spaces in others for prefix, _ in spaces or () if prefix)
        found = []
        for attributes, separator, name in listed:
            flags = lower_case(attributes)
            if not flags & {"\\noselect", "\\nonexistent"}:
                path = tuple(name.split(separator.decode())) if separator else (name,)
                found.append(Folder(name, path, flags, shared=name.startswith(foreign)))
        return found

    def examine(self, folder: Folder) -> int:
        """Open the folder read-only, and count its messages."""
        state = self.client.select_folder(folder.place, readonly=True)
        if self.validity.setdefault(folder, state[b"UIDVALIDITY"]) != state[b"UIDVALIDITY"]:
            raise exceptions.IMAPClientAbortError(f"the server renumbered {folder.name}")
        return int(state[b"EXISTS"])

    def messages(self, folder: Folder) -> list[Stored] | Problem:
        with self.talking():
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
                Stored(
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
        for start in range(0, len(uids), FETCH_MESSAGES):
            some = uids[start : start + FETCH_MESSAGES]
            replies = self.client.fetch(some, wanted)
            yield from ((uid, replies.get(uid, {})) for uid in some)

    def sections(self, messages: Sequence[Stored], section: str) -> Iterator[bytes]:
        """That section of each message. PEEK keeps the server from marking it as read."""
        for _, reply in self.fetch([int(message.place) for message in messages], f"BODY.PEEK{section}"):
            yield next((data for name, data in reply.items() if name.startswith(b"BODY[") and data), b"")

    def own_verdicts(self, folder: Folder, messages: Sequence[Stored]) -> Iterator[str]:
        with self.talking():
            self.examine(folder)
            for headers in self.sections(messages, f"[HEADER.FIELDS ({' '.join(OWN_HEADERS)})]"):
                yield mime.parse(headers).own_verdict

    def read(
        self, folder: Folder, messages: Sequence[Stored], label: Label
    ) -> Iterator[tuple[Stored, Entry]]:
        with self.talking():
            self.examine(folder)
            for batch in batches(messages):
                if batch[0].size > FETCH_BYTES:
                    contents = [gather(self.in_pieces(batch[0]))]
                else:
                    contents = [gather([raw]) for raw in self.sections(batch, "[]")]
                for message, content in zip(batch, contents, strict=True):
                    name = f"{folder.name}:{message.place}"
                    yield message, Item(name, label, content) if content else moved_meanwhile(name)

    def in_pieces(self, message: Stored) -> Iterator[bytes]:
        # Some servers only estimate the size, so it is a short piece that marks the end.
        for start in range(0, mime.MAX_MESSAGE_BYTES + 1, FETCH_BYTES):
            [piece] = self.sections([message], f"[]<{start}.{FETCH_BYTES}>")
            yield piece
            if len(piece) < FETCH_BYTES:
                return


def lower_case(flags: Sequence[bytes | int]) -> frozenset[str]:
    return frozenset(flag.decode(errors="replace").lower() for flag in flags if isinstance(flag, bytes))


def batches(messages: Sequence[Stored]) -> Iterator[list[Stored]]:
    batch: list[Stored] = []
    size = 0
    for message in messages:
        if batch and (size + message.size > FETCH_BYTES or len(batch) == FETCH_MESSAGES):
            yield batch
            batch, size = [], 0
        batch.append(message)
        size += message.size
    if batch:
        yield batch
