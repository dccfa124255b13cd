"""What each WARC says of the crawl that made it."""

import socket

import scrapy

from archivecrawl import __version__
from archivecrawl.job.job import Job
from archivecrawl.write.warc.records import Fields

_STANDARD = "https://iipc.github.io/warc-specifications/specifications/warc-format/warc-1.1/"


def warcinfo_fields(job: Job, user_agent: str) -> Fields:
    operator = job.config.operator
    fields = [
        ("software", f"archivecrawl/{__version__} Scrapy/{scrapy.__version__}"),
        ("format", "WARC File Format 1.1"),
        ("conformsTo", _STANDARD),
        ("hostname", socket.gethostname()),
        ("isPartOf", job.folder.name),
        ("operator", f"{operator.name} {operator.contact}"),
        ("description", operator.description),
        ("robots", job.config.politeness.robots),
        ("secrets", "kept" if job.config.warc.keep_secrets else "masked"),
        ("http-header-user-agent", user_agent),
    ]
    return [(name, " ".join(value.split())) for name, value in fields]
