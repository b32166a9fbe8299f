"""Remember which messages of a mailbox are learned, so that the next run reads only the others."""

import hashlib
from collections import deque
from collections.abc import Iterator

from spamodds.sources.account.plan import FolderPlan
from spamodds.sources.account.store import Store, Stored
from spamodds.sources.item import Entry, Item

MARK_BYTES = 8


class Progress:
    """A mark stands for one message in one folder under one label, learned into one ledger.

    Losing the marks costs only time, since the ledger knows what it has learned.
    """

    def __init__(self, plans: list[FolderPlan], ledger_id: object, saved: bytes) -> None:
        known = {saved[at : at + MARK_BYTES] for at in range(0, len(saved), MARK_BYTES)}
        self.ledger_id = ledger_id
        self.waiting: list[tuple[FolderPlan, list[Stored]]] = []
        # The marks of messages that have left are dropped, so one that comes back counts as moved.
        self.marks: set[bytes] = set()
        for plan in plans:
            marked = [(self.mark(plan, message), message) for message in plan.judged]
            self.marks.update(mark for mark, _ in marked if mark in known)
            self.waiting.append((plan, [message for mark, message in marked if mark not in known]))
        self.unsettled: deque[bytes | None] = deque()
        self.settled = 0

    def mark(self, plan: FolderPlan, message: Stored) -> bytes:
        place = ascii((self.ledger_id, plan.folder.path, str(plan.role.label), message.key))
        return hashlib.sha256(place.encode()).digest()[:MARK_BYTES]

    def entries(self, store: Store) -> Iterator[Entry]:
        for plan, messages in self.waiting:
            if plan.problem:
                self.unsettled.append(None)
                yield plan.problem
            elif messages and plan.role.label:
                for message, entry in store.read(plan.folder, messages, plan.role.label):
                    self.unsettled.append(self.mark(plan, message) if isinstance(entry, Item) else None)
                    yield entry

    def settle(self, count: int) -> bytes:
        """Note that the first `count` entries are safely learned, and return what to save."""
        self.marks.update(filter(None, (self.unsettled.popleft() for _ in range(count - self.settled))))
        self.settled = count
        return b"".join(self.marks)
