"""Open what a user names, and read it by what it turns out to be."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

import msgspec

from spamodds.errors import DataError
from spamodds.label import Label
from spamodds.mail.sources import kinds
from spamodds.mail.sources.columns import TableOptions
from spamodds.mail.sources.folders import is_in_maildir, walk
from spamodds.mail.sources.index import SHAPE, index_lines, is_index, respell
from spamodds.mail.sources.item import Entry, Item, Problem, gather
from spamodds.mail.sources.mbox import read_mbox
from spamodds.mail.sources.stream import CHUNK_BYTES, as_utf8, decompressed, peek, text_lines
from spamodds.mail.sources.table import has_labels, read_rows

STANDARD_INPUT = "-"
ANY_TABLE = TableOptions()
MAIL_SUFFIX = re.compile(r"\.eml(?:\.\w+)?$", re.IGNORECASE)
TABLE_SUFFIX = re.compile(r"\.(?:csv|tsv)(?:\.\w+)?$", re.IGNORECASE)
BYTE_ORDER_MARKS = (b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")
MBOX_START = re.compile(rb"\s*From (?![ \t]*:)")


class Reading(msgspec.Struct, frozen=True):
    label: Label | None = None
    table: TableOptions = ANY_TABLE
    # A file that is not mail is a mistake if someone named it, but not if it only lies in a folder.
    named: bool = True
    # An index that is not followed from inside another cannot lead back to itself.
    follows_index: bool = True


def read(path: str, label: Label | None = None, table: TableOptions = ANY_TABLE) -> Iterator[Entry]:
    """The messages of a file, folder tree, mailbox, index or table; `-` is standard input."""
    return read_path(path, Reading(label, table))


def read_index(path: str, table: TableOptions = ANY_TABLE) -> Iterator[Entry]:
    return guarded(path, index_entries(path, plain_chunks(path), Reading(table=table)))


def read_table(path: str, table: TableOptions = ANY_TABLE) -> Iterator[Entry]:
    return guarded(path, table_entries(path, plain_chunks(path), Reading(table=table)))


def guarded(name: str, entries: Iterator[Entry]) -> Iterator[Entry]:
    try:
        yield from entries
    except OSError as error:
        yield Problem.unreadable(name, error)
    except DataError as error:
        yield Problem(name, str(error))


def plain_chunks(path: str) -> Iterator[bytes]:
    with open(
        sys.stdin.fileno() if path == STANDARD_INPUT else path, "rb", closefd=path != STANDARD_INPUT
    ) as file:
        yield from decompressed(iter(partial(file.read, CHUNK_BYTES), b""))


def read_path(path: str, reading: Reading) -> Iterator[Entry]:
    # Every message of a bulk run passes here, so the usual small file costs one open and no stat.
    try:
        file = os.dup(sys.stdin.fileno()) if path == STANDARD_INPUT else os.open(path, os.O_RDONLY)
    except OSError as error:
        yield Problem.unreadable(path, error)
        return
    except ValueError:
        yield Problem(path, "not a possible file name")
        return
    try:
        head = os.read(file, CHUNK_BYTES)
        more = head and os.read(file, CHUNK_BYTES)
        if not more and kinds.OPENS_AS_MAIL.match(head):
            yield Item(path, reading.label, head)
        else:
            rest = iter(partial(os.read, file, CHUNK_BYTES), b"") if more else iter(())
            yield from guarded(path, read_content(path, chain([head, more], rest), reading))
    except IsADirectoryError:
        yield from read_folder(path, reading)
    except OSError as error:
        yield Problem.unreadable(path, error)
    finally:
        os.close(file)


def read_folder(folder: str, reading: Reading) -> Iterator[Entry]:
    inside = Reading(reading.label, reading.table, named=False, follows_index=False)
    for found in walk(folder, set()):
        if isinstance(found, Problem):
            yield found
        else:
            yield from read_path(found, inside)


def read_content(path: str, chunks: Iterable[bytes], reading: Reading) -> Iterator[Entry]:
    head, chunks = peek(decompressed(chunks))
    if head.startswith(BYTE_ORDER_MARKS):
        head, chunks = peek(as_utf8(chunks))
    is_mail = kinds.is_mail(head)
    if is_mail and MBOX_START.match(head) and not is_in_maildir(path):
        return read_mbox(path, reading.label, chunks)
    if is_mail:
        return iter([Item(path, reading.label, gather(chunks))])
    return read_other(path, head, chunks, reading)


def read_other(path: str, head: bytes, chunks: Iterator[bytes], reading: Reading) -> Iterator[Entry]:
    """A file without mail headers."""
    declared = MAIL_SUFFIX.search(path) or is_in_maildir(path)
    kind = kinds.not_text(head)
    lines = head.decode(errors="replace").splitlines(keepends=True)
    if reading.named and TABLE_SUFFIX.search(path) and head.strip() and not kinds.signature(head):
        kind = None
    if kind is None and not declared:
        if is_index(lines, os.path.dirname(path)):
            if reading.follows_index:
                yield from index_entries(path, chunks, reading)
                return
            kind = "an index; give it with --index"
        elif (reading.named and TABLE_SUFFIX.search(path)) or has_labels(lines, reading.table):
            yield from table_entries(path, chunks, reading)
            return
        elif path != STANDARD_INPUT and not (reading.named and len(lines) == 1):
            kind = "text without mail headers"
    if kind is None:
        yield Item(path, reading.label, gather(chunks))
    else:
        yield Problem(path, f"not mail: {kind}", os.EX_DATAERR if reading.named or declared else os.EX_OK)


def table_entries(name: str, chunks: Iterable[bytes], reading: Reading) -> Iterator[Entry]:
    yield from read_rows(name, reading.label, text_lines(chunks, reading.table.encoding), reading.table)


def index_entries(name: str, chunks: Iterable[bytes], reading: Reading) -> Iterator[Entry]:
    folder = os.path.dirname(name)
    prefix = os.path.join(folder, "")
    readings = {label: Reading(label, reading.table, follows_index=False) for label in Label}
    head, chunks = peek(chunks)
    if kinds.is_mail(head) or kinds.signature(head):
        raise DataError(f"not an index: {SHAPE} on each line")
    for line in index_lines(name, text_lines(chunks)):
        if isinstance(line, Problem):
            yield line
            continue
        label, typed = line
        path = typed if typed.startswith("/") else prefix + typed
        if reading.label and label != reading.label:
            yield Problem(path, f"the index labels it {label}; give the index with --index instead")
            continue
        for entry in read_path(path, readings[label]):
            if isinstance(entry, Problem) and entry.status == os.EX_NOINPUT and not os.path.exists(path):
                yield from read_path(found, readings[label]) if (found := respell(typed, folder)) else [entry]
            else:
                yield entry
