"""Limit how many passwords can be tried."""

import threading
from collections.abc import Callable
from ipaddress import ip_network
from time import monotonic

WINDOW_SECONDS = 15 * 60
PER_CLIENT = 5
# For guesses from many addresses, or from a local user who makes up X-Forwarded-For.
IN_ALL = 50


class Attempts:
    """An attempt counts from its start, so that parallel guesses get no extra ones."""

    def __init__(self, clock: Callable[[], float] = monotonic) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._recent: list[tuple[float, str]] = []

    def begin(self, client: str) -> float:
        """0 if the client may try now. Otherwise, the seconds that it must wait."""
        with self._lock:
            now, network = self._clock(), _network(client)
            self._recent = [each for each in self._recent if each[0] > now - WINDOW_SECONDS]
            own = [each for each in self._recent if each[1] == network]
            for attempts, limit in ((own, PER_CLIENT), (self._recent, IN_ALL)):
                if len(attempts) >= limit:
                    return attempts[0][0] + WINDOW_SECONDS - now
            self._recent.append((now, network))
            return 0

    def succeeded(self, client: str) -> None:
        with self._lock:
            self._recent = [each for each in self._recent if each[1] != _network(client)]


def _network(client: str) -> str:
    """One IPv6 host has a whole /64."""
    try:
        return client if "." in client else str(ip_network(f"{client}/64", strict=False))
    except ValueError:
        return client
