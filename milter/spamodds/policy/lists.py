"""Match mail against networks and list entries, in a time that does not grow with their number."""

from collections.abc import Iterable, Iterator, Sequence
from ipaddress import IPv6Address, ip_address, ip_network
from itertools import product

from spamodds.settings.policy import Entry


class Networks:
    def __init__(self, names: Iterable[str]) -> None:
        # (IP version, bits left to the host) -> the network's bits -> its name
        self._by_size: dict[tuple[int, int], dict[int, str]] = {}
        for name in names:
            network = ip_network(name)
            host_bits = network.max_prefixlen - network.prefixlen
            same_size = self._by_size.setdefault((network.version, host_bits), {})
            same_size[int(network.network_address) >> host_bits] = name

    def containing(self, client: str) -> list[str]:
        if not (self._by_size and client):
            return []
        address = ip_address(client)
        if isinstance(address, IPv6Address) and address.ipv4_mapped:
            address = address.ipv4_mapped
        return [
            name
            for (version, host_bits), names in self._by_size.items()
            if version == address.version and (name := names.get(int(address) >> host_bits))
        ]


class Entries:
    def __init__(self, entries: Iterable[Entry]) -> None:
        self._tree: dict[tuple[str, str], dict[str, dict[str, Entry]]] = {}
        for entry in entries:
            by_sender = self._tree.setdefault((entry.network, entry.author), {})
            by_sender.setdefault(entry.sender, {})[entry.recipient] = entry

    def matching(
        self,
        networks: Sequence[str],
        authors: Sequence[str],
        senders: Sequence[str],
        recipients: Sequence[str],
    ) -> Iterator[Entry]:
        """The entries met by mail that these networks and patterns cover."""
        for origin in product((*networks, ""), (*authors, "")):
            if by_sender := self._tree.get(origin):
                for sender in (*senders, ""):
                    if by_recipient := by_sender.get(sender):
                        yield from (by_recipient[key] for key in (*recipients, "") if key in by_recipient)
