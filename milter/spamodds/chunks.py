"""Cut a stream into lists of a bounded size."""

from collections.abc import Callable, Iterable, Iterator
from math import inf
from time import monotonic
from typing import TypeVar

T = TypeVar("T")

# Taking so many messages through one step at a time keeps both its code and their data in the CPU's caches.
GROUP_ITEMS = 32


def chunked(
    items: Iterable[T],
    count: int,
    size: Callable[[T], int] = lambda _: 0,
    max_bytes: float = inf,
    max_seconds: float = inf,
) -> Iterator[list[T]]:
    """A chunk ends with the item that brings it to `count`, to `max_bytes` or past `max_seconds`."""
    chunk: list[T] = []
    held, deadline = 0, monotonic() + max_seconds
    for item in items:
        chunk.append(item)
        held += size(item)
        if len(chunk) >= count or held >= max_bytes or monotonic() > deadline:
            yield chunk
            chunk, held, deadline = [], 0, monotonic() + max_seconds
    if chunk:
        yield chunk
