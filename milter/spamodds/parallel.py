"""Spread work over every CPU."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_function: Callable[[Any], Any]


def ordered_map(
    function: Callable[[T], R],
    items: Iterable[T],
    *,
    size: Callable[[T], int] = lambda item: 0,
    batch_items: int = 200,
    batch_bytes: int = 2 << 20,
) -> Iterator[R]:
    """Like `map`, in forked workers that inherit `function`; items and results must be picklable.

    Only a few batches are under way at once. `size` gives the bytes that an item holds or will yield.
    """
    batches = _batched(items, size, batch_items, batch_bytes)
    opening = list(islice(batches, 3))
    cpus = len(os.sched_getaffinity(0))
    if len(opening) < 3 or cpus == 1:
        for batch in chain(opening, batches):
            yield from map(function, batch)
        return

    from concurrent.futures import Future, ProcessPoolExecutor
    from multiprocessing import get_context

    # Whatever the first call loads, the workers then share.
    yield function(opening[0].pop(0))
    pool = ProcessPoolExecutor(cpus, get_context("fork"), _start_worker, (function,))
    under_way: deque[Future[list[Any]]] = deque()
    try:
        for batch in chain(opening, batches):
            under_way.append(pool.submit(_work, batch))
            if len(under_way) > 2 * cpus:
                yield from under_way.popleft().result()
        while under_way:
            yield from under_way.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _batched(items: Iterable[T], size: Callable[[T], int], most: int, most_bytes: int) -> Iterator[list[T]]:
    batch: list[T] = []
    held = 0
    for item in items:
        batch.append(item)
        held += size(item)
        if len(batch) >= most or held >= most_bytes:
            yield batch
            batch, held = [], 0
    if batch:
        yield batch


def _start_worker(function: Callable[[Any], Any]) -> None:
    import signal
    import threading

    global _function
    _function = function
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """An orphan would hold the locks that it inherited for ever."""
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _work(batch: list[Any]) -> list[Any]:
    return [_function(item) for item in batch]
