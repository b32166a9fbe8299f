"""Finding all that the ledger holds on one person."""

import re
from collections.abc import Iterator

from spamodds.errors import UsageError
from spamodds.ledger.read_transaction import ReadTransaction
from spamodds.ledger.records import Batch
from spamodds.ledger.write_transaction import WriteTransaction
from spamodds.mail.message import Message
from spamodds.mail.text import body_text
from spamodds.mail.values import header_text
from spamodds.parallel import ordered_map

ERASED = "(erased)"
MIN_LETTERS = 3


class Person:
    """Known by a text that mail may mention, by the name that they report under, or both."""

    def __init__(self, mentions: list[str], reporter: str | None) -> None:
        if any(len(text.strip()) < MIN_LETTERS for text in mentions):
            raise UsageError(f"--mentioning needs {MIN_LETTERS} characters or more, such as an address")
        # Whole words only: ann@example.org is not in jo.ann@example.org, nor in ann@example.org.uk.
        choices = "|".join(r"\s+".join(map(re.escape, text.split())) for text in mentions)
        self._pattern = (
            re.compile(rf"(?<!\w)(?<!\w[.+-])(?:{choices})(?![.-]?\w)", re.I) if mentions else None
        )
        self._reporter = reporter

    def identities(self, view: ReadTransaction) -> list[bytes]:
        """The stored messages that mention the person, or that the person or their mailbox taught."""

        def mentioning(stored: tuple[bytes, object, bytes]) -> bytes | None:
            return stored[0] if any(map(self._is_in, _texts(view.open_extract(stored[2])))) else None

        found = view.taught_by(self._batches(view))
        if self._pattern:
            found += filter(None, ordered_map(mentioning, view.everything(), size=lambda row: len(row[2])))
        return list(dict.fromkeys(found))

    def remove_from_history(self, edit: WriteTransaction) -> None:
        for batch in edit.batches():
            named = batch.reporter == self._reporter or self._is_in(batch.reporter)
            if named or self._is_in(batch.source):
                query = "UPDATE batches SET reporter = ?, source = ? WHERE id = ?"
                edit.database.run(query, ERASED if named else batch.reporter, ERASED, batch.id)

    def _batches(self, view: ReadTransaction) -> list[Batch]:
        return [b for b in view.batches() if b.reporter == self._reporter or self._is_in(b.source)]

    def _is_in(self, text: str) -> bool:
        return bool(self._pattern and self._pattern.search(text))


def _texts(message: Message) -> Iterator[str]:
    for part in message.parts:
        yield b"\n".join(header_text(value) for _, value in part.headers).decode(errors="replace")
        yield part.text.decode(errors="replace")
    yield body_text(message)
