"""Open what a user names, and read it by what it turns out to be."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain

import msgspec

from spamodds.errors import DataError
from spamodds.label import Label
from spamodds.sources import kinds
from spamodds.sources.columns import TableOptions
from spamodds.sources.exports import export_format, read_export
from spamodds.sources.folders import OWN_FILE, is_in_maildir, walk
from spamodds.sources.index import SHAPE, index_lines, is_index, resolve_path
from spamodds.sources.item import Entry, Item, Problem, gather
from spamodds.sources.mbox import FIRST_SEPARATOR, read_mbox
from spamodds.sources.stream import CHUNK_BYTES, as_utf8, decompressed, peek, text_lines
from spamodds.sources.table import has_labels, is_table_name, read_rows

STANDARD_INPUT = "-"
ANY_TABLE = TableOptions()
MAIL_SUFFIX = re.compile(r"\.eml(?:\.\w+)?$", re.IGNORECASE)
BYTE_ORDER_MARKS = (b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")


class ReadOptions(msgspec.Struct, frozen=True):
    label: Label | None = None
    table: TableOptions = ANY_TABLE
    # A file that is not mail is a mistake if someone named it, but not if it only lies in a folder.
    named: bool = True
    # An index that is not followed from inside another cannot lead back to itself.
    follows_index: bool = True
    # A file in a Maildir is one message, whatever it looks like.
    in_maildir: bool = False


def read(path: str, label: Label | None = None, table: TableOptions = ANY_TABLE) -> Iterator[Entry]:
    """The messages of a file, folder tree, mailbox, index or table; `-` is standard input."""
    return read_path(path, ReadOptions(label, table))


def read_maildir_file(path: str, label: Label | None, opener: Callable[[str], int]) -> Entry:
    return next(read_path(path, ReadOptions(label, in_maildir=True), opener))


def read_index(path: str, table: TableOptions = ANY_TABLE) -> Iterator[Entry]:
    return errors_as_problems(path, listed_entries(path, ReadOptions(table=table)))


def read_table(path: str, table: TableOptions = ANY_TABLE) -> Iterator[Entry]:
    return errors_as_problems(path, table_entries(path, plain_chunks(path), ReadOptions(table=table)))


def errors_as_problems(name: str, entries: Iterator[Entry]) -> Iterator[Entry]:
    try:
        yield from entries
    except OSError as error:
        yield Problem.unreadable(name, error)
    except DataError as error:
        yield Problem(name, str(error))


def descriptor(path: str) -> int:
    return os.dup(0) if path == STANDARD_INPUT else os.open(path, os.O_RDONLY)


def plain_chunks(path: str) -> Iterator[bytes]:
    with open(descriptor(path), "rb") as file:
        yield from decompressed(iter(partial(file.read, CHUNK_BYTES), b""))


def read_path(path: str, options: ReadOptions, opener: Callable[[str], int] = descriptor) -> Iterator[Entry]:
    # Every message of a bulk run passes here, so the usual small file costs one open and no stat.
    try:
        file = opener(path)
    except OSError as error:
        yield Problem.unreadable(path, error)
        return
    except ValueError:
        yield Problem(path, "not a possible file name")
        return
    try:
        head = os.read(file, CHUNK_BYTES)
        more = head and os.read(file, CHUNK_BYTES)
        if not more and (raw := kinds.plain_message(head)) and not is_table_name(path):
            yield Item(path, options.label, raw)
        else:
            rest = iter(partial(os.read, file, CHUNK_BYTES), b"") if more else iter(())
            yield from errors_as_problems(path, read_content(path, chain([head, more], rest), options))
    except IsADirectoryError:
        yield from read_folder(path, options)
    except OSError as error:
        yield Problem.unreadable(path, error)
    finally:
        os.close(file)


def read_folder(folder: str, options: ReadOptions) -> Iterator[Entry]:
    inside = ReadOptions(options.label, options.table, named=False, follows_index=False)
    has_mail = failed = has_others = False
    for found in walk(folder, options.label, set()):
        for entry in [found] if isinstance(found, Problem) else read_path(found, inside):
            if isinstance(entry, Item):
                has_mail = True
            else:
                failed |= entry.status != os.EX_OK
                has_others |= entry.reason != OWN_FILE
            yield entry
    # An empty folder or Maildir is routine for a nightly job. One with only other files is a mistake.
    if has_others and not (has_mail or failed):
        yield Problem(folder, "no mail was read from this folder")


def read_content(path: str, chunks: Iterable[bytes], options: ReadOptions) -> Iterator[Entry]:
    head, chunks = peek(decompressed(chunks))
    if head.startswith(BYTE_ORDER_MARKS):
        head, chunks = peek(as_utf8(chunks))
    if b"\n" not in head and b"\r" in head:
        head, chunks = peek(chunk.replace(b"\r", b"\n") for chunk in chunks)
    in_maildir = options.in_maildir or is_in_maildir(path)
    if reason := kinds.signature(head, kinds.UNREADABLE_MAIL):
        yield Problem(path, reason)
    elif in_maildir:
        kind = None if kinds.is_mail(head) else kinds.not_text(head)
        yield Problem(path, f"not mail: {kind}") if kind else Item(path, options.label, gather(chunks))
    elif export := export_format(head):
        yield from read_export(path, options.label, chunks, export)
    elif not kinds.is_mail(head) or is_table_name(path):
        yield from read_without_headers(path, head, chunks, options)
    elif FIRST_SEPARATOR.match(head):
        yield from read_mbox(path, options.label, chunks)
    else:
        yield Item(path, options.label, gather(chunks))


def read_without_headers(
    path: str, head: bytes, chunks: Iterator[bytes], options: ReadOptions
) -> Iterator[Entry]:
    """A list of mail, a bare body that someone gave as mail, or something else."""
    named_as_mail = MAIL_SUFFIX.search(path)
    named_as_table = options.named and is_table_name(path) and head.strip() and not kinds.signature(head)
    lines = first_lines(head)

    def not_mail(kind: str) -> Iterator[Entry]:
        yield Problem(
            path, f"not mail: {kind}", os.EX_DATAERR if options.named or named_as_mail else os.EX_OK
        )

    if not named_as_table and (kind := kinds.not_text(head)):
        return not_mail(kind)
    if not named_as_mail and is_index(lines, os.path.dirname(path)):
        followed = options.follows_index
        return (
            index_entries(path, chunks, options) if followed else not_mail("an index; give it with --index")
        )
    if named_as_table or (not named_as_mail and has_labels(lines, options.table)):
        return table_entries(path, chunks, options)
    if named_as_mail or path == STANDARD_INPUT or (options.named and len(lines) == 1):
        return iter([Item(path, options.label, gather(chunks))])
    return not_mail("text without mail headers")


def first_lines(head: bytes) -> list[str]:
    return [line.decode(errors="surrogateescape") + "\n" for line in head.splitlines()]


def listed_entries(name: str, options: ReadOptions) -> Iterator[Entry]:
    """What is given as an index. Its labels may turn out to stand before texts rather than paths."""
    head, chunks = peek(as_utf8(plain_chunks(name)))
    lines = first_lines(head)
    if has_labels(lines, options.table) and not is_index(lines, os.path.dirname(name)):
        yield from table_entries(name, chunks, options)
    elif all(isinstance(line, Problem) for line in index_lines(name, lines)):
        yield Problem(name, f"not an index: {SHAPE} on each line")
    else:
        yield from index_entries(name, chunks, options)


def table_entries(name: str, chunks: Iterable[bytes], options: ReadOptions) -> Iterator[Entry]:
    yield from read_rows(name, options.label, text_lines(chunks, options.table.encoding), options.table)


def index_entries(name: str, chunks: Iterable[bytes], options: ReadOptions) -> Iterator[Entry]:
    folder = os.path.dirname(name)
    prefix = os.path.join(folder, "")
    by_label = {label: ReadOptions(label, options.table, follows_index=False) for label in Label}
    for line in index_lines(name, text_lines(chunks)):
        if isinstance(line, Problem):
            yield line
            continue
        label, typed = line
        path = typed if typed.startswith("/") else prefix + typed
        if options.label and label != options.label:
            yield Problem(path, f"the index labels it {label}; give the index with --index instead")
            continue
        for entry in read_path(path, by_label[label]):
            if isinstance(entry, Problem) and entry.status == os.EX_NOINPUT and not os.path.exists(path):
                yield from (
                    read_path(found, by_label[label]) if (found := resolve_path(typed, folder)) else [entry]
                )
            else:
                yield entry
