"""`[fetch]`: how the bytes are got."""

from ipaddress import ip_address
from typing import Annotated, Any, Literal

from msgspec import field

from archivecrawl.job.config.values import Line, PositiveSeconds, Section, Size


def address(value: Any) -> str:
    return str(ip_address(str(value).strip("[] ")))


def nameserver(value: Any) -> str:
    host, _, port = str(value).partition("#")
    if port and not (port.isdecimal() and 0 < int(port) < 65536):
        raise ValueError(f"{port!r} is not a port")
    return f"{address(host)}#{port or 53}"


class FetchConfig(Section):
    """How names are resolved and responses received."""

    timeout: Annotated[PositiveSeconds, "The longest wait for a connection or for a byte."] = 30
    max_time: Annotated[PositiveSeconds, "For one whole response. What came is kept."] = 1200
    max_size: Annotated[Size, "For one body; 0 for no cap. What came is kept."] = 0
    accept_encoding: Annotated[Line, "The Accept-Encoding header."] = "identity"
    private_addresses: Annotated[
        Literal["auto", "allow", "deny"],
        "Whether loopback and private networks may be reached. `auto`: only if a seed is written "
        "as such an address, as `localhost`, or with a name that `resolve` sends there.",
    ] = "auto"
    resolve: Annotated[
        dict[str, Annotated[str, address]],
        "Addresses for host names, as curl's `--resolve`. A name may contain `*`.",
    ] = field(default_factory=dict)
    nameservers: Annotated[
        tuple[Annotated[str, nameserver], ...],
        "DNS servers, as `address` or `address#port`, instead of the system's.",
    ] = ()
