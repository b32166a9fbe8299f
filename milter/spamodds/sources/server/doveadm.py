"""Read Dovecot's users and their mail with its own tool, whatever the format, compression or encryption."""

import os
import re
import signal
import tempfile
import threading
from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from subprocess import DEVNULL, PIPE, Popen
from typing import IO

import msgspec

from spamodds.errors import DataError, UnavailableError
from spamodds.label import Label
from spamodds.mail.message import Message
from spamodds.printable import printable
from spamodds.settings.addresses import canonical_user
from spamodds.sources.account.store import Folder, ListedMessage, MessageFilter, moved_meanwhile
from spamodds.sources.item import Entry, Item, Problem, gather
from spamodds.sources.server.mailbox import Mailbox
from spamodds.sources.stream import CHUNK_BYTES

TIMEOUT_SECONDS = 300
# Enough to halve a fetch down to the few messages that spoil it.
MAX_FAILURES = 40
SOURCE_PREFIX = "doveadm:"
BLOCK = re.compile(r'^( *)(namespace|mailbox) "?(.*?)"? ?\{\n(.*?)^\1\}', re.MULTILINE | re.DOTALL)
RECORD_START = re.compile(rb"uid: (\d+)\nsize\.physical: (\d+)\ntext:\n")
RECORD_END = b"\f\n"


class DoveadmError(UnavailableError):
    def __init__(self, reason: str, exit_status: int | None = None) -> None:
        super().__init__(reason)
        self.exit_status = exit_status


class DoveadmTimeout(DoveadmError):
    pass


@contextmanager
def doveadm(*arguments: str) -> Iterator[IO[bytes]]:
    """The command's output. Its failure is raised when the block ends, as the cause of any bad output."""
    with tempfile.TemporaryFile() as errors:
        try:
            process = Popen(["doveadm", *arguments], stdin=DEVNULL, stdout=PIPE, stderr=errors)
        except OSError as error:
            raise DoveadmError(f"cannot run doveadm: {error.strerror}") from error
        # A FIFO among a user's files would hold it for ever.
        timer = threading.Timer(TIMEOUT_SECONDS, process.kill)
        timer.daemon = True
        timer.start()
        try:
            with process:
                assert process.stdout
                yield process.stdout
        finally:
            timer.cancel()
            if process.returncode == -signal.SIGKILL:
                raise DoveadmTimeout(f"doveadm did not finish in {TIMEOUT_SECONDS} s")
            if process.returncode and process.returncode not in (-signal.SIGPIPE, -signal.SIGINT):
                errors.seek(0)
                said = errors.readline(1000).decode(errors="replace").strip()
                raise DoveadmError(said or f"doveadm failed ({process.returncode})", process.returncode)


def output_of(*arguments: str) -> str:
    with doveadm(*arguments) as output:
        return output.read().decode(errors="replace")


class Namespaces:
    """What Dovecot's settings say about folders, which an IMAP client would hear from the server."""

    def __init__(self, config: str) -> None:
        self.separator = ""
        self.special_use: dict[str, frozenset[str]] = {}
        # The prefixes of shared, public and virtual folders.
        self.shared_prefixes: list[str] = []
        for _, _, _, body in BLOCK.findall(config):
            own = settings_in(BLOCK.sub("", body))
            prefix = own.get("prefix", "")
            self.separator = own.get("separator") or self.separator
            is_virtual = (own.get("location") or own.get("mail_driver", "")).startswith("virtual")
            if prefix and (own.get("type", "private") != "private" or is_virtual):
                self.shared_prefixes.append(prefix.partition("%")[0].partition("$")[0])
            for _, _, name, inner in BLOCK.findall(body):
                flags = settings_in(inner).get("special_use", "").lower().replace("\\\\", "\\")
                self.special_use[prefix + name] = frozenset(flags.split())

    def folder(self, name: str, guid: str) -> Folder:
        # Left unset, the separator depends on the format.
        path = name.split(self.separator) if self.separator else re.split("[./]", name)
        return Folder(guid, tuple(path), self.special_use.get(name, frozenset()))


def settings_in(block: str) -> dict[str, str]:
    return dict(re.findall(r'^ *(?:namespace_|mailbox_)?(\w+) = "?(.*?)"?$', block, re.MULTILINE))


class DovecotServer:
    name = "doveadm"

    def __init__(self, users: Sequence[str]) -> None:
        """Without `users`, Dovecot lists them."""
        self._users = users

    def mailboxes(self) -> Iterator[Mailbox | Problem]:
        hint = ""
        try:
            namespaces = Namespaces(output_of("config", "-n"))
            hint = ". Dovecot must be running; if its userdb cannot list users, set sweep.doveadm_users"
            users = self._users or output_of("user", "*").splitlines()
        except DoveadmError as error:
            yield Problem(self.name, f"{error}{hint}", error.status)
            return
        if not users:
            yield Problem(self.name, "Dovecot lists no users; set sweep.doveadm_users", os.EX_NOINPUT)
        for user in sorted({*users}):
            if "*" in user or "?" in user:
                yield Problem(user, "doveadm would take this name for a pattern of many users")
            else:
                yield Mailbox(canonical_user(printable(user)), DovecotMailbox(user, namespaces))

    def has_removed(self, source: str, parent_id: int, intact: Collection[str]) -> bool:
        if not intact or self._users:
            return bool(intact)
        try:
            output_of("user", "-u", "--", source.removeprefix(SOURCE_PREFIX))
        except DoveadmError as error:
            return error.exit_status == os.EX_NOUSER
        return False


class FetchedRow(msgspec.Struct, rename={"guid": "mailbox-guid", "arrived": "date.received.unixtime"}):
    mailbox: str
    guid: str
    uid: int
    flags: str
    arrived: float
    size: int = msgspec.field(name="size.physical")


class DovecotMailbox:
    """`doveadm fetch` sets no flag and, unlike an IMAP login, starts no autoexpunge."""

    def __init__(self, login: str, namespaces: Namespaces) -> None:
        self.source = SOURCE_PREFIX + login
        self._login, self._namespaces = login, namespaces
        self._listed: dict[Folder, list[ListedMessage]] = {}
        self._failure: Problem | None = None
        self._failures = 0

    def folders(self) -> list[Folder]:
        """One command lists the messages too, as starting doveadm costs more than a small folder does."""
        fields = " ".join(field.encode_name for field in msgspec.structs.fields(FetchedRow))
        own = [
            word for prefix in self._namespaces.shared_prefixes for word in ("not", "mailbox", f"{prefix}*")
        ]
        text, rows = b"", []
        try:
            with doveadm("-f", "json", "fetch", "-u", self._login, fields, "all", *own) as output:
                text = output.read()
        except DoveadmError as error:
            # It goes on past a damaged folder, so what it printed is still used.
            self._failure = Problem(self.source, str(error), error.status)
        try:
            rows = msgspec.json.decode(text.decode(errors="replace"), type=list[FetchedRow], strict=False)
        except msgspec.DecodeError as error:
            self._failure = self._failure or Problem(self.source, f"cannot read doveadm's output: {error}")
        found = defaultdict(list)
        for row in rows:
            flags = frozenset(row.flags.lower().split())
            message = ListedMessage(str(row.uid), f"{row.guid}.{row.uid}", flags, row.arrived, row.size)
            found[row.mailbox, row.guid].append(message)
        self._listed = {self._namespaces.folder(*names): messages for names, messages in found.items()}
        # A folder takes its role from the one above it, even if that is empty.
        special = [self._namespaces.folder(name, "") for name in self._namespaces.special_use]
        return [*special, *self._listed, *[Folder(self.source, ("INBOX",))] * bool(self._failure)]

    def messages(self, folder: Folder, wanted: MessageFilter | None = None) -> list[ListedMessage] | Problem:
        if self._failure and folder.place == self.source:
            return self._failure
        listed = sorted(self._listed.pop(folder, []), key=lambda message: message.arrived)
        return [one for one in listed if not wanted or wanted(one.key, one.flags, one.arrived)]

    def read(
        self, folder: Folder, messages: Sequence[ListedMessage], label: Label
    ) -> Iterator[tuple[ListedMessage, Entry]]:
        name = f"{self.source}/{folder.name}"
        try:
            found = dict(self._fetch(folder, messages))
        except (DataError, DoveadmError) as error:
            self._failures += 1
            if len(messages) > 1 and self._failures < MAX_FAILURES and not isinstance(error, DoveadmTimeout):
                # A damaged message must not keep us from the others.
                for half in (messages[: len(messages) // 2], messages[len(messages) // 2 :]):
                    yield from self.read(folder, half, label)
            else:
                yield from (
                    (one, Problem(f"{name}:{one.place}", str(error), os.EX_IOERR)) for one in messages
                )
            return
        for message in messages:
            place, content = f"{name}:{message.place}", found.get(message.place)
            yield message, Item(place, label, content) if content else moved_meanwhile(place)

    def _fetch(
        self, folder: Folder, messages: Sequence[ListedMessage]
    ) -> Iterator[tuple[str, bytes | Message]]:
        uids = ",".join(message.place for message in messages)
        query = ("uid size.physical text", "mailbox-guid", folder.place, "uid", uids)
        with doveadm("-f", "pager", "fetch", "-u", self._login, *query) as output:
            for uid, chunks in records(output):
                yield uid, gather(chunks)
                deque(chunks, maxlen=0)


def records(output: IO[bytes]) -> Iterator[tuple[str, Iterator[bytes]]]:
    """Each message's UID and text. Its size says where it ends, since its text can imitate any marker."""

    def text(size: int) -> Iterator[bytes]:
        while size and (chunk := output.read(min(size, CHUNK_BYTES))):
            size -= len(chunk)
            yield chunk
        if size or output.read(len(RECORD_END)) not in (RECORD_END, b"", b"\n"):
            raise DataError("its size is not what Dovecot says")

    while head := b"".join(output.readline(100) for _ in range(3)):
        if not (start := RECORD_START.fullmatch(head)):
            raise DataError("doveadm's output is not in the expected form")
        yield start[1].decode(), text(int(start[2]))
