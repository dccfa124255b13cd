"""The kinds of page that stand in for a site, and how crawl.log names them."""

import re
from typing import NamedTuple

CHECK, BLOCK, MAINTENANCE, REPEATED = "check", "block", "maintenance", "repeated"
CONSENT, PARKED, SOFT_404 = "consent", "parked", "soft404"

#: Begins the annotation of such a page, and its kind follows.
NOT_THE_SITE = "notTheSite:"
#: Begins the annotation of a redirect's target, and a fingerprint of its text follows.
TEXT = "text:"

#: The kinds with which a host turns the crawler away, as it does with a 403 or a 503.
REFUSING_KINDS = frozenset({CHECK, BLOCK, MAINTENANCE, REPEATED})


class Kind(NamedTuple):
    """What the operator is told of one kind."""

    noun: str
    advice: str


_PATCH = "run `archivecrawl patch`"
_ASK = f"Ask its owner to let the crawler in, or raise politeness.min_delay for it; then {_PATCH}."
KINDS = {
    CHECK: Kind("a browser check", _ASK),
    BLOCK: Kind("a firewall's block page", _ASK),
    MAINTENANCE: Kind("a maintenance page", f"Once the site is back, {_PATCH}."),
    REPEATED: Kind("one and the same page", f"Once it gives its own pages again, {_PATCH}."),
    CONSENT: Kind(
        "a consent wall",
        f"Consent in a browser, save its cookies as fetch.cookie_file, and {_PATCH}.",
    ),
    PARKED: Kind("a parked domain's page", "Find out whether the site has moved."),
    SOFT_404: Kind("a soft 404", "Such a page says 'not found' with the status of a success."),
}

_ANNOTATION = re.compile(rf"(?:^|,){NOT_THE_SITE}({'|'.join(KINDS)})(?:,|$)")


def kind_in(annotations: str) -> str:
    """The kind that a line of crawl.log names; empty if its page was the site's own."""
    found = _ANNOTATION.search(annotations) if NOT_THE_SITE in annotations else None
    return found[1] if found else ""
