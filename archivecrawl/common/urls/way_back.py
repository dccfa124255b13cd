"""The parameters by which a consent or login page knows where to send its visitor afterwards."""

import re
from urllib.parse import unquote

from archivecrawl.common.urls.parts import target

_NAME = re.compile(
    r"[?&;](?:[a-z]{0,12}[-_]?(?:back|return|redirect|continue|referr?er|callback)|next|dest"
    r"|destination|redir|goto|done|came_?from|origin|original|retour|zurueck|volver|til_?baka)"
    r"[-_]?(?:to|url|uri|path|page)?=[^&]",
    re.IGNORECASE,
)


def has_way_back(url: str) -> bool:
    """Whether a parameter is named as a way back is: `back`, `returnUrl`, `next` and so on."""
    return bool(_NAME.search(url))


def quotes_path(url: str, other: str) -> bool:
    """Whether the query of `url` holds the path of `other`."""
    path = unquote(target(other))
    return len(path) > 1 and path in unquote(unquote(url.partition("?")[2]))
