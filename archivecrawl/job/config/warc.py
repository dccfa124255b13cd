"""`[warc]`: how captures are stored."""

import re
from typing import Annotated, Any, Literal

from msgspec import Meta

from archivecrawl.job.config.values import Section, Size


def filename_part(value: Any) -> Any:
    if isinstance(value, str) and not re.fullmatch(r"([A-Za-z0-9][\w.-]{0,99})?", value, re.ASCII):
        raise ValueError(f"{value!r} may have only letters, digits, dots, hyphens and underscores")
    return value


class WarcConfig(Section):
    """How captures are stored."""

    prefix: Annotated[str, filename_part, "Starts each file's name; the job's name if empty."] = ""
    max_size: Annotated[Size, "A new file is begun once this is reached; 0 for never."] = 10**9
    gzip_level: Annotated[
        int,
        Meta(ge=-1, le=9),
        "1 to 3 are fast; 4 to 9 are several times slower, and smaller. -1 chooses for each "
        "record, by what it saves and whether the crawl has time to spare.",
    ] = -1
    chunked_digest: Annotated[
        Literal["standard", "warcio"],
        "A chunked payload's digest leaves the framing out (`standard`), or in (`warcio`).",
    ] = "standard"
    keep_secrets: Annotated[
        bool, "Whether passwords, keys and logged-in sites' cookies are stored, and not masked."
    ] = False
