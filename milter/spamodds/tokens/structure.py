# cython: infer_types=True
"""Tokens for how a message is put together: who it claims to be from, and what it carries."""

import re

from spamodds.field import Field
from spamodds.mail.message import Part
from spamodds.mail.values import file_name, mailbox
from spamodds.tokens.bag import Bag
from spamodds.tokens.domains import domain_of, names_another_domain
from spamodds.tokens.fold import fold

EXTENSIONS = re.compile(rb"(?:\.([a-z][a-z0-9]{1,3}) ?)?\.([a-z0-9]{1,8})[ .]*$")
MAX_ATTACHMENTS_READ = 50


def add_sender(
    bag: Bag, name: bytes, address: bytes, standing: bytes, reply_to: bytes, disguises: set[str]
) -> None:
    host = address.partition(b"@")[2][-253:]
    if not host:
        return
    bag.token(Field.HEADER, standing + b"from:" + address)
    if (ord(".") in name or not name.isascii()) and names_another_domain(
        fold(name, disguises).replace(b"@", b" "), host
    ):
        bag.token(Field.STRUCTURE, b"display-name-names-another-domain")
    if reply_to and (reply := mailbox(reply_to)[1]) != address:
        same = domain_of(reply.partition(b"@")[2][-253:]) == domain_of(host)
        bag.token(Field.STRUCTURE, b"reply-to:another-" + (b"address" if same else b"domain"))


def add_attachments(bag: Bag, parts: list[Part], disguises: set[str]) -> None:
    for part in [part for part in parts if part.digest][:MAX_ATTACHMENTS_READ]:
        bag.token(Field.STRUCTURE, b"attachment:" + part.content_type.encode())
        name = file_name(part.headers)
        if "\u202e".encode() in name:
            disguises.add("reversed-name")
        name = fold(name[-256:], disguises)
        bag.words(Field.STRUCTURE, b"filename:", name, 8)
        if found := EXTENSIONS.search(name):
            bag.token(Field.STRUCTURE, b"extension:" + found[2])
            if found[1]:
                bag.token(Field.STRUCTURE, b"double-extension")
                bag.token(Field.STRUCTURE, b"extension:%s.%s" % found.groups())
