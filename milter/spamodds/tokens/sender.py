# cython: infer_types=True
"""What a message shows of its sender, for users' tastes. Stored lessons depend on it: change it with care."""

import re

from spamodds.mail.arrival import arrival_of
from spamodds.mail.message import Message
from spamodds.mail.received import SmtpClient
from spamodds.settings.addresses import without_tag
from spamodds.taste import MAX_LINKS, Sender
from spamodds.tokens.author import Author
from spamodds.tokens.domains import domain_of

# A name before an @ only pretends to be the host.
LINK_HOST = re.compile(rb"://(?:[^\s/?#\"'<>@]{0,256}+@)?([\w.-]{1,253}+)")
# Style sheets and document types name these, and nobody follows them.
NOT_LINKS = frozenset({b"w3.org", b"fonts.googleapis.com", b"gstatic.com", b"schema.org"})
NUMBER = re.compile(rb"\d+")
MAX_SEARCHED_BYTES, MAX_HOSTS = 200_000, 30


def sender_of(message: Message, author: Author) -> Sender | None:
    if "@" not in author.address:
        return None
    headers = dict(message.headers)
    is_discussion = b"mailto:" in headers.get("list-post", b"")
    is_bulk = "list-unsubscribe" in headers or "list-id" in headers
    # Some lists have no List-Post, and some mail clients mark a reply only in its subject.
    is_list_reply = is_bulk and ("references" in headers or headers.get("subject", b"")[:3].lower() == b"re:")
    is_conversation = is_discussion or is_list_reply or "in-reply-to" in headers
    return Sender(
        without_tag(author.address),
        _origin(arrival_of(message).client),
        _linked_domains(message),
        author.is_vouched,
        author.has_failed,
        is_newsletter=is_bulk and not is_conversation,
        is_conversation=is_conversation,
    )


def _origin(client: SmtpClient | None) -> str:
    if not client or client.is_internal:
        return ""
    if b":" in client.address:
        from ipaddress import IPv6Network

        network, is_generic = str(IPv6Network((client.address.decode(), 48), strict=False)), False
    else:
        # A hosting company gives all its customers such a name, made from the address.
        octets = client.address.split(b".")
        network = b".".join(octets[:3]).decode()
        is_generic = {*map(int, octets[1:])} <= {*map(int, NUMBER.findall(client.name))}
    return domain_of(client.name).decode() if client.name and not is_generic else network


def _linked_domains(message: Message) -> tuple[str, ...]:
    hosts: dict[bytes, int] = {}
    room = MAX_SEARCHED_BYTES
    for part in message.parts:
        if room > 0 and not part.digest:
            for host in LINK_HOST.findall(part.text, 0, room):
                hosts[host] = hosts.get(host, 0) + 1
            room -= len(part.text)
    domains: dict[bytes, int] = {}
    for host in _commonest(hosts, MAX_HOSTS):
        if (domain := domain_of(host.lower().rstrip(b"."))) not in NOT_LINKS:
            domains[domain] = domains.get(domain, 0) + hosts[host]
    return tuple([domain.decode() for domain in _commonest(domains, MAX_LINKS)])


def _commonest(counts: dict[bytes, int], most: int) -> list[bytes]:
    """`Counter` would take longer than the search."""
    return sorted(counts, key=counts.__getitem__, reverse=True)[:most]
