"""The findings of `spamodds check`, gathered in a thread, since a hung milter delays them by seconds."""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait

from spamodds.checks.finding import Finding, Level
from spamodds.checks.run import check_all
from spamodds.settings.schema import Settings

FRESH_SECONDS = 20


class Health:
    def __init__(self) -> None:
        self._checker = ThreadPoolExecutor(1)
        self._lock = threading.Lock()
        self._latest: Future[list[Finding]] | None = None
        self._started = 0.0

    def start(self, settings: Settings) -> Future[list[Finding]]:
        """Begin a check, unless one is running or fresh."""
        with self._lock:
            now = time.monotonic()
            if self._latest is None or (self._latest.done() and now - self._started > FRESH_SECONDS):
                self._latest, self._started = self._checker.submit(check_all, settings, None, None), now
            return self._latest

    def findings(self, settings: Settings, patience: float | None) -> list[Finding] | None:
        """The worst first, or None if they take longer than `patience` seconds."""
        if not wait([check := self.start(settings)], patience).done:
            return None
        return sorted(check.result(), key=lambda finding: -list(Level).index(finding.level))
