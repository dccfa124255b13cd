"""What must hold before a URL is fetched: a live host, an address, and robots.txt's leave."""

from archivecrawl.stages import Builtin

DOWNLOADER_MIDDLEWARES = (
    Builtin("dead-host", "archivecrawl.prefetch.dead_host.DeadHostMiddleware", 110),
    Builtin(
        "failing-guesses", "archivecrawl.extract.failing_guesses.FailingGuessesMiddleware", 115
    ),
    Builtin("dns", "archivecrawl.prefetch.dns.DnsMiddleware", 120),
    Builtin("private-addresses", "archivecrawl.prefetch.private.PrivateAddressMiddleware", 130),
    Builtin("robots", "archivecrawl.prefetch.robots.RobotsMiddleware", 140),
)
DOWNLOAD_HANDLERS = {"dns": "archivecrawl.prefetch.dns.DnsHandler"}
