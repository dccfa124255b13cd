"""The media type of what comes with no header to declare one."""

from scrapy.responsetypes import responsetypes


def media_type(url: str) -> str:
    guess, encoding = responsetypes.mimetypes.guess_type(url)
    if encoding == "gzip":
        return "application/gzip"
    return guess if guess and not encoding else "application/octet-stream"
