"""What a reader is shown of a message, and what is kept from them."""

import msgspec


class Link(msgspec.Struct):
    target: bytes
    text: bytes = b""


class Rendered(msgspec.Struct):
    """All text is UTF-8, one item for each part or passage."""

    shown: list[bytes] = []
    hidden: list[bytes] = []
    # What some readers see, or see on opening an attachment. It can only raise the score.
    uncertain: list[bytes] = []
    # The alternatives that a mail client passes over.
    unchosen: list[bytes] = []
    links: list[Link] = []
    uncertain_links: list[Link] = []
    has_picture: bool = False
    tags: set[bytes] = set()
    # Whole other bodies: what some mail clients show instead, and what opening each attachment shows.
    # The message is also scored with each in place of its body, and the highest score counts.
    views: "list[Rendered]" = []
    attached: "list[Rendered]" = []
    # The documents that `iframe` elements carry, until they too are rendered.
    frames: list[bytes] = []
    disguises: set[str] = set()
    encoded: bool = False
    # How many tags and entities were read.
    markup: int = 0
    # The caps that the message reached after it was parsed.
    limits: list[str] = []
