"""Spread work over every CPU."""

import os
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import chain, cycle, islice
from typing import Any, TypeVar

from spamodds.chunks import chunked

T = TypeVar("T")
R = TypeVar("R")

BATCH_ITEMS, BATCH_BYTES = 200, 2 << 20
# These keep the workers busy while the caller waits for the disk.
SPARE_BATCHES = 6

_function: Callable[[list[Any]], list[Any]]


def ordered_map(function: Callable[[T], R], items: Iterable[T], *, size: Callable[[T], int]) -> Iterator[R]:
    """Like `map`, in forked workers that inherit `function`; items and results must be picklable.

    Only a few batches are under way at once. `size` gives the bytes that an item holds or will yield.
    """
    return map_batches(lambda batch: [*map(function, batch)], items, size=size)


def map_batches(
    function: Callable[[list[T]], list[R]], items: Iterable[T], *, size: Callable[[T], int]
) -> Iterator[R]:
    """The same, for a function that takes a batch at a time."""
    batches = chunked(items, BATCH_ITEMS, size, BATCH_BYTES)
    opening = list(islice(batches, 3))
    cpus = len(os.sched_getaffinity(0))
    if len(opening) < 3 or cpus == 1:
        for batch in chain(opening, batches):
            yield from function(batch)
        return

    from concurrent.futures import Future, ProcessPoolExecutor
    from multiprocessing import get_context

    # Whatever the first batch loads, the workers then share.
    yield from function(opening.pop(0))
    _release_freed_memory()
    with ExitStack() as stack:
        # Each batch under way has a file in memory, which carries it for far less than the pool's pipes.
        buffers = [_memory_file(stack) for _ in range(2 * cpus + SPARE_BATCHES)]
        pool = ProcessPoolExecutor(cpus, get_context("fork"), _start_worker, (function,))
        stack.callback(pool.shutdown, cancel_futures=True)
        under_way: deque[Future[int]] = deque()
        for batch, buffer in zip(chain(opening, batches), cycle(buffers)):
            under_way.append(pool.submit(_work, _put(buffer, batch)))
            if len(under_way) == len(buffers):
                yield from _take(under_way.popleft().result())
        while under_way:
            yield from _take(under_way.popleft().result())


def _release_freed_memory() -> None:
    """Otherwise the workers would keep a copy of each free page that the parent uses again."""
    import ctypes

    # Only glibc has it.
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def _memory_file(stack: ExitStack) -> int:
    # Builds of Python that suit old systems, such as conda's, leave out os.memfd_create.
    import ctypes

    descriptor: int = ctypes.CDLL(None, use_errno=True).memfd_create(b"batch", 0)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    stack.callback(os.close, descriptor)
    return descriptor


def _put(buffer: int, batch: list[Any]) -> int:
    with open(buffer, "wb", closefd=False) as file:
        file.seek(0)
        pickle.dump(batch, file, pickle.HIGHEST_PROTOCOL)
    return buffer


def _take(buffer: int) -> Any:
    with open(buffer, "rb", closefd=False) as file:
        file.seek(0)
        return pickle.load(file)


def _start_worker(function: Callable[[list[Any]], list[Any]]) -> None:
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


def _work(buffer: int) -> int:
    return _put(buffer, _function(_take(buffer)))
