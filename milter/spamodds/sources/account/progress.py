"""Remember which messages of a mailbox are learned, so that the next run reads only the others."""

import hashlib
import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

from spamodds.sources.account.plan import FolderPlan
from spamodds.sources.account.store import ListedMessage, MailStore
from spamodds.sources.attached import originals
from spamodds.sources.item import Entry, Item
from spamodds.state import StateFolder

MARK_BYTES = 8


class Progress:
    """A mark stands for one message in one folder under one label, learned into one ledger.

    Losing the marks costs only time, since the ledger knows what it has learned.
    """

    def __init__(
        self,
        store: MailStore,
        plans: list[FolderPlan],
        ledger_id: object,
        state: StateFolder,
        *,
        attached: bool = False,
    ) -> None:
        self.store, self.ledger_id, self.state, self.attached = store, ledger_id, state, attached
        self.file = f"mailbox-{hashlib.sha256(os.fsencode(store.source)).hexdigest()[:16]}.progress"
        saved = b""
        with suppress(FileNotFoundError):
            saved = state.read(self.file)
        known = {saved[at : at + MARK_BYTES] for at in range(0, len(saved), MARK_BYTES)}
        self.waiting: list[tuple[FolderPlan, list[ListedMessage]]] = []
        # The marks of messages that have left are dropped, so one that comes back counts as moved.
        self.marks: set[bytes] = set()
        for plan in plans:
            marked = [(self.mark(plan, message), message) for message in plan.to_learn]
            self.marks.update(mark for mark, _ in marked if mark in known)
            self.waiting.append((plan, [message for mark, message in marked if mark not in known]))
        self.unsettled: deque[bytes | None] = deque()
        self.settled = 0
        self.total = sum(len(messages) for _, messages in self.waiting)
        self.unchanged = sum(len(plan.to_learn) for plan in plans) - self.total
        self.settle(0)

    def mark(self, plan: FolderPlan, message: ListedMessage) -> bytes:
        place = ascii((self.ledger_id, plan.folder.path, str(plan.role.label), message.key))
        return hashlib.sha256(place.encode() + b"attached" * self.attached).digest()[:MARK_BYTES]

    def entries(self) -> Iterator[Entry]:
        for plan, messages in self.waiting:
            if plan.problem:
                self.unsettled.append(None)
                yield plan.problem
            elif messages and plan.role.label:
                for message, entry in self.store.read(plan.folder, messages, plan.role.label):
                    found = originals(entry, attached=self.attached)
                    mark = self.mark(plan, message) if isinstance(found[-1], Item) else None
                    self.unsettled += [None] * (len(found) - 1) + [mark]
                    yield from found

    def settle(self, count: int) -> None:
        """Record that the first `count` entries are safely in the ledger."""
        self.marks.update(filter(None, (self.unsettled.popleft() for _ in range(count - self.settled))))
        self.settled = count
        self.state.write(self.file, b"".join(self.marks))
