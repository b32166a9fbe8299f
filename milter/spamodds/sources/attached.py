"""Replace a message by the messages that it carries."""

from collections.abc import Iterable, Iterator

from spamodds.mail.attached import attached_messages, unwrapped
from spamodds.sources.item import Entry, Item, Problem
from spamodds.sources.kinds import is_mail


def originals(entry: Entry, *, attached: bool) -> list[Entry]:
    """The message without SpamAssassin's wrapper or, if `attached`, the messages attached to it."""
    if isinstance(entry, Problem):
        return [entry]
    raw = entry.content if isinstance(entry.content, bytes) else b""
    original = unwrapped(raw)
    if not attached:
        return [entry if original is raw else Item(entry.name, entry.label, original)]
    found = [*filter(is_mail, attached_messages(original) or attached_messages(raw))]
    if not found:
        too_large = "" if raw else ", or it is too large to search"
        return [Problem(entry.name, f"no message is attached to it as an .eml file{too_large}")]
    names = [f"{entry.name}#{number}" for number in range(1, len(found) + 1)]
    return [Item(name, entry.label, unwrapped(one)) for name, one in zip(names, found, strict=True)]


def with_originals(items: Iterable[Item]) -> Iterator[Item]:
    """Each message and, for a wrapper, its original too: the ledger may hold either."""
    for item in items:
        yield item
        yield from (
            one for one in originals(item, attached=False) if isinstance(one, Item) and one is not item
        )
