"""Who is signed in. The server keeps this, so signing out ends a session even if its cookie was copied."""

import secrets
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from time import time
from typing import Any, Literal, NamedTuple

from spamodds.clock import HOUR

IDLE_SECONDS = 2 * HOUR
MAX_SECONDS = 12 * HOUR


class Notice(NamedTuple):
    """What the next page says about a change."""

    text: str
    level: Literal["good", "warning"] = "good"
    # The batch that an Undo button reverts.
    batch: int = 0


@dataclass
class WebSession:
    # As the log and the learning history name this person.
    user: str
    password_hash: str
    started: float
    seen: float
    notices: list[Notice] = field(default_factory=list)
    # The latest search that its page did not wait for, by its address.
    unfinished: dict[str, Future[Any]] = field(default_factory=dict)

    def take_notices(self) -> list[Notice]:
        notices, self.notices = self.notices, []
        return notices


class WebSessions:
    def __init__(self, clock: Callable[[], float] = time) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._open: dict[str, WebSession] = {}

    def start(self, user: str, password_hash: str) -> str:
        key, now = secrets.token_urlsafe(32), self._clock()
        with self._lock:
            self._open[key] = WebSession(user, password_hash, now, now)
        return key

    def resume(self, key: str, password_hash: str) -> WebSession | None:
        """None if the session has ended, as all do when the password changes."""
        now = self._clock()
        with self._lock:
            self._open = {
                each: session
                for each, session in self._open.items()
                if now - session.seen < IDLE_SECONDS and now - session.started < MAX_SECONDS
            }
            session = self._open.get(key)
        if session is None or session.password_hash != password_hash:
            return None
        session.seen = now
        return session

    def end(self, key: str) -> None:
        with self._lock:
            self._open.pop(key, None)
