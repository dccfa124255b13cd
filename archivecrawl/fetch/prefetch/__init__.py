"""What must hold before a URL is fetched: a live host, an address, and robots.txt's leave."""

from archivecrawl.stages import Builtin

DOWNLOADER_MIDDLEWARES = (
    Builtin("dead-host", "archivecrawl.fetch.prefetch.host_checks.DeadHostMiddleware", 110),
    Builtin(
        "failing-guesses",
        "archivecrawl.fetch.prefetch.host_checks.FailingGuessesMiddleware",
        115,
    ),
    Builtin("dns", "archivecrawl.fetch.prefetch.dns.DnsMiddleware", 120),
    Builtin(
        "private-addresses",
        "archivecrawl.fetch.prefetch.private_addresses.PrivateAddressMiddleware",
        130,
    ),
    Builtin("robots", "archivecrawl.fetch.prefetch.robots.RobotsMiddleware", 140),
)
DOWNLOAD_HANDLERS = {"dns": "archivecrawl.fetch.prefetch.dns.DnsHandler"}
