"""IP addresses: ranges of them, and which are private."""

from bisect import bisect_right
from collections.abc import Iterable
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address, ip_network

#: IPv6 addresses whose last 32 bits are an IPv4 address: mapped, translated, and NAT64's.
_WRAPPERS = [IPv6Network(net) for net in ("::ffff:0:0/96", "::ffff:0:0:0/96", "64:ff9b::/96")]
_GLOBAL_UNICAST = IPv6Network("2000::/3")


class AddressRanges:
    """A set of networks such as `192.0.2.0/24`, searched by bisection."""

    def __init__(self, networks: Iterable[str]) -> None:
        self._starts: list[tuple[int, int]] = []
        self._ends: list[tuple[int, int]] = []
        self._names: list[str] = []
        parsed = (ip_network(network, strict=False) for network in networks)
        # Two networks are either apart or one inside the other, and the outer one sorts first.
        for network in sorted(parsed, key=lambda net: (net.version, net)):
            start = (network.version, int(network[0]))
            if not self._ends or start > self._ends[-1]:
                self._starts.append(start)
                self._ends.append((network.version, int(network[-1])))
                self._names.append(str(network))

    def find(self, addresses: Iterable[str]) -> str | None:
        """The range that holds one of the addresses."""
        for address in map(_unwrapped, addresses):
            place = (address.version, int(address))
            index = bisect_right(self._starts, place) - 1
            if index >= 0 and place <= self._ends[index]:
                return self._names[index]
        return None


@lru_cache(maxsize=4096)
def is_private(text: str) -> bool:
    """Whether an address is anything but a host on the public internet."""
    address = _unwrapped(text)
    if isinstance(address, IPv6Address):
        if address not in _GLOBAL_UNICAST:
            return True
        address = address.sixtofour or address
    return not address.is_global or address.is_multicast


@lru_cache(maxsize=4096)
def _unwrapped(text: str) -> IPv4Address | IPv6Address:
    address = ip_address(text)
    if any(address in wrapper for wrapper in _WRAPPERS):
        return IPv4Address(address.packed[-4:])
    return address
