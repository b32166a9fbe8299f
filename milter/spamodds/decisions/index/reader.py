"""Open the index for queries, with all that has been recorded up to now in it."""

import time
from collections.abc import Callable
from typing import Self, TypeVar

from spamodds.clock import DAY
from spamodds.decisions.index.host import FOREVER, HostIndexes
from spamodds.decisions.index.tables import transaction
from spamodds.errors import SpamoddsError
from spamodds.ledger.database import Database
from spamodds.settings.schema import Settings

Answer = TypeVar("Answer")
INCOMPLETE = "The index is still being built, so some decisions are missing. Try again in a minute."


class DecisionIndex:
    """For one thread, and one command or page. Indexing what is new takes at most about `patience` seconds.

    What makes an answer incomplete is not raised, but added to `warnings`.
    """

    def __init__(self, settings: Settings, patience: float | None = None, *, all_hosts: bool = True) -> None:
        self.settings = settings
        self.warnings: list[str] = []
        self._indexes = HostIndexes(settings)
        self.host = self._indexes.host
        self._patience = FOREVER if patience is None else patience
        self._uses_shared = all_hosts and settings.ledger is not None
        self._fresh_since = FOREVER
        # False once this host's index has failed to take the latest records.
        self.is_current = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._indexes.__exit__()

    @property
    def horizon(self) -> float:
        """Older records have expired, even if no daemon has run to delete them."""
        return time.time() - self.settings.decisions.keep_days * DAY

    def read(self, query: Callable[[Database], Answer], since: float = 0) -> Answer | None:
        """Run a query that needs the records from `since` on. None if nothing was ever recorded."""
        indexes = self._indexes
        if since < self._fresh_since:
            self._fresh_since = since
            self._refresh(since)
        try:
            if self._uses_shared and (shared := indexes.shared):
                with transaction(shared.database):
                    return query(shared.database)
        except SpamoddsError as error:
            self._do_without_shared(error)
        if not indexes.has_own:
            return None
        with indexes.repairing(), transaction(indexes.own.database):
            return query(indexes.own.database)
        self._refresh(since)
        with transaction(indexes.own.database):
            return query(indexes.own.database)

    def _refresh(self, since: float) -> None:
        deadline, is_done = time.monotonic() + self._patience, True
        try:
            is_done = self._indexes.fill_own(since, deadline)
        except (SpamoddsError, OSError) as error:
            self.is_current = False
            self.warn(f"The latest decisions may be missing: {error}.")
        try:
            if self._uses_shared:
                is_done = self._share(since, deadline) and is_done
        except SpamoddsError as error:
            self._do_without_shared(error)
        if not is_done:
            self.warn(INCOMPLETE)

    def _share(self, since: float, deadline: float) -> bool:
        if deadline == FOREVER and self._indexes.has_own:
            # Without a daemon this host would otherwise send, and show, records that it was asked to erase.
            from spamodds.decisions.index.erasure import apply_requests

            self._indexes.join()
            apply_requests(self._indexes)
        return self._indexes.fill_shared(since, deadline)

    def _do_without_shared(self, error: SpamoddsError) -> None:
        self._uses_shared = False
        self.warn(f"Only this host's mail is covered: {error}.")

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)
