"""Find all that the ledger holds on one person, and take their name out of its history."""

import html
import re
import unicodedata
from collections.abc import Iterator
from urllib.parse import unquote

from spamodds.errors import UsageError
from spamodds.ledger import aliases, contacts, tastes, training
from spamodds.ledger.read_transaction import ReadTransaction
from spamodds.ledger.records import Batch, Kind, StoredMessage
from spamodds.ledger.write_transaction import WriteTransaction
from spamodds.mail.charsets import to_utf8
from spamodds.mail.headers import first
from spamodds.mail.message import Message
from spamodds.mail.text import body_text
from spamodds.mail.values import header_text, parameter
from spamodds.parallel import ordered_map
from spamodds.settings.addresses import canonical_user, without_tag

ERASED = "(erased)"
MIN_LETTERS = 3
# Whole words only: ann@example.org is not in jo.ann@example.org, nor in ann@example.org.uk.
WORD_START, WORD_END = r"(?<!\w)(?<!\w[.+-])", r"(?![.-]?\w)"
ADDRESS = re.compile(r"([^\s@/]+)@([^\s@/]+)")


class Person:
    """Known by a text that mail may mention, by the name that they report under, or both."""

    def __init__(self, mentions: list[str], reporter: str | None) -> None:
        if any(len(text.strip()) < MIN_LETTERS for text in mentions):
            raise UsageError(f"--mentioning needs {MIN_LETTERS} characters or more, such as an address")
        mentions = [_folded(text.strip()) for text in mentions]
        # A pattern is slow, so it is tried only on text that has the address's domain or the first word.
        self._patterns = [(_plain_part(text), re.compile(_in_text(text))) for text in mentions]
        self._in_file_name = re.compile("|".join(map(_in_file_name, mentions)))
        self._reporter = reporter
        self._addresses = [without_tag(canonical_user(text)) for text in mentions if ADDRESS.fullmatch(text)]

    def identities(self, reader: ReadTransaction) -> list[bytes]:
        """The stored messages that mention the person, or that the person or their mailbox taught."""

        def mentioning(stored: tuple[StoredMessage, bytes]) -> bytes | None:
            return stored[0].identity if self.is_mentioned(reader.open_extract(stored[1])) else None

        found = reader.identities_in(self._batches(reader))
        query = "SELECT identity FROM lessons WHERE username IN ({})"
        found += (row[0] for row in reader.database.among(query, self._users(reader)))
        if self._patterns:
            found += filter(None, ordered_map(mentioning, reader.everything(), size=lambda row: len(row[1])))
        return list(dict.fromkeys(found))

    def remove_from_history(self, writer: WriteTransaction, erasing: Batch) -> None:
        users, addresses = self._users(writer), [*map(writer.site_key.address, self._addresses)]
        senders = tastes.detach(writer, "sender", addresses) | tastes.detach(writer, "alias", addresses)
        training.refresh_tastes(writer, erasing, senders)
        aliases.remove(writer, "alias", addresses)
        aliases.remove(writer, "username", users)
        writer.database.run_many("UPDATE lessons SET username = '' WHERE username = ?", [*zip(users)])
        self.remove_contacts(writer)
        for batch in writer.batches():
            named = batch.reporter == self._reporter or self.is_in(batch.reporter)
            if named or self.is_in(batch.source):
                query = "UPDATE batches SET reporter = ?, source = ? WHERE id = ?"
                writer.database.run(query, ERASED if named else batch.reporter, ERASED, batch.id)

    def remove_contacts(self, writer: WriteTransaction) -> list[str]:
        """Returns the names under which the person had any. A login takes the addresses that it sent as."""
        sent = [batch.id for batch in self._batches(writer) if batch.kind is Kind.SENT]
        rows = writer.database.among("SELECT DISTINCT username FROM contacts WHERE batch IN ({})", sent)
        users = sorted({*self._users(writer), *(row[0] for row in rows)})
        return users + self._addresses if contacts.remove(writer, users, self._addresses) else []

    def _users(self, reader: ReadTransaction) -> list[str]:
        known = reader.database.run("SELECT username FROM lessons UNION SELECT username FROM contacts")
        own = canonical_user(self._reporter or "")
        return [user for (user,) in known if user and (user == own or self.is_in(user))]

    def _batches(self, reader: ReadTransaction) -> list[Batch]:
        return [b for b in reader.batches() if b.reporter == self._reporter or self.is_in(b.source)]

    def is_mentioned(self, message: Message) -> bool:
        names = map(_folded, _file_names(message))
        return any(map(self.is_in, _texts(message))) or any(map(self._in_file_name.search, names))

    def is_in(self, text: str) -> bool:
        """Also inside a link, which may itself be inside a link."""
        forms = {text, unquote(unquote(html.unescape(text)))}
        return any(
            plain in form and pattern.search(form)
            for form in map(_folded, forms)
            for plain, pattern in self._patterns
        )


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def _plain_part(mention: str) -> str:
    return address[2] if (address := ADDRESS.fullmatch(mention)) else mention.split()[0]


def _in_text(mention: str) -> str:
    if address := ADDRESS.fullmatch(mention):
        user, domain = re.escape(address[1]) + r"(?:\+[\w.+-]{0,64})?", re.escape(address[2])
        plain = f"{WORD_START}{user}@{domain}{WORD_END}"
        # A mailing list's return address (VERP), and a forwarder's (SRS).
        return rf"{plain}|(?<![^\W_])(?<!\w\.){user}={domain}(?!\.?\w)|={domain}={user}@"
    # A name can be wrapped onto the next line of a quotation.
    return WORD_START + r"\s[\s>|]*".join(map(re.escape, mention.split())) + WORD_END


def _in_file_name(mention: str) -> str:
    if ADDRESS.fullmatch(mention):
        return rf"{WORD_START}{re.escape(mention)}(?:\.\w+$|_)"
    # CV_Ann_Example.pdf, ann-example-2026.pdf, AnnExample.pdf
    return r"(?<![^\W\d_])" + r"[\W_]*".join(map(re.escape, mention.split())) + r"(?![^\W\d_])"


def _texts(message: Message) -> Iterator[str]:
    for part in message.parts:
        charset = b"" if part.digest else parameter(first(part.headers, "content-type"), b"charset")
        yield b"\n".join(header_text(value) for _, value in part.headers).decode(errors="replace")
        yield to_utf8(part.text, charset).decode(errors="replace")
    yield body_text(message)


def _file_names(message: Message) -> Iterator[str]:
    for part in message.parts:
        for header, name in (("content-disposition", b"filename"), ("content-type", b"name")):
            if value := parameter(first(part.headers, header), name):
                yield header_text(value).decode(errors="replace")
