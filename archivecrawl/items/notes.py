"""The notes on a host that more than one stage reads."""

from collections.abc import Mapping
from functools import lru_cache
from ipaddress import ip_address
from typing import Any

#: Until this time the host's URLs fail without being tried.
DEAD_UNTIL = "dead-until"


@lru_cache(maxsize=4096)
def is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True


def noted_addresses(notes: Mapping[str, Any], name: str) -> list[str]:
    """What a name resolved to, however long ago. The note is named as the `dns:` record is."""
    if note := notes.get(f"dns:{name}"):
        return list(note["addresses"])
    return [name] if is_address(name) else []
